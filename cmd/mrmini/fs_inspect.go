package main

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/fscmd"
)

// orRoot returns a command's paths, which are the root if it has none.
func orRoot(args []string) []string {
	if len(args) == 0 {
		return []string{"/"}
	}
	return args
}

func newFsLsCommand() *cobra.Command {
	var options fscmd.ListOptions
	var human, pathsOnly, asJSON bool
	cmd := withShell(&cobra.Command{
		Use:     "ls [PATH...]",
		Short:   "List files and directories",
		Example: `  mrmini fs ls -R /books`,
	}, func(cmd *cobra.Command, shell *fscmd.Shell, args []string) error {
		listings, err := shell.List(cmd.Context(), orRoot(args), options)
		entries, text := []fscmd.Entry{}, []byte{}
		for _, listing := range listings {
			entries, text = append(entries, listing.Entries...), append(text, listing.Text(human, pathsOnly)...)
		}
		if asJSON {
			return errors.Join(err, printJSON(cmd, entries))
		}
		_, failure := cmd.OutOrStdout().Write(text)
		return errors.Join(err, failure)
	})
	cmd.Flags().BoolVarP(&options.Recursive, "recursive", "R", false, "list subdirectories too")
	cmd.Flags().BoolVarP(&options.Itself, "directory", "d", false, "list a directory itself, not what it holds")
	cmd.Flags().BoolVarP(&pathsOnly, "paths", "C", false, "show only the paths")
	cmd.Flags().BoolVarP(&options.ByTime, "time", "t", false, "put the newest first")
	cmd.Flags().BoolVarP(&options.BySize, "size", "S", false, "put the largest first")
	cmd.Flags().BoolVarP(&options.Reverse, "reverse", "r", false, "reverse the order")
	cmd.Flags().BoolVarP(&human, "human", "h", false, "show sizes as 1.5 MiB")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func newFsDuCommand() *cobra.Command {
	var summarize, human, asJSON bool
	cmd := withShell(&cobra.Command{
		Use:     "du [PATH...]",
		Short:   "Show the size of each entry of a directory, before replication",
		Example: `  mrmini fs du -s -h /books`,
	}, func(cmd *cobra.Command, shell *fscmd.Shell, args []string) error {
		usages, err := shell.DiskUsage(cmd.Context(), orRoot(args), summarize)
		if asJSON {
			return errors.Join(err, printJSON(cmd, usages))
		}
		var rows [][]string
		for _, usage := range usages {
			rows = append(rows, usage.Row(human))
		}
		return errors.Join(err, printTable(cmd, rows))
	})
	cmd.Flags().BoolVarP(&summarize, "summarize", "s", false, "show one total for each path")
	cmd.Flags().BoolVarP(&human, "human", "h", false, "show sizes as 1.5 MiB")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func newFsTestCommand() *cobra.Command {
	var directory, file, empty, nonempty bool
	cmd := withShell(&cobra.Command{
		Use:     "test -e|-d|-f|-z|-s PATH",
		Short:   "Exit with 0 if a path meets a condition, and with 1 if not",
		Example: `  mrmini fs test -e /out/_SUCCESS`,
		Args:    cobra.ExactArgs(1),
	}, func(cmd *cobra.Command, shell *fscmd.Shell, args []string) error {
		met, err := shell.Test(cmd.Context(), args[0], func(info fs.FileInfo) bool {
			wrongKind := directory && !info.IsDir() || file && info.IsDir()
			wrongSize := empty && info.Size() > 0 || nonempty && info.Size() == 0
			fails := wrongKind || wrongSize
			return !fails
		})
		if err == nil && !met {
			return &exitError{code: exitFailed}
		}
		return err
	})
	cmd.Flags().BoolP("exists", "e", false, "it exists")
	cmd.Flags().BoolVarP(&directory, "directory", "d", false, "it is a directory")
	cmd.Flags().BoolVarP(&file, "file", "f", false, "it is a file")
	cmd.Flags().BoolVarP(&empty, "empty", "z", false, "its size is 0")
	cmd.Flags().BoolVarP(&nonempty, "nonempty", "s", false, "its size is not 0")
	cmd.MarkFlagsOneRequired("exists", "directory", "file", "empty", "nonempty")
	return cmd
}

func newFsFsckCommand() *cobra.Command {
	var asJSON bool
	cmd := withShell(&cobra.Command{
		Use:     "fsck [PATH...]",
		Short:   "Name each block that lacks replicas, and exit with 1 if there is one",
		Example: `  mrmini fs fsck /books`,
	}, func(cmd *cobra.Command, shell *fscmd.Shell, args []string) error {
		checkup, err := shell.Check(cmd.Context(), orRoot(args))
		if err != nil {
			return err
		}
		if asJSON {
			err = printJSON(cmd, checkup)
		} else {
			_, err = fmt.Fprint(cmd.OutOrStdout(), checkup.Text())
		}
		if err == nil && !checkup.Healthy {
			return &exitError{code: exitFailed}
		}
		return err
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func newFsReportCommand() *cobra.Command {
	var asJSON bool
	cmd := withShell(&cobra.Command{
		Use:     "report",
		Short:   "Show the datanodes and the health of the store",
		Example: `  mrmini fs report`,
		Args:    cobra.NoArgs,
	}, func(cmd *cobra.Command, shell *fscmd.Shell, _ []string) error {
		report, err := shell.Client.Report(cmd.Context())
		if err != nil {
			return err
		}
		if asJSON {
			return printJSON(cmd, report)
		}
		if report.SafeMode != "" {
			fmt.Fprintln(cmd.OutOrStdout(), report.SafeMode)
		}
		fmt.Fprintln(cmd.OutOrStdout(), fscmd.HealthText(report.Health))
		return printTable(cmd, fscmd.DatanodeRows(report.Datanodes))
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
