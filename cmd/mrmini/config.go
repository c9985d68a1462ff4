package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/cluster"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
)

// settingRow is an element of "config --json".
type settingRow struct {
	Name    string   `json:"name"`
	Aliases []string `json:"aliases"`
	Unit    string   `json:"unit"`
	Default string   `json:"default"`
	Value   string   `json:"value"` // the cluster's, else the default
	Help    string   `json:"help"`
}

func newConfigCommand() *cobra.Command {
	return withJSON("print JSON", &cobra.Command{
		Use:   "config [TEXT]",
		Short: "List the settings, with their defaults and the cluster's values",
		Long: `List the settings, with their defaults and the cluster's values. With TEXT, list
those whose name or Hadoop alias contains it.`,
		Example: `  mrmini config
  mrmini config timeout --json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			target, err := findTarget(cmd, false)
			var settings config.Settings
			if err == nil {
				settings = target.Defaults()
			} else if !errors.Is(err, cluster.ErrNotFound) {
				return err
			}
			rows := settingRows(strings.Join(args, ""), settings)
			if rows == nil {
				return fmt.Errorf("no setting has %q in its name: `mrmini config` lists them all", args[0])
			}
			return printResult(cmd, rows, settingsText(rows))
		},
	})
}

// settingRows describes the settings that have text in one of their names.
func settingRows(text string, settings config.Settings) []settingRow {
	matches := func(key string) bool { return strings.Contains(strings.ToLower(key), strings.ToLower(text)) }
	var rows []settingRow
	for _, info := range config.All() {
		if !matches(info.Name) && !slices.ContainsFunc(info.Aliases, matches) {
			continue
		}
		value, set := settings[info.Name]
		if !set {
			value = info.Default
		}
		aliases := append([]string{}, info.Aliases...)
		rows = append(rows, settingRow{info.Name, aliases, info.Unit, info.Default, value, settingHelp(info)})
	}
	return rows
}

func settingsText(rows []settingRow) string {
	var text strings.Builder
	for _, row := range rows {
		fmt.Fprintf(&text, "%s = %s  (%s", row.Name, printable.Line(cmp.Or(row.Value, "none")), row.Unit)
		if row.Value != row.Default {
			fmt.Fprintf(&text, "; set on this cluster, default %s", printable.Line(cmp.Or(row.Default, "none")))
		}
		fmt.Fprintf(&text, ")\n    %s\n", row.Help)
		if len(row.Aliases) > 0 {
			fmt.Fprintf(&text, "    also %s\n", strings.Join(row.Aliases, ", "))
		}
	}
	return text.String()
}
