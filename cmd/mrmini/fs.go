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
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
)

// hadoopGlobsFlag is how respellFs tells a command that it was spelled in Hadoop's way.
const hadoopGlobsFlag = "hadoop-globs"

func newFsCommand() *cobra.Command {
	group := newGroup("fs", "Work with the files in the cluster's hdfsmini", `  mrmini fs put books /books
  mrmini fs -ls -R /`,
		newFsPutCommand(), newFsGetCommand(), newFsGetmergeCommand(), newFsCatCommand(), newFsTextCommand(),
		newFsLsCommand(), newFsDuCommand(), newFsTestCommand(),
		newFsMkdirCommand(), newFsTouchzCommand(), newFsMvCommand(), newFsRmCommand(),
		newFsSetrepCommand(), newFsFsckCommand(), newFsReportCommand(), newFsOrphansCommand())
	group.AddCommand(sharedFsCommands()...)
	group.AddCommand(refusedFsCommands()...)
	group.PersistentFlags().Bool(hadoopGlobsFlag, false, "let ** match one level")
	group.PersistentFlags().Lookup(hadoopGlobsFlag).Hidden = true
	return group
}

// withShell completes an fs command with what they all share.
func withShell(cmd *cobra.Command, run func(*cobra.Command, *fscmd.Shell, []string) error) *cobra.Command {
	addSettingsFlag(cmd)
	cmd.Flags().Bool("help", false, "help for "+cmd.Name()) // Hadoop has its own use for -h.
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		settings, err := parseSettings(cmd)
		if err != nil {
			return err
		}
		shell, closeShell := openShell(cmd, settings)
		shell.HadoopGlobs = cmd.Flags().Changed(hadoopGlobsFlag)
		namesLocal := slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "file:/") })
		if shell.NoStore != nil && !namesLocal {
			return errors.Join(shell.NoStore, closeShell())
		}
		return errors.Join(run(cmd, shell, args), closeShell())
	}
	return cmd
}

// openShell returns a shell that works on local paths even if there is no store.
func openShell(cmd *cobra.Command, settings config.Settings) (shell *fscmd.Shell, closeShell func() error) {
	stdout := render.Guard(cmd.OutOrStdout())
	shell = &fscmd.Shell{Stdin: cmd.InOrStdin(), Stdout: stdout, Stderr: cmd.ErrOrStderr()}
	store, err := findStore(cmd)
	if err == nil {
		store.Settings = settings.Over(store.Settings)
		store.Notify = func(line string) { fmt.Fprintln(cmd.ErrOrStderr(), printable.Line(line)) }
		shell.Client, err = hdfsmini.Dial(store)
	}
	shell.NameNode, shell.NoStore = store.NameNode, err
	return shell, func() error {
		if err == nil {
			defer shell.Client.Close()
		}
		return stdout.Close()
	}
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

// Hadoop's commands and flags that differ from ours by more than a dash.
var (
	hadoopCommands = map[string][]string{
		"copyFromLocal": {"put"}, "copyToLocal": {"get"}, "lsr": {"ls", "-R"}, "rmr": {"rm", "-r"}, "dus": {"du", "-s"},
	}
	hadoopFlags = []string{"-skipTrash", "-nl", "-help"}
)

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
	command, onlyHadoops := hadoopCommands[name]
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
