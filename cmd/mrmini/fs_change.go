package main

import (
	"strconv"

	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/fscmd"
	"github.com/mrmini/mrmini/internal/config"
)

func newFsMkdirCommand() *cobra.Command {
	var allowExisting bool
	cmd := withShell(&cobra.Command{
		Use:     "mkdir PATH...",
		Short:   "Make directories, with their parents",
		Example: `  mrmini fs mkdir -p /logs/2026`,
		Args:    cobra.MinimumNArgs(1),
	}, func(cmd *cobra.Command, shell *fscmd.Shell, args []string) error {
		return shell.Mkdir(cmd.Context(), args, allowExisting)
	})
	cmd.Flags().BoolVarP(&allowExisting, "parents", "p", false, "succeed if a directory exists")
	return cmd
}

func newFsTouchzCommand() *cobra.Command {
	return withShell(&cobra.Command{
		Use:     "touchz PATH...",
		Short:   "Make empty files",
		Example: `  mrmini fs touchz /logs/_READY`,
		Args:    cobra.MinimumNArgs(1),
	}, func(cmd *cobra.Command, shell *fscmd.Shell, args []string) error {
		return shell.Touch(cmd.Context(), args)
	})
}

func newFsMvCommand() *cobra.Command {
	return withShell(&cobra.Command{
		Use:     "mv PATH... PATH",
		Short:   "Rename a file or directory, or move some into a directory",
		Example: `  mrmini fs mv /out /archive/monday`,
		Args:    cobra.MinimumNArgs(2),
	}, func(cmd *cobra.Command, shell *fscmd.Shell, args []string) error {
		sources, destination := splitLast(args, "")
		return shell.Move(cmd.Context(), sources, destination)
	})
}

func newFsRmCommand() *cobra.Command {
	var recursive, force bool
	cmd := withShell(&cobra.Command{
		Use:     "rm PATH...",
		Short:   "Remove files and directories, for good",
		Example: `  mrmini fs rm -r -f /out`,
		Args:    cobra.MinimumNArgs(1),
	}, func(cmd *cobra.Command, shell *fscmd.Shell, args []string) error {
		return shell.Remove(cmd.Context(), args, recursive, force)
	})
	cmd.Flags().BoolVarP(&recursive, "recursive", "r", false, "remove directories with all that they hold")
	cmd.Flags().BoolVarP(&recursive, "Recursive", "R", false, "the same as -r")
	cmd.Flags().BoolVarP(&force, "force", "f", false, "succeed if a path does not exist")
	cmd.Flags().Bool("skipTrash", false, "accepted for Hadoop's sake: there is no trash")
	return cmd
}

func newFsSetrepCommand() *cobra.Command {
	var wait bool
	cmd := withShell(&cobra.Command{
		Use:     "setrep N PATH...",
		Short:   "Set the number of replicas of files, or of all files under directories",
		Example: `  mrmini fs setrep -w 2 /logs`,
		Args:    cobra.MinimumNArgs(2),
	}, func(cmd *cobra.Command, shell *fscmd.Shell, args []string) error {
		replication, err := strconv.Atoi(args[0])
		if err != nil || replication < 1 || replication > config.MaxReplication {
			return usageError("the number of replicas is %q; want from 1 to %d", args[0], config.MaxReplication)
		}
		return shell.SetReplication(cmd.Context(), args[1:], replication, wait)
	})
	cmd.Flags().BoolVarP(&wait, "wait", "w", false, "wait until every block has its replicas")
	cmd.Flags().BoolP("recursive", "R", false, "accepted for Hadoop's sake: it always is")
	return cmd
}
