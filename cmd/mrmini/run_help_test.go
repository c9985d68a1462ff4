package main

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestRunHelpHasEveryFlagWithinTwoScreens(t *testing.T) {
	const screenLines, screenColumns = 30, 120
	_, help, _ := invoke(t, "run", "--help")
	newRunCommand().Flags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden && !strings.Contains(help, "\n  --"+flag.Name+" ") && !strings.Contains(help, ", --"+flag.Name) {
			t.Errorf("--%s is in none of runFlagGroups", flag.Name)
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
