package main

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/cluster"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/jobhosts"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/remote"
)

func newAgentCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "agent job DIR | cluster DIR | daemon NAME",
		Short:   "Look after daemons on this host; --hosts, --slurm and --restart start this",
		Example: "  mrmini agent daemon tracker-1",
		Hidden:  true,
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			mode, root := args[0], args[1]
			if mode == cluster.DaemonMode {
				dir, _ := findCluster(cmd)
				return cluster.Supervise(cmd.Context(), dir, args[1])
			}
			if mode == cluster.AgentMode {
				return cluster.Serve(cmd.Context(), root)
			}
			// A lasting cluster's binary may be old and still in use, also by a host that shares the directory.
			clusters, _ := os.ReadDir(filepath.Join(root, cluster.ClustersDir))
			if self, err := os.Executable(); err == nil && len(clusters) == 0 && filepath.Dir(filepath.Dir(self)) == filepath.Join(root, "bin") {
				remote.Expire(filepath.Dir(self))
			}
			return jobhosts.Serve(cmd.Context(), root)
		},
	}
}
