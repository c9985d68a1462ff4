package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/admin"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/cluster"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/remote"
	"github.com/mrmini/mrmini/internal/base/printable"
)

func newClusterCommand() *cobra.Command {
	group := newGroup("cluster", "Start, inspect, break and stop a cluster", `  mrmini cluster start
  mrmini cluster kill tracker-2
  mrmini cluster stop`,
		newClusterStartCommand(),
		newClusterStatusCommand(),
		newClusterWaitCommand(),
		newClusterEndCommand("stop", "Stopped", "Stop every daemon and task, and keep the data", cluster.Stop),
		newClusterDeleteCommand(),
		newDaemonActionCommand(cluster.Kill, "killed", "Send SIGKILL to a daemon alone, and leave it dead"),
		newDaemonActionCommand(cluster.Pause, "paused", "Freeze a daemon with its children, like a stuck machine"),
		newDaemonActionCommand(cluster.Resume, "resumed", "Let a paused daemon go on"),
		newDaemonActionCommand(cluster.Restart, "restarted", "Start a daemon, after stopping it if it runs"),
		newClusterInitCommand(),
		newClusterBackupCommand(),
		newClusterRestoreCommand(),
	)
	group.PersistentFlags().Func("ssh", "the `CMD` to use in place of ssh (default $"+remote.SSHVariable+", or the last one used)",
		func(command string) error { return os.Setenv(remote.SSHVariable, command) })
	return group
}

func newClusterWaitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "wait",
		Short:   "Exit with 0 once the cluster can run jobs, or else with 1 and the reason",
		Example: "  mrmini cluster wait --timeout 5m",
		Args:    cobra.NoArgs,
	}
	timeout := cmd.Flags().Duration("timeout", time.Minute, "give up after this `TIME`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *timeout <= 0 {
			return usageError("--timeout is %v: want a time such as 30s", *timeout)
		}
		dir, _ := findCluster(cmd)
		return cluster.Wait(cmd.Context(), dir, *timeout)
	}
	return cmd
}

func newClusterStatusCommand() *cobra.Command {
	return withJSON("print JSON, which adds each daemon's directories, log and metrics", &cobra.Command{
		Use:     "status",
		Short:   "List the cluster's daemons and its dashboard's link",
		Example: "  mrmini cluster status --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := openCluster(cmd)
			if err != nil {
				return err
			}
			return printClusterStatus(cmd, c, true)
		},
	})
}

func printClusterStatus(cmd *cobra.Command, c *cluster.Cluster, withToken bool) error {
	status, err := c.Status(cmd.Context())
	if err != nil {
		return err
	}
	if wantsJSON(cmd) {
		return printJSON(cmd, status)
	}
	rows := [][]string{{"NAME", "STATE", "PID", "ADDRESS"}}
	for _, p := range status.Processes {
		row := []string{p.Name, stateOf(p), "-", p.Address}
		if p.PID != 0 {
			row[2] = strconv.Itoa(p.PID)
		}
		if p.Host != "" {
			rows[0], row = append(rows[0][:4], "HOST"), append(row, p.Host)
		}
		rows = append(rows, row)
	}
	if err := printTable(cmd, rows); err != nil {
		return err
	}
	for _, problem := range status.Problems {
		fmt.Fprintf(cmd.OutOrStdout(), "\nProblem: %s\n", printable.Line(problem))
	}
	link := status.Dashboard
	if !withToken {
		link, _, _ = strings.Cut(link, "?")
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "\nDirectory: %s\nDashboard: %s\n", printable.Line(status.Dir), printable.Line(link))
	return err
}

func stateOf(p cluster.ProcessStatus) string {
	switch {
	case p.Paused:
		return "paused"
	case p.Behind > 0:
		return "behind by " + printable.Count(int64(p.Behind), "change")
	case p.Running || p.Role != "":
		return cmp.Or(p.Role, "running")
	case p.Restarting:
		return "restarting"
	case p.Unknown:
		return "unknown"
	}
	return "down"
}

func newClusterEndCommand(verb, done, short string, end func(ctx context.Context, dir string) error) *cobra.Command {
	return &cobra.Command{
		Use:     verb,
		Short:   short,
		Example: "  mrmini cluster " + verb,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, _ := findCluster(cmd)
			switch err := end(cmd.Context(), dir); {
			case errors.Is(err, cluster.ErrNotFound):
				cmd.PrintErrf("There is no cluster in %s, so nothing to %s.\n", printable.Line(dir), verb)
			case err != nil:
				return err
			default:
				cmd.PrintErrf("%s the cluster in %s.\n", done, printable.Line(dir))
			}
			return nil
		},
	}
}

func newClusterDeleteCommand() (cmd *cobra.Command) {
	var force bool
	cmd = newClusterEndCommand("delete", "Deleted", "Stop the cluster, and remove its history, logs and all files in hdfsmini",
		func(ctx context.Context, dir string) error {
			return cluster.Delete(ctx, dir, force, warner(cmd))
		})
	cmd.Flags().BoolVar(&force, "force", false, "pass over the hosts that cannot be reached")
	return cmd
}

const daemonNamesHelp = `NAME is jobtracker, namenode, tracker-N or datanode-N. With three masters there are
jobtracker-N and namenode-N, and a bare jobtracker or namenode is the leader.`

func newDaemonActionCommand(action cluster.Action, done, short string) *cobra.Command {
	return &cobra.Command{
		Use:               string(action) + " NAME",
		Short:             short,
		Long:              short + ".\n" + daemonNamesHelp,
		Example:           "  mrmini cluster " + string(action) + " tracker-2",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeDaemonName,
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, _ := findCluster(cmd)
			name, err := cluster.Act(cmd.Context(), dir, action, args[0], warner(cmd))
			if err == nil {
				cmd.PrintErrf("%s is %s.\n", name, done)
			}
			return orUsage(err)
		},
	}
}

func warner(cmd *cobra.Command) func(string) { return func(text string) { warn(cmd, text) } }

// orUsage gives the refusal of an argument by a cluster the exit code of a wrong command line.
func orUsage(err error) error {
	if errors.Is(err, cluster.ErrUsage) {
		return usageError("%w", err)
	}
	return err
}

func completeDaemonName(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if c, err := openCluster(cmd); err == nil && c.Local != nil && len(args) == 0 {
		names = c.DaemonNames()
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// withMasters calls use with connections to the masters of the command's cluster.
func withMasters(cmd *cobra.Command, use func(admin.Masters) error) error {
	c, err := openCluster(cmd)
	if err != nil {
		return err
	}
	return admin.With(c, use)
}
