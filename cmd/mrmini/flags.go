package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mrmini/mrmini/internal/config"
)

// A flagTable holds the flags of a command that has many, as its help groups them.
type flagTable []struct {
	title string
	rows  []flagRow
}

// A flagRow is all that is said of a flag.
type flagRow struct {
	// spelling is the name and, unless it is a switch, the argument. A shell completes
	// an argument like "a|b". A setting's flag with one like "A,..." repeats.
	spelling string
	// value is the *config.Info of the setting that the flag sets, or the *string, *bool
	// or *[]string that it fills. It is nil for a flag that is declared elsewhere.
	value any
	// help is by default the setting's. A flag with none is hidden.
	help string
}

func (r flagRow) name() string { return strings.Fields(r.spelling)[0] }

func (t flagTable) rows() (rows []flagRow) {
	for _, group := range t {
		rows = append(rows, group.rows...)
	}
	return rows
}

// declare gives a command the flags, with their completion and their help.
func (t flagTable) declare(cmd *cobra.Command) {
	flags := cmd.Flags()
	for _, row := range t.rows() {
		name, argument, _ := strings.Cut(row.spelling, " ")
		switch value := row.value.(type) {
		case nil:
			continue
		case *string:
			flags.StringVar(value, name, "", row.help)
		case *bool:
			flags.BoolVar(value, name, false, row.help)
		case *[]string:
			flags.StringArrayVar(value, name, nil, row.help)
		case *config.Info:
			if help := cmp.Or(row.help, helpWithDefault(value)); argument == "" {
				flags.Bool(name, false, help)
			} else if strings.HasSuffix(argument, ",...") {
				flags.StringArray(name, nil, help)
			} else {
				flags.String(name, "", help)
			}
		}
		flag := flags.Lookup(name)
		flag.Hidden = flag.Usage == ""
		if choices := strings.Split(argument, "|"); len(choices) > 1 {
			complete := cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
			cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, complete))
		}
	}
	cmd.SetUsageFunc(t.writeUsage)
}

func helpWithDefault(setting *config.Info) string {
	if slices.Contains([]string{"", "0", "false"}, setting.Default) {
		return setting.Help
	}
	return fmt.Sprintf("%s (default %q)", setting.Help, setting.Default)
}

// writeUsage takes the place of usageTemplate.
func (t flagTable) writeUsage(cmd *cobra.Command) error {
	usage := "Usage:\n  " + cmd.UseLine() + "\n"
	for _, group := range t {
		usage += "\n" + group.title + ":\n"
		for _, row := range group.rows {
			flag, spelling := cmd.Flag(row.name()), "--"+row.spelling
			if flag.Shorthand != "" {
				spelling = "-" + flag.Shorthand + ", " + spelling
			}
			if _, help := pflag.UnquoteUsage(flag); !flag.Hidden {
				usage += fmt.Sprintf("  %-28s %s\n", spelling, help)
			}
		}
	}
	_, err := fmt.Fprintf(cmd.OutOrStderr(), "%s\nExample:\n%s\n", usage, cmd.Example)
	return err
}

// settings returns the settings of -D and, over them, those of the table's flags.
func (t flagTable) settings(cmd *cobra.Command) (config.Settings, error) {
	settings, err := config.Parse(flagValues(cmd.Flag("define")))
	if err != nil {
		return nil, usageError("%w", err)
	}
	for _, row := range t.rows() {
		flag := cmd.Flag(row.name())
		if setting, ok := row.value.(*config.Info); ok && flag.Changed {
			if err := settings.Set(setting.Name, strings.Join(flagValues(flag), ",")); err != nil {
				return nil, usageError("--%s: %w", flag.Name, err)
			}
		}
	}
	return settings, nil
}

// flagValues returns a flag's value or, if it repeats, all of them.
func flagValues(flag *pflag.Flag) []string {
	if list, repeats := flag.Value.(pflag.SliceValue); repeats {
		return list.GetSlice()
	}
	return []string{flag.Value.String()}
}

// commandWithout returns the words that run a command again: its argument, unless that is
// empty, and the flags that it was given, but for some.
func commandWithout(cmd *cobra.Command, argument string, dropped ...string) []string {
	words := []string{os.Args[0], cmd.Name()}
	if argument != "" {
		words = append(words, argument)
	}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		for _, value := range flagValues(flag) {
			switch name := "--" + flag.Name; {
			case slices.Contains(dropped, flag.Name):
			case flag.NoOptDefVal == "":
				words = append(words, name, value)
			case flag.NoOptDefVal == value:
				words = append(words, name)
			default:
				words = append(words, name+"="+value)
			}
		}
	})
	return words
}

// addSettingsFlag declares -D key=value, which parseSettings reads.
func addSettingsFlag(cmd *cobra.Command) {
	cmd.Flags().StringArrayP("define", "D", nil, "a setting, as `key=value`; repeats (see 'mrmini config')")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("define", completeSetting))
}

func completeSetting(*cobra.Command, []string, string) (keys []cobra.Completion, _ cobra.ShellCompDirective) {
	for _, info := range config.All() {
		keys = append(keys, cobra.CompletionWithDesc(info.Name+"=", info.Help))
	}
	return keys, cobra.ShellCompDirectiveNoSpace | cobra.ShellCompDirectiveNoFileComp
}

// parseSettings checks the -D flags, and warns of keys that look mistyped.
func parseSettings(cmd *cobra.Command) (config.Settings, error) {
	settings, err := flagTable{}.settings(cmd)
	for _, warning := range settings.Warnings() {
		warn(cmd, warning)
	}
	return settings, err
}
