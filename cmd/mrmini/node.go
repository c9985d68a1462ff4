package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/admin"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/cluster"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/clusterstate"
	"github.com/mrmini/mrmini/proto/adminpb"
)

func newNodeCommand() *cobra.Command {
	return newGroup("node", "See the cluster's hosts, and retire them safely",
		"  mrmini node list\n  mrmini node drain node-2 --wait",
		newNodeListCommand(),
		newNodeDrainCommand(),
		newHostCommand("undrain", "Let a draining host have tasks and blocks again", undrainHost),
		newHostCommand("forget", "Drop a host whose daemons have stopped for good", forgetHost))
}

func newNodeListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the hosts of trackers and datanodes, with their states and versions",
		Example: "  mrmini node list",
		Args:    cobra.NoArgs,
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return withMasters(cmd, func(masters admin.Masters) error {
			hosts, err := clusterstate.Hosts(cmd.Context(), masters)
			if err != nil {
				return err
			}
			rows := [][]string{{"HOST", "STATE", "VERSION", "DAEMONS", "REASON"}}
			for _, host := range hosts {
				daemons := strings.Join(host.Daemons, ", ")
				rows = append(rows, []string{
					host.Host, host.State, cmp.Or(host.Version, "-"), cmp.Or(daemons, "-"), cmp.Or(host.Reason, "-"),
				})
			}
			return printListing(cmd, hosts, rows)
		})
	}
	return withJSON("print JSON", cmd)
}

func newHostCommand(verb, short string, act func(*cobra.Command, admin.Masters, clusterstate.Host) error) *cobra.Command {
	return &cobra.Command{
		Use:     verb + " HOST",
		Short:   short,
		Example: "  mrmini node " + verb + " node-2",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withMasters(cmd, func(masters admin.Masters) error {
				host, err := masters.FindHost(cmd.Context(), args[0])
				if err != nil {
					return err
				}
				return act(cmd, masters, host)
			})
		},
	}
}

func newNodeDrainCommand() *cobra.Command {
	cmd := newHostCommand("drain", "Move a host's blocks away, and let its work finish", drainHost)
	cmd.Example += " --wait"
	cmd.Flags().Bool("wait", false, "wait until it is safe to stop; Ctrl-C ends the wait, not the draining")
	return cmd
}

// drainHost has no deadline with --wait: that lasts as long as the host's jobs, and outlasts the masters' absence.
func drainHost(cmd *cobra.Command, masters admin.Masters, host clusterstate.Host) error {
	const (
		pollInterval   = 500 * time.Millisecond // A list costs the NameNode a look at every block.
		reportInterval = 5 * time.Second
	)
	ctx, name := cmd.Context(), host.Host
	wait, _ := cmd.Flags().GetBool("wait")
	err := masters.ChangeHost(ctx, name, adminpb.NodesClient.Drain, warner(cmd))
	for reported, reportedAt := "", (time.Time{}); err == nil; err = sleep.For(ctx, pollInterval) {
		switch host, err = masters.FindHost(ctx, name); {
		case wait && errors.Is(err, admin.ErrUnavailable):
			host.Reason = err.Error()
		case err != nil:
			return err
		case host.State == clusterstate.Drained:
			_, err := fmt.Fprintln(cmd.OutOrStdout(), printable.Line(name), "is drained, and safe to stop.")
			return err
		case !host.Marked:
			return fmt.Errorf("%s was undrained meanwhile, and is not safe to stop", name)
		}
		if host.Reason != reported && time.Since(reportedAt) >= reportInterval {
			reported, reportedAt = host.Reason, time.Now()
			cmd.PrintErrln(printable.Line(name + " is draining: " + reported))
		}
		if !wait {
			cmd.PrintErrln("Do not stop it yet. To wait until you may, repeat this command with --wait.")
			return nil
		}
	}
	return err
}

func undrainHost(cmd *cobra.Command, masters admin.Masters, host clusterstate.Host) error {
	if err := masters.ChangeHost(cmd.Context(), host.Host, adminpb.NodesClient.Undrain, warner(cmd)); err != nil {
		return err
	}
	cmd.PrintErrln(printable.Line(host.Host), "takes tasks and blocks again.")
	return nil
}

func forgetHost(cmd *cobra.Command, masters admin.Masters, host clusterstate.Host) error {
	if host.Running != nil { // Checked here too, or one master could forget what the other refuses to.
		return fmt.Errorf("%s still runs %s; drain it, stop its daemons, and then forget it",
			host.Host, strings.Join(host.Running, " and "))
	}
	if err := masters.ChangeHost(cmd.Context(), host.Host, adminpb.NodesClient.Forget, warner(cmd)); err != nil {
		return err
	}
	dir, _ := findCluster(cmd)
	if err := cluster.ForgetHost(cmd.Context(), dir, host.Host); err != nil {
		return err
	}
	cmd.PrintErrln(printable.Line(host.Host), "is forgotten. Nothing on its disks was deleted.")
	return nil
}
