package main

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/remote"
)

// findHosts returns the hosts of --hosts or --slurm, or nil if neither is given.
func (o runOptions) findHosts(cmd *cobra.Command) (hosts []remote.Host, err error) {
	hasHosts := cmd.Flags().Changed("hosts")
	switch {
	case o.ssh != "" && !hasHosts:
		return nil, usageError("--ssh is for --hosts")
	case !hasHosts && !o.slurm:
		return nil, nil
	case hasHosts && o.slurm || o.local || cmd.Flags().Changed("cluster"):
		return nil, usageError("--hosts, --slurm, --local and --cluster each say where the job runs: give one of them")
	case o.detach:
		return nil, usageError("the trackers of --hosts and --slurm end with this command, so it cannot be detached: " +
			"'mrmini cluster start --hosts' starts a cluster that lasts")
	case o.slurm:
		return remote.Allocation(cmd.Context())
	}
	logins, err := remote.ParseLogins(o.hosts)
	if err != nil {
		return nil, usageError("--hosts: %w", err)
	}
	for _, login := range logins {
		hosts = append(hosts, remote.OverSSH(login, cmp.Or(o.ssh, os.Getenv(remote.SSHVariable))))
	}
	return hosts, nil
}

// isRequeued reports whether Slurm has started this job's script before.
func isRequeued() bool { return cmp.Or(os.Getenv("SLURM_RESTART_COUNT"), "0") != "0" }
