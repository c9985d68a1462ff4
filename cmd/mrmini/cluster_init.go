package main

import (
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/cluster"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/rpc"
)

func newClusterInitCommand() *cobra.Command {
	var described cluster.Cluster
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write the directory of a cluster on several hosts",
		Long: `Write the directory of a cluster on several hosts: its addresses, its settings
and a new key. It starts nothing. Copy the directory to each host, and run the
daemons there with "mrmini jobtracker", "tasktracker", "namenode" and "datanode".

For three masters of a kind, give their three addresses with commas between them.`,
		Example: `  mrmini cluster init --cluster /etc/mrmini --jobtracker master:8021 --namenode master:8020
  mrmini cluster init --jobtracker a:8021,b:8021,c:8021 --namenode a:8020,b:8020,c:8020`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if err := checkMasters(cmd, "jobtracker", "namenode", "dashboard"); err != nil {
				return err
			}
			if described.Settings, err = parseSettings(cmd); err != nil {
				return err
			}
			dir, _ := findCluster(cmd)
			c, err := cluster.Init(dir, described)
			if err != nil {
				return err
			}
			cmd.PrintErrf("Wrote %s. Copy it to each host, and keep it private: "+
				"whoever holds its key can run any program on the cluster.\n",
				printable.Line(c.Dir))
			return nil
		},
	}
	cmd.Flags().StringVar(&described.JobTracker, "jobtracker", "",
		"the `HOST:PORT` at which every host reaches the JobTracker")
	cmd.Flags().StringVar(&described.NameNode, "namenode", "",
		"the `HOST:PORT` at which every host reaches the NameNode; without it there is no hdfsmini")
	cmd.Flags().StringVar(&described.Dashboard, "dashboard", "127.0.0.1:8088",
		"the `HOST:PORT` at which the JobTracker serves the dashboard")
	addSettingsFlag(cmd)
	cobra.CheckErr(cmd.MarkFlagRequired("jobtracker"))
	return cmd
}

// checkMasters refuses the given flags unless each, if it is set, has the address of
// one master or of several.
func checkMasters(cmd *cobra.Command, flags ...string) error {
	for _, name := range flags {
		flag := cmd.Flag(name)
		addresses := slices.Sorted(slices.Values(rpc.SplitAddresses(flag.Value.String())))
		count := len(addresses)
		usable := slices.DeleteFunc(slices.Compact(addresses), func(address string) bool { return !isReachable(address) })
		if flag.Changed && (len(usable) != count || count != 1 && count != rpc.SeveralMasters) {
			return usageError("--%s is %q: want the HOST:PORT of one host or %d different ones, "+
				"such as node1:8021 or a:8021,b:8021,c:8021", name, flag.Value, rpc.SeveralMasters)
		}
	}
	return nil
}

// isReachable reports whether another process could dial an address.
func isReachable(address string) bool {
	host, port, err := net.SplitHostPort(address)
	number, badPort := strconv.ParseUint(port, 10, 16)
	return err == nil && badPort == nil && number != 0 && !isWildcard(host) && !strings.ContainsAny(host, " ,")
}

// isWildcard reports whether a host to listen on stands for all interfaces.
func isWildcard(host string) bool { return host == "" || net.ParseIP(host).IsUnspecified() }
