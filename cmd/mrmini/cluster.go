package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/admin"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/cluster"
	"github.com/mrmini/mrmini/internal/base/printable"
)

func newClusterCommand() *cobra.Command {
	return newGroup("cluster", "Start, inspect, break and stop a cluster", `  mrmini cluster start
  mrmini cluster kill tracker-2
  mrmini cluster stop`,
		newClusterStartCommand(),
		newClusterStatusCommand(),
		newClusterEndCommand("stop", "Stopped", "Stop every daemon and task, and keep the data", cluster.Stop),
		newClusterEndCommand("delete", "Deleted",
			"Stop the cluster, and remove its history, logs and all files in hdfsmini", cluster.Delete),
		newDaemonActionCommand("kill", "killed", "Send SIGKILL to a daemon, and to nothing else", cluster.Kill),
		newDaemonActionCommand("pause", "paused", "Freeze a daemon with its children, like a stuck machine",
			cluster.Pause),
		newDaemonActionCommand("resume", "resumed", "Let a paused daemon go on", cluster.Resume),
		newClusterRestartCommand(),
		newClusterInitCommand(),
		newClusterBackupCommand(),
		newClusterRestoreCommand(),
	)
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
		state, pid := "down", "-"
		if p.Paused {
			state = "paused"
		} else if p.Role == cluster.Behind {
			state = "behind by " + printable.Count(int64(p.Behind), "change")
		} else if p.Role != "" {
			state = p.Role
		} else if p.Running {
			state = "running"
		}
		if p.PID != 0 {
			pid = strconv.Itoa(p.PID)
		}
		rows = append(rows, []string{p.Name, state, pid, p.Address})
	}
	if err := printTable(cmd, rows); err != nil {
		return err
	}
	for _, problem := range status.Problems {
		fmt.Fprintf(cmd.OutOrStdout(), "\nProblem: %s\n", printable.Line(problem))
	}
	link := printable.Line(c.DashboardURL("", withToken))
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "\nDirectory: %s\nDashboard: %s\n", printable.Line(status.Dir), link)
	return err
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

func newClusterRestartCommand() (cmd *cobra.Command) {
	return newDaemonActionCommand("restart", "restarted", "Start a daemon, after stopping it if it runs",
		func(ctx context.Context, dir, name string) error {
			return cluster.Restart(ctx, dir, name, func(text string) { warn(cmd, text) })
		})
}

const daemonNamesHelp = `NAME is jobtracker, namenode, tracker-N or datanode-N. With three masters there are
jobtracker-N and namenode-N, and a bare jobtracker or namenode is the leader.`

func newDaemonActionCommand(
	verb, done, short string, act func(ctx context.Context, dir, name string) error,
) *cobra.Command {
	return &cobra.Command{
		Use:               verb + " NAME",
		Short:             short,
		Long:              short + ".\n" + daemonNamesHelp,
		Example:           "  mrmini cluster " + verb + " tracker-2",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeDaemonName,
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, _ := findCluster(cmd)
			c, err := cluster.Load(dir)
			if err != nil {
				return err
			}
			resolve := c.Resolve
			if verb == "resume" {
				resolve = c.ResolvePaused
			}
			name, err := resolve(cmd.Context(), args[0])
			if err == nil {
				err = act(cmd.Context(), dir, name)
			}
			if errors.Is(err, cluster.ErrNoDaemon) {
				return usageError("%w", err)
			}
			if err == nil {
				cmd.PrintErrf("%s is %s.\n", name, done)
			}
			return err
		},
	}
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
