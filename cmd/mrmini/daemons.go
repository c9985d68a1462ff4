package main

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/cluster"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/daemon"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/netaddr"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/rpc"
)

// daemonFlags are the flags of every daemon.
type daemonFlags struct {
	listen, metricsListen, logFile string
}

// logFlags are short for settings.
var logFlags = map[string]*config.Info{"log-level": config.LogLevel.Info, "log-json": config.LogJSON.Info}

func (f *daemonFlags) declare(cmd *cobra.Command, listenHelp string) {
	cmd.Args = cobra.NoArgs
	cmd.Long = cmd.Short + ".\nIt stops cleanly on SIGTERM or Ctrl-C. Its settings are the cluster's, changed by -D."
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "listen", "", listenHelp)
	flags.StringVar(&f.metricsListen, "metrics-listen", "", "serve Prometheus metrics at http://`HOST:PORT`/metrics")
	flags.StringVar(&f.logFile, "log-file", "", "log to this `FILE`, of bounded size, instead of stderr")
	flags.String("log-level", config.LogLevel.Default, "least `LEVEL` to log: "+config.LogLevel.Unit)
	flags.Bool("log-json", false, config.LogJSON.Help)
	addSettingsFlag(cmd)
}

// open returns the daemon's cluster and its own configuration.
func (f *daemonFlags) open(cmd *cobra.Command, name string) (*cluster.Cluster, daemon.Config, error) {
	settings, err := parseSettings(cmd)
	if err != nil {
		return nil, daemon.Config{}, err
	}
	for flag, setting := range logFlags {
		if !cmd.Flags().Changed(flag) {
			continue
		}
		if err := settings.Set(setting.Name, cmd.Flag(flag).Value.String()); err != nil {
			return nil, daemon.Config{}, usageError("--%s: %w", flag, err)
		}
	}
	c, err := openCluster(cmd)
	if err != nil {
		return nil, daemon.Config{}, err
	}
	return c, daemon.Config{
		Name: name, Settings: settings.Over(c.Settings), LogFile: f.logFile, MetricsListen: f.metricsListen,
		Listens: map[string]string{"--listen": f.listen},
	}, nil
}

// nodeFlags are the flags of the daemons that register with a master.
type nodeFlags struct {
	daemonFlags
	name, host, advertise string
}

func (f *nodeFlags) declare(cmd *cobra.Command) {
	f.daemonFlags.declare(cmd, "the `HOST:PORT` to listen on (default: any port, at the address from which it reaches the masters)")
	hostname, _ := os.Hostname() // without one, open asks for a name
	flags := cmd.Flags()
	flags.StringVar(&f.name, "name", hostname, "its `NAME`, which no other daemon of its kind may have")
	flags.StringVar(&f.host, "host", hostname,
		"the `LABEL` of its host; a tracker prefers maps whose input is on a datanode with its label")
	flags.StringVar(&f.advertise, "advertise", "",
		"the `HOST:PORT` at which other hosts reach it (default: where it listens)")
}

func (f *nodeFlags) open(cmd *cobra.Command) (*cluster.Cluster, daemon.Config, error) {
	if f.name != filepath.Base(f.name) || !filepath.IsLocal(f.name) {
		return nil, daemon.Config{}, usageError("--name is %q: want a name that could be a file's, such as node1",
			f.name)
	}
	if cmd.Flags().Changed("advertise") && !isReachable(f.advertise) {
		return nil, daemon.Config{}, usageError(
			"--advertise is %q: want the HOST:PORT of one host, such as node1:8060", f.advertise)
	}
	if f.listen == "" {
		c, cfg, err := f.daemonFlags.open(cmd, f.name)
		if err == nil {
			f.listen = net.JoinHostPort(addressToward(cmd.Context(), c.JobTracker), "0")
		}
		return c, cfg, err
	}
	host, _, err := net.SplitHostPort(f.listen)
	if err != nil {
		return nil, daemon.Config{}, usageError("--listen is %q: want HOST:PORT", f.listen)
	}
	if isWildcard(host) && f.advertise == "" {
		return nil, daemon.Config{}, usageError(
			"--listen %s is every interface, which is no address for peers to dial: add --advertise HOST:PORT",
			f.listen)
	}
	return f.daemonFlags.open(cmd, f.name)
}

// addressToward returns the IP address from which this host reaches a master, or a list of them.
func addressToward(ctx context.Context, masters string) string {
	const lookupTimeout = 10 * time.Second
	var peers []string
	for _, address := range rpc.SplitAddresses(masters) {
		host, _, _ := net.SplitHostPort(address)
		peers = append(peers, host)
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	return netaddr.Own(ctx, peers...)[0]
}
