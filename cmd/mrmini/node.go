package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/admin"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/cluster"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/nodes"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/clusterstate"
)

func newNodeCommand() *cobra.Command {
	return newGroup("node", "See the cluster's hosts, and retire them safely",
		"  mrmini node list\n  mrmini node drain node-2 --wait",
		newNodeListCommand(),
		newNodeDrainCommand(),
		newHostCommand("undrain", "Let a draining host have tasks and blocks again", nodes.Undrain,
			sayOfHost("%s takes tasks and blocks again.")),
		newHostCommand("forget", "Drop a host whose daemons have stopped for good", nodes.Forget,
			func(cmd *cobra.Command, masters admin.Masters, host string) error {
				dir, _ := findCluster(cmd)
				if err := cluster.ForgetHost(cmd.Context(), dir, host); err != nil {
					return err
				}
				return sayOfHost("%s is forgotten. Nothing on its disks was deleted.")(cmd, masters, host)
			}))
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

func newNodeDrainCommand() *cobra.Command {
	var wait bool
	report := func(cmd *cobra.Command, masters admin.Masters, name string) error {
		if wait {
			progress := func(reason string) { cmd.PrintErrln(printable.Line(name + " is draining: " + reason)) }
			if err := nodes.AwaitDrained(cmd.Context(), masters, name, progress); err != nil {
				return err
			}
		} else if host, err := nodes.Find(cmd.Context(), masters, name); err != nil {
			return err
		} else if host.State != clusterstate.Drained {
			cmd.PrintErrln(printable.Line(name + " is draining: " + host.Reason))
			cmd.PrintErrln("Do not stop it yet. To wait until you may, repeat this command with --wait.")
			return nil
		}
		_, err := fmt.Fprintln(cmd.OutOrStdout(), printable.Line(name), "is drained, and safe to stop.")
		return err
	}
	cmd := newHostCommand("drain", "Move a host's blocks away, and let its work finish", nodes.Drain, report)
	cmd.Example += " --wait"
	cmd.Flags().BoolVar(&wait, "wait", false, "wait until it is safe to stop; Ctrl-C ends the wait, not the draining")
	return cmd
}

type (
	hostChange func(context.Context, admin.Masters, clusterstate.Host) (warnings []string, err error)
	hostReport func(cmd *cobra.Command, masters admin.Masters, host string) error
)

func newHostCommand(verb, short string, change hostChange, report hostReport) *cobra.Command {
	return &cobra.Command{
		Use:     verb + " HOST",
		Short:   short,
		Example: "  mrmini node " + verb + " node-2",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withMasters(cmd, func(masters admin.Masters) error {
				host, err := nodes.Find(cmd.Context(), masters, args[0])
				if err != nil {
					return err
				}
				warnings, err := change(cmd.Context(), masters, host)
				for _, warning := range warnings {
					warn(cmd, warning)
				}
				if err != nil {
					return err
				}
				return report(cmd, masters, host.Host)
			})
		},
	}
}

func sayOfHost(format string) hostReport {
	return func(cmd *cobra.Command, _ admin.Masters, host string) error {
		cmd.PrintErrln(printable.Line(fmt.Sprintf(format, host)))
		return nil
	}
}
