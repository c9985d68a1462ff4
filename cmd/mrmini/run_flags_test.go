package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mrmini/mrmini/internal/config"
)

func TestRunHelpHasEveryFlagWithinTwoScreens(t *testing.T) {
	const screenLines, screenColumns = 33, 120
	_, help, _ := invoke(t, "run", "--help")
	newRunCommand().Flags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden && !strings.Contains(help, "\n  --"+flag.Name+" ") && !strings.Contains(help, ", --"+flag.Name) {
			t.Errorf("--%s has no row in the table", flag.Name)
		}
	})
	if lines := strings.Count(help, "\n"); lines > 2*screenLines {
		t.Errorf("the help has %d lines", lines)
	}
	for line := range strings.Lines(help) {
		if len(line) > screenColumns {
			t.Errorf("too wide: %s", line)
		}
	}
}

func TestAllElseFollowsFromAFlagsRow(t *testing.T) {
	for line, want := range map[string]string{
		"run --help": "--priority high|normal|low   who gets the next free slot (default \"normal\")\n",
		"run sort --input in --output out --priority soon": "--priority: bad value",
		cobra.ShellCompRequestCmd + " run --priority h":    "high\nnormal\nlow\n",
		"config job.priority":                              "who gets the next free slot (--priority)\n",
	} {
		if _, stdout, stderr := invoke(t, strings.Fields(line)...); !strings.Contains(stdout+stderr, want) {
			t.Errorf("mrmini %s: got %q and %q, want %q in one", line, stdout, stderr, want)
		}
	}
}

func TestEachChoiceOfAFlagSuitsItsSetting(t *testing.T) {
	for _, row := range new(runFlags).table().rows() {
		_, argument, _ := strings.Cut(row.spelling, " ")
		if setting, ok := row.value.(*config.Info); ok && strings.Contains(argument, "|") {
			for choice := range strings.SplitSeq(argument, "|") {
				if err := (config.Settings{}).Set(setting.Name, choice); err != nil {
					t.Errorf("--%s: %v", row.name(), err)
				}
			}
		}
	}
}
