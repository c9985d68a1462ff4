// Command mrmini is a miniature fault-tolerant MapReduce runtime: its client,
// its daemons and its built-in jobs. Run "mrmini --help" for the commands.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/cluster"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/pid1"
)

func main() {
	if os.Getpid() == 1 {
		code, err := pid1.Supervise()
		if err != nil {
			fmt.Fprintln(os.Stderr, "mrmini:", err)
			code = exitFailed
		}
		os.Exit(code)
	}
	// The first signal cancels the command's context, and a second ends the
	// process at once.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	root := newRootCommand()
	root.SetArgs(respellInputs(respellFs(commandLine(os.Args))))
	os.Exit(execute(ctx, root))
}

func newRootCommand() *cobra.Command {
	root := newGroup("mrmini", "A miniature MapReduce runtime with full fault tolerance",
		`  mrmini run wordcount --input README.md --output out
  mrmini cluster start`,
		newRunCommand(), newEachCommand(), newStreamingCommand(), newHadoopCommand(), newJobCommand(), newFsCommand(),
		newClusterCommand(), newTrackerCommand(), newNodeCommand(),
		newConfigCommand(), newCompletionCommand(), newVersionCommand(),
		newJobTrackerCommand(), newTaskTrackerCommand(), newNameNodeCommand(), newDataNodeCommand(), newWorkerCommand(),
		newAgentCommand())
	root.SilenceErrors, root.SilenceUsage = true, true
	root.CompletionOptions.DisableDefaultCmd = true
	root.SetUsageTemplate(usageTemplate)
	root.PersistentFlags().String("cluster", "",
		"the cluster's directory `DIR` (default $MRMINI_CLUSTER, else in the state directory)")
	return root
}

// newGroup returns a command that only holds others.
func newGroup(use, short, example string, members ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{Use: use, Short: short, Example: example, SuggestionsMinimumDistance: 2}
	// Left to itself, cobra answers a mistyped subcommand with exit code 0.
	group.Args, group.RunE = cobra.ArbitraryArgs, refuseGroup
	group.AddCommand(members...)
	return group
}

func refuseGroup(group *cobra.Command, args []string) error {
	if len(args) == 0 {
		fmt.Fprint(group.ErrOrStderr(), group.UsageString())
		return &exitError{code: exitUsage}
	}
	if near := group.SuggestionsFor(args[0]); len(near) > 0 {
		return usageError("unknown command %q; did you mean %s?", args[0], strings.Join(near, " or "))
	}
	return usageError("unknown command %q", args[0])
}

// usageTemplate differs from cobra's in that the example comes last.
const usageTemplate = `Usage:
  {{if .HasAvailableSubCommands}}{{.CommandPath}} COMMAND{{else}}{{.UseLine}}{{end}}
{{- if .HasAvailableSubCommands}}

Commands:{{range .Commands}}{{if .IsAvailableCommand}}
  {{rpad .Name .NamePadding}} {{.Short}}{{end}}{{end}}{{end}}
{{- if .HasAvailableLocalFlags}}

Flags:
{{.LocalFlags.FlagUsages | trimTrailingWhitespaces}}{{end}}
{{- if .HasAvailableInheritedFlags}}

Global flags:
{{.InheritedFlags.FlagUsages | trimTrailingWhitespaces}}{{end}}

Example:
{{.Example}}
`

// findCluster returns the directory of the cluster that a command is about,
// and whether the user named it.
func findCluster(cmd *cobra.Command) (dir string, named bool) {
	return cluster.Find(cmd.Flag("cluster").Value.String())
}

// openCluster loads the cluster that a command is about.
func openCluster(cmd *cobra.Command) (*cluster.Cluster, error) {
	dir, _ := findCluster(cmd)
	return cluster.Load(dir)
}
