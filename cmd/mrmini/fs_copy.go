package main

import (
	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/fscmd"
)

// splitLast parts a command's sources from its destination, which is the
// fallback if there is only one argument.
func splitLast(args []string, fallback string) (sources []string, destination string) {
	if len(args) == 1 {
		return args, fallback
	}
	return args[:len(args)-1], args[len(args)-1]
}

func newFsPutCommand() *cobra.Command {
	var replace bool
	cmd := withShell(&cobra.Command{
		Use:   "put LOCAL... [PATH]",
		Short: "Store local files and directories, or with - stdin",
		Example: `  mrmini fs put books /books
  gzip < log | mrmini fs put -D dfs.replication=2 - /logs/today.gz`,
		Args: cobra.MinimumNArgs(1),
	}, func(cmd *cobra.Command, shell *fscmd.Shell, args []string) error {
		sources, destination := splitLast(args, "/")
		if cmd.Flags().Changed("preserve") {
			warn(cmd, "-p has no effect: hdfsmini has no permissions, and a file's time is that of its writing")
		}
		return shell.Put(cmd.Context(), sources, destination, replace)
	})
	cmd.Flags().BoolVarP(&replace, "force", "f", false, "replace files that exist")
	cmd.Flags().BoolP("preserve", "p", false, "accepted for Hadoop's sake, with a warning")
	return cmd
}

func newFsGetCommand() *cobra.Command {
	var replace bool
	cmd := withShell(&cobra.Command{
		Use:     "get PATH... [LOCAL]",
		Short:   "Copy files and directories to this machine",
		Example: `  mrmini fs get /out results`,
		Args:    cobra.MinimumNArgs(1),
	}, func(cmd *cobra.Command, shell *fscmd.Shell, args []string) error {
		sources, destination := splitLast(args, ".")
		return shell.Get(cmd.Context(), sources, destination, replace)
	})
	cmd.Flags().BoolVarP(&replace, "force", "f", false, "replace files that exist")
	return cmd
}

func newFsGetmergeCommand() *cobra.Command {
	var newline bool
	cmd := withShell(&cobra.Command{
		Use:     "getmerge PATH... LOCAL",
		Short:   "Join the files of a directory into one local file",
		Example: `  mrmini fs getmerge /out counts.txt`,
		Args:    cobra.MinimumNArgs(2),
	}, func(cmd *cobra.Command, shell *fscmd.Shell, args []string) error {
		sources, destination := splitLast(args, "")
		separator := ""
		if newline {
			separator = "\n"
		}
		return shell.Merge(cmd.Context(), sources, destination, separator)
	})
	cmd.Flags().BoolVar(&newline, "nl", false, "add a newline after each file")
	return cmd
}

func newFsCatCommand() *cobra.Command {
	return withShell(&cobra.Command{
		Use:     "cat PATH...",
		Short:   "Write files to stdout",
		Example: `  mrmini fs cat '/out/part-*'`,
		Args:    cobra.MinimumNArgs(1),
	}, func(cmd *cobra.Command, shell *fscmd.Shell, args []string) error {
		return shell.Cat(cmd.Context(), args)
	})
}

func newFsTextCommand() *cobra.Command {
	return withShell(&cobra.Command{
		Use:     "text PATH...",
		Short:   "Write files to stdout, and unpack the compressed ones",
		Example: `  mrmini fs text /out/part-00000.gz`,
		Args:    cobra.MinimumNArgs(1),
	}, func(cmd *cobra.Command, shell *fscmd.Shell, args []string) error {
		return shell.Text(cmd.Context(), args)
	})
}
