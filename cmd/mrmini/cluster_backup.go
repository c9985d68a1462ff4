package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/admin"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/backup"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/cluster"
	"github.com/mrmini/mrmini/internal/base/printable"
)

func newClusterBackupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the masters' state to a file, while the cluster runs",
		Long: "Copy the job history, the running jobs and hdfsmini's names to a file, while the cluster runs.\n" +
			"The blocks stay on the datanodes, and are not in it.",
		Example: "  mrmini cluster backup masters.zip",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			err := withMasters(cmd, func(masters admin.Masters) error {
				return backup.Take(cmd.Context(), args[0], masters)
			})
			if err == nil {
				cmd.PrintErrf("Wrote the masters' state to %s.\n", printable.Line(args[0]))
			}
			return err
		},
	}
}

func newClusterRestoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Put a backup into a stopped cluster, and say what is lost",
		Long: "Put a backup into a stopped cluster, and say what is newer than it and so is lost.\n" +
			"No block is deleted, and the files that it replaces are kept.",
		Example: "  mrmini cluster restore masters.zip\n" +
			"  mrmini cluster restore masters.zip --namenode-dir /var/lib/mrmini/namenode",
		Args: cobra.ExactArgs(1),
	}
	for _, master := range backup.Masters {
		cmd.Flags().String(dirFlag(master), "",
			"restore the "+string(master)+" into `DIR`, and no master that is not named")
	}
	dryRun := cmd.Flags().Bool("dry-run", false, "check the backup and say what would be lost, but restore nothing")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := openCluster(cmd)
		if err != nil {
			return err
		}
		status, err := c.Status(cmd.Context())
		if err != nil {
			return err
		}
		dirs, err := restoreDirs(cmd, c, status)
		if err != nil {
			return err
		}
		archive, err := backup.Open(args[0])
		if err != nil {
			return err
		}
		defer archive.Close()
		if dirs[backup.NameNode] == nil && archive.Has(backup.NameNode) {
			warn(cmd, "the backup's hdfsmini namespace is left out; --namenode-dir restores it")
		}
		if err := restore(cmd, archive, dirs, *dryRun); err != nil || *dryRun {
			return err
		}
		for _, master := range backup.Masters {
			isSecond := func(process cluster.ProcessStatus) bool { return process.Name == string(master)+"-2" }
			if len(dirs[master]) == 1 && slices.ContainsFunc(status.Processes, isSecond) {
				cmd.PrintErrf("Move aside the directories of the other two %ss, and then start all three.\n", master)
			}
		}
		return nil
	}
	return cmd
}

func dirFlag(master backup.Master) string { return string(master) + "-dir" }

// masterDirs has the directories of each kind of master that is to be restored.
type masterDirs map[backup.Master][]string

// restoreDirs returns those that the flags name, or else those of a local cluster, if their masters have stopped.
func restoreDirs(cmd *cobra.Command, c *cluster.Cluster, status cluster.Status) (masterDirs, error) {
	dirs, own := masterDirs{}, masterDirs{}
	for _, master := range backup.Masters {
		if flag := cmd.Flag(dirFlag(master)); flag.Value.String() != "" {
			dirs[master] = []string{flag.Value.String()}
		} else if flag.Changed {
			return nil, usageError("--%s is empty", flag.Name)
		}
	}
	if len(dirs) == 0 && !c.HasOwnDaemons() {
		return nil, usageError("give --jobtracker-dir, --namenode-dir or both: the --dir of each master on this host "+
			"(one that has none uses its name in %s)", c.DataDir())
	}
	for _, process := range status.Processes {
		kind, _, _ := strings.Cut(process.Name, "-")
		switch master := backup.Master(kind); {
		case process.Running && c.Local != nil:
			return nil, fmt.Errorf("%s is running; stop the cluster first, with `mrmini cluster stop`", process.Name)
		case process.Running && dirs[master] != nil:
			return nil, fmt.Errorf("the %s at %s is running; stop it first", master, process.Address)
		default:
			own[master] = append(own[master], process.Dirs...)
		}
	}
	if len(dirs) == 0 {
		return own, nil
	}
	return dirs, nil
}

// restore prepares every master before it changes any.
func restore(cmd *cobra.Command, archive *backup.Archive, dirs masterDirs, dryRun bool) error {
	var restores []*backup.Restore
	for _, master := range backup.Masters {
		if dirs[master] == nil {
			continue
		}
		prepared, err := archive.Prepare(master, dirs[master]...)
		if err != nil {
			return fmt.Errorf("nothing was restored: %w", err)
		}
		defer prepared.Close()
		restores = append(restores, prepared)
	}
	if _, err := fmt.Fprint(cmd.OutOrStdout(), describeLosses(archive.Taken(), restores)); err != nil {
		return err
	}
	if dryRun {
		cmd.PrintErrln("The backup is whole. Nothing was restored.")
		return nil
	}
	now := time.Now()
	for _, prepared := range restores {
		suffix, err := prepared.Commit(now)
		if err != nil {
			return fmt.Errorf("the %s is not restored: %w; restore again before you start it", prepared.Master, err)
		}
		cmd.PrintErrf("Restored the %s in %s.\n", prepared.Master, printable.Line(prepared.Dirs[0]))
		if suffix != "" {
			cmd.PrintErrf("What it replaces is kept, under names that end in %s.\n", suffix)
		}
	}
	if dirs[backup.NameNode] != nil {
		cmd.PrintErrln("No block is deleted. Once the cluster runs, `mrmini fs fsck` names the files that lack\n" +
			"blocks, and `mrmini fs orphans` counts the blocks that have no file.")
	}
	return nil
}

func describeLosses(taken time.Time, restores []*backup.Restore) string {
	unlisted := map[backup.Master]string{
		backup.JobTracker: "every job submitted since is forgotten",
		backup.NameNode:   "every file written since is lost, and those removed since are back without their data",
	}
	var text strings.Builder
	fmt.Fprintf(&text, "The backup was taken at %s. What is newer is lost:\n", taken.Format(time.RFC3339))
	for _, prepared := range restores {
		switch {
		case !prepared.Compared:
			fmt.Fprintf(&text, "  %s: %s; there is no readable state to list them from\n",
				prepared.Master, unlisted[prepared.Master])
		case len(prepared.Losses) == 0:
			fmt.Fprintf(&text, "  %s: nothing\n", prepared.Master)
		}
		for _, loss := range prepared.Losses {
			fmt.Fprintf(&text, "  %s\n", printable.Line(loss))
		}
	}
	return text.String()
}
