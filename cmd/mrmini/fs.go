package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/fscmd"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/render"
	"github.com/mrmini/mrmini/hdfsmini"
	"github.com/mrmini/mrmini/internal/config"
)

// hadoopGlobsFlag is how respellFs tells a command that it was spelled in Hadoop's way.
const hadoopGlobsFlag = "hadoop-globs"

func newFsCommand() *cobra.Command {
	group := newGroup("fs", "Work with the files in the cluster's hdfsmini", `  mrmini fs put books /books
  mrmini fs -ls -R /`, newFsOrphansCommand())
	for _, command := range slices.Concat(fscmd.Commands, fscmd.HealthCommands) {
		group.AddCommand(newShellCommand(command))
	}
	for name := range fscmd.Lacking {
		group.AddCommand(&cobra.Command{
			Use: name, Hidden: true, DisableFlagParsing: true,
			RunE: func(*cobra.Command, []string) error { return fscmd.Refusal(name) },
		})
	}
	group.PersistentFlags().Bool(hadoopGlobsFlag, false, "let ** match one level")
	group.PersistentFlags().Lookup(hadoopGlobsFlag).Hidden = true
	return group
}

func newShellCommand(command fscmd.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use:     strings.TrimSpace(command.Name + " " + command.Args),
		Short:   command.Summary,
		Hidden:  command.Summary == "",
		Example: "  mrmini fs " + command.Name + " " + command.Example,
		Args:    func(_ *cobra.Command, args []string) error { return command.CheckArgs(args) },
		RunE:    func(cmd *cobra.Command, args []string) error { return runShellCommand(cmd, command, args) },
	}
	addSettingsFlag(cmd)
	cmd.Flags().Bool("help", false, "help for "+cmd.Name()) // Hadoop has its own use for -h.
	for _, flag := range command.Flags {
		letter := flag.Short
		if len(letter) > 1 {
			letter = ""
		}
		if flag.Value == "" {
			cmd.Flags().BoolP(flag.Long, letter, false, flag.Help)
		} else {
			cmd.Flags().StringP(flag.Long, letter, "", flag.Help)
		}
		cmd.Flags().Lookup(flag.Long).Hidden = flag.Help == ""
	}
	if command.Name == "test" { // This is said before the store is looked for.
		cmd.MarkFlagsOneRequired("exists", "directory", "file", "empty", "nonempty", "readable", "writable")
	}
	return cmd
}

func runShellCommand(cmd *cobra.Command, command fscmd.Command, args []string) error {
	settings, err := parseSettings(cmd)
	if err != nil {
		return err
	}
	given := map[string]string{}
	for _, flag := range command.Flags {
		if parsed := cmd.Flag(flag.Long); parsed.Value.String() != parsed.DefValue {
			given[flag.Long] = parsed.Value.String()
		}
	}
	err = withShell(cmd, settings, func(shell *fscmd.Shell) error {
		namesLocal := slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "file:/") })
		if shell.NoStore != nil && !namesLocal {
			return shell.NoStore
		}
		shell.HadoopGlobs = cmd.Flags().Changed(hadoopGlobsFlag)
		return command.Run(cmd.Context(), shell, given, args)
	})
	switch {
	case errors.Is(err, fscmd.ErrNo):
		return &exitError{code: exitFailed}
	case errors.As(err, &fscmd.UsageError{}):
		return usageError("%w", err)
	}
	return err
}

// withShell calls run with a shell that works on local paths even if there is no store.
func withShell(cmd *cobra.Command, settings config.Settings, run func(*fscmd.Shell) error) error {
	stdout := render.Guard(cmd.OutOrStdout())
	shell := &fscmd.Shell{
		Stdin: cmd.InOrStdin(), Stdout: stdout, Stderr: cmd.ErrOrStderr(),
		PrintJSON:  func(value any) error { return printJSON(cmd, value) },
		PrintTable: func(rows [][]string) error { return printTable(cmd, rows) },
	}
	store, err := findStore(cmd)
	if err == nil {
		store.Settings, store.Notify = settings.Over(store.Settings), shell.Notify
		if shell.Client, err = hdfsmini.Dial(store); err == nil {
			defer shell.Client.Close()
		}
	}
	shell.NameNode, shell.NoStore = store.NameNode, err
	return errors.Join(run(shell), stdout.Close())
}

// findStore returns the store of the task that this runs in, or else the cluster's.
func findStore(cmd *cobra.Command) (store hdfsmini.Config, err error) {
	if nameNode := os.Getenv(config.TaskNameNodeVariable); nameNode != "" && !cmd.Flag("cluster").Changed {
		return hdfsmini.Config{NameNode: nameNode, KeyFile: os.Getenv(config.TaskKeyFileVariable)}, nil
	}
	c, err := openCluster(cmd)
	switch {
	case err != nil:
		return store, err
	case c.NameNode == "":
		return store, fmt.Errorf(
			"the cluster in %s has no hdfsmini; give it datanodes with `mrmini cluster start --datanodes 3`", c.Dir)
	case !c.Started():
		return store, fmt.Errorf("the cluster in %s is stopped; start it with `mrmini cluster start`", c.Dir)
	}
	return hdfsmini.Config{NameNode: c.NameNode, KeyFile: c.KeyFile(), Settings: c.Settings}, nil
}

// hadoopFlags are long, but have one dash.
var hadoopFlags = []string{"-skipTrash", "-nl", "-skip-empty-file", "-help"}

// respellFs turns a command line of Hadoop's "fs -put" kind into ours. It must
// come before cobra, which would take -put for flags and a path for the command.
func respellFs(args []string) []string {
	group := nextWord(args, 0)
	if group == len(args) || args[group] != "fs" {
		return args
	}
	args = slices.Clone(args)
	for i := group + 1; i < len(args) && args[i] != "--"; i++ {
		if slices.Contains(hadoopFlags, args[i]) {
			args[i] = "-" + args[i]
		}
	}
	at := nextWord(args, group+1)
	if at == len(args) {
		return args
	}
	name, hasDash := strings.CutPrefix(args[at], "-")
	command, onlyHadoops := fscmd.Aliases[name]
	if !onlyHadoops {
		command = []string{name}
	}
	isTerm := func(arg string) bool { return slices.Contains([]string{"-name", "-iname", "-print", "-print0"}, arg) }
	if first := slices.IndexFunc(args, isTerm); name == "find" && first > at {
		args = slices.Insert(args, first, "--") // The expression is not made of flags.
	}
	var flags []string
	if hasDash || onlyHadoops {
		flags = []string{"--" + hadoopGlobsFlag}
	}
	return slices.Concat(args[:group+1], command, flags, args[group+1:at], args[at+1:])
}

// nextWord passes over the flags that may come before a command's name.
func nextWord(args []string, at int) int {
	for ; at < len(args); at++ {
		switch arg := args[at]; {
		case arg == "--cluster" || arg == "-D" || arg == "--define":
			at++
		case !strings.HasPrefix(arg, "--") && !strings.HasPrefix(arg, "-D") && arg != "-h":
			return at
		}
	}
	return len(args)
}
