package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// runFlagGroups sorts the flags of "mrmini run" by purpose. A test holds it complete.
var runFlagGroups = []struct{ title, flags string }{
	{"Input", "input inputs-from null recursive format header delimiter skip-lines record-lines encoding split-size"},
	{"Program", "mapper combiner reducer file archive cmdenv define"},
	{"Order and output", "output reducers group-by sort-by partition-output compress overwrite if-changed"},
	{"Bad data", "skip-bad-records skip-bad-files stateless"},
	{"Running", "cluster local detach resume priority max-tasks memory name quiet json"},
}

// writeRunUsage takes the place of usageTemplate, for a command with many flags.
func writeRunUsage(cmd *cobra.Command) error {
	var usage strings.Builder
	fmt.Fprintf(&usage, "Usage:\n  %s\n", cmd.UseLine())
	for _, group := range runFlagGroups {
		fmt.Fprintf(&usage, "\n%s:\n", group.title)
		for name := range strings.FieldsSeq(group.flags) {
			flag := cmd.Flag(name)
			spelling := "--" + name
			if flag.Shorthand != "" {
				spelling = "-" + flag.Shorthand + ", " + spelling
			}
			argument, meaning := pflag.UnquoteUsage(flag)
			fmt.Fprintf(&usage, "  %-28s %s\n", spelling+" "+argument, meaning)
		}
	}
	fmt.Fprintf(&usage, "\nExample:\n%s\n", cmd.Example)
	_, err := io.WriteString(cmd.OutOrStderr(), usage.String())
	return err
}
