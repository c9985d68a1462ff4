package main

import (
	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/cluster"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/remote"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/render"
	"github.com/mrmini/mrmini/internal/rpc"
)

// shapeFlags are the flags that size a local cluster.
var shapeFlags = []struct {
	name  string
	least int
	field func(*cluster.Shape) *int
	help  string
}{
	{"masters", 1, func(s *cluster.Shape) *int { return &s.Masters },
		"number of JobTrackers, and of NameNodes: 1 or 3"},
	{"trackers", 0, func(s *cluster.Shape) *int { return &s.Trackers }, "number of TaskTrackers"},
	{"datanodes", 0, func(s *cluster.Shape) *int { return &s.DataNodes },
		"number of DataNodes; with 0 there is no hdfsmini"},
	{"local-dirs", 1, func(s *cluster.Shape) *int { return &s.LocalDirs }, "local directories of each tracker"},
	{"map-slots", 0, func(s *cluster.Shape) *int { return &s.MapSlots }, "maps that each tracker runs at once"},
	{"reduce-slots", 0, func(s *cluster.Shape) *int { return &s.ReduceSlots },
		"reduces that each tracker runs at once"},
}

func newClusterStartCommand() *cobra.Command {
	given := cluster.DefaultShape()
	cmd := &cobra.Command{
		Use:   "start",
		Short: "Start a cluster on this machine or on several, or bring one back",
		Long: `Start a cluster on this machine, or over ssh on the --hosts, and return once every
daemon has registered. Each host gets a tracker and a datanode, and the first the masters.

On an existing directory it brings back that cluster with its data, shape and
settings, changed by the flags that are given. The -D settings are those of the
daemons and the defaults of jobs.`,
		Example: `  mrmini cluster start
  mrmini cluster start --hosts a,b,c --masters 3
  mrmini cluster start --cluster /tmp/big --trackers 5 -D dfs.block.size=16MiB`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := startCluster(cmd, given)
			if err != nil {
				return orUsage(err)
			}
			// The token stays out of logs: a script asks for it with --json or "cluster status".
			return printClusterStatus(cmd, c, render.IsTerminal(cmd.OutOrStdout()))
		},
	}
	for _, flag := range shapeFlags {
		cmd.Flags().IntVar(flag.field(&given), flag.name, *flag.field(&given), flag.help)
	}
	cmd.Flags().String("hosts", "", "run on these hosts, or add them: `A,B,C` or @FILE")
	cmd.Flags().Bool("restart", false, "start a daemon again when it dies (the default with --hosts)")
	addSettingsFlag(cmd)
	return withJSON("print the status as JSON", cmd)
}

func startCluster(cmd *cobra.Command, given cluster.Shape) (*cluster.Cluster, error) {
	if given.Masters != 1 && given.Masters != rpc.SeveralMasters {
		return nil, usageError("--masters is %d: want 1, or %d to survive the loss of one",
			given.Masters, rpc.SeveralMasters)
	}
	for _, flag := range shapeFlags {
		if n := *flag.field(&given); n < flag.least || n > cluster.MaxPerShape {
			return nil, usageError("--%s is %d: want a number from %d to the limit of %d",
				flag.name, n, flag.least, cluster.MaxPerShape)
		}
	}
	settings, err := parseSettings(cmd)
	if err != nil {
		return nil, err
	}
	options := cluster.StartOptions{
		Settings: settings,
		Warn:     warner(cmd),
		Resize: func(shape *cluster.Shape) {
			for _, flag := range shapeFlags {
				if cmd.Flags().Changed(flag.name) {
					*flag.field(shape) = *flag.field(&given)
				}
			}
		},
	}
	if restart := cmd.Flag("restart"); restart.Changed {
		options.Restart = new(restart.Value.String() == "true")
	}
	if hosts := cmd.Flag("hosts"); hosts.Changed {
		if options.Logins, err = remote.ParseLogins(hosts.Value.String()); err != nil {
			return nil, usageError("--hosts: %w", err)
		}
	}
	dir, _ := findCluster(cmd)
	return cluster.Start(cmd.Context(), dir, options)
}
