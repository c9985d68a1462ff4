package main

import (
	"cmp"
	"net"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/cluster"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/daemon"
	"github.com/mrmini/mrmini/internal/base/rungroup"
	"github.com/mrmini/mrmini/internal/config"
)

// A daemonSetup is what a daemon's server is started with.
type daemonSetup struct {
	daemon.Daemon
	cluster                 *cluster.Cluster
	listen, host, advertise string // the last two are a node's
}

// logFlags are short for settings.
var logFlags = map[string]*config.Info{"log-level": config.LogLevel.Info, "log-json": config.LogJSON.Info}

// command returns that of a daemon, which calls start once d is filled in.
func (d *daemonSetup) command(use, what, example, listenDefault string, start daemon.StartFunc) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: "Run " + what + " in the foreground", Args: cobra.NoArgs}
	cmd.Long = cmd.Short + ".\nIt stops cleanly on SIGTERM or Ctrl-C. Its settings are the cluster's, changed by -D."
	cmd.Example = "  mrmini " + use + " --cluster /etc/mrmini " + example
	flags := cmd.Flags()
	flags.StringVar(&d.listen, "listen", "", "the `HOST:PORT` to listen on (default: "+listenDefault+")")
	flags.StringVar(&d.MetricsListen, "metrics-listen", "", "serve Prometheus metrics at http://`HOST:PORT`/metrics")
	flags.StringVar(&d.LogFile, "log-file", "", "log to this `FILE`, of bounded size, instead of stderr")
	flags.String("log-level", config.LogLevel.Default, "least `LEVEL` to log: "+config.LogLevel.Unit)
	flags.Bool("log-json", false, config.LogJSON.Help)
	addSettingsFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		settings, err := parseSettings(cmd)
		if err != nil {
			return err
		}
		for name, setting := range logFlags {
			if flag := cmd.Flag(name); flag.Changed {
				if err := settings.Set(setting.Name, flag.Value.String()); err != nil {
					return usageError("--%s: %w", name, err)
				}
			}
		}
		if d.cluster, err = openCluster(cmd); err != nil {
			return err
		}
		d.Name, d.Settings = cmp.Or(d.Name, use), settings.Over(d.cluster.Settings)
		return d.Run(cmd.Context(), start)
	}
	return cmd
}

// nodeCommand is command for a daemon that registers with a master.
func (d *daemonSetup) nodeCommand(use, what, example string, start daemon.StartFunc) *cobra.Command {
	cmd := d.command(use, what, example, "any port, at the address from which it reaches the masters", func() (*rungroup.Group, error) {
		d.listen = d.NodeAddress(d.listen, d.cluster.JobTracker)
		return start()
	})
	hostname, _ := os.Hostname() // without one, a name is asked for
	flags := cmd.Flags()
	flags.StringVar(&d.Name, "name", hostname, "its `NAME`, which no other daemon of its kind may have")
	flags.StringVar(&d.host, "host", hostname,
		"the `LABEL` of its host; a tracker prefers maps whose input is on a datanode with its label")
	flags.StringVar(&d.advertise, "advertise", "", "the `HOST:PORT` at which other hosts reach it (default: where it listens)")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		switch host, _, err := net.SplitHostPort(d.listen); {
		case d.Name != filepath.Base(d.Name) || !filepath.IsLocal(d.Name):
			return usageError("--name is %q: want a name that could be a file's, such as node1", d.Name)
		case flags.Changed("advertise") && !isReachable(d.advertise):
			return usageError("--advertise is %q: want the HOST:PORT of one host, such as node1:8060", d.advertise)
		case err != nil && d.listen != "":
			return usageError("--listen is %q: want HOST:PORT", d.listen)
		case err == nil && isWildcard(host) && d.advertise == "":
			return usageError("--listen %s is every interface, which is no address for peers to dial: add --advertise HOST:PORT", d.listen)
		}
		return nil
	}
	return cmd
}
