package main

import (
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
		newDaemonActionCommand("kill", "killed", "Send SIGKILL to a daemon alone, and leave it dead", cluster.Kill),
		newDaemonActionCommand("pause", "paused", "Freeze a daemon with its children, like a stuck machine",
			cluster.Pause),
		newDaemonActionCommand("resume", "resumed", "Let a paused daemon go on", cluster.Resume),
		newClusterRestartCommand(),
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
		state, pid := "down", "-"
		if p.Paused {
			state = "paused"
		} else if p.Behind > 0 {
			state = "behind by " + printable.Count(int64(p.Behind), "change")
		} else if p.Role != "" {
			state = p.Role
		} else if p.Running {
			state = "running"
		} else if p.Restarting {
			state = "restarting"
		} else if p.Unknown {
			state = "unknown"
		}
		if p.PID != 0 {
			pid = strconv.Itoa(p.PID)
		}
		rows = append(rows, []string{p.Name, state, pid, p.Address})
		if p.Host != "" {
			rows[0], rows[len(rows)-1] = append(rows[0][:4], "HOST"), append(rows[len(rows)-1], p.Host)
		}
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
			return cluster.Delete(ctx, dir, force, func(text string) { warn(cmd, text) })
		})
	cmd.Flags().BoolVar(&force, "force", false, "pass over the hosts that cannot be reached")
	return cmd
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
