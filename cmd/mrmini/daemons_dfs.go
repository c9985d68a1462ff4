package main

import (
	"cmp"
	"fmt"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/cluster"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/daemon"
	"github.com/mrmini/mrmini/hdfsmini/datanode"
	"github.com/mrmini/mrmini/hdfsmini/namenode"
	"github.com/mrmini/mrmini/internal/base/rungroup"
)

func newNameNodeCommand() *cobra.Command {
	var flags daemonFlags
	var dir string
	cmd := &cobra.Command{
		Use:     "namenode",
		Short:   "Run hdfsmini's NameNode in the foreground",
		Example: "  mrmini namenode --cluster /etc/mrmini --dir /var/lib/mrmini/namenode",
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, cfg, err := flags.open(cmd, "namenode")
			if err != nil {
				return err
			}
			if c.NameNode == "" {
				return errNoNameNode(c)
			}
			listen, err := ownAddress("listen", flags.listen, c.NameNode)
			if err != nil {
				return err
			}
			cfg.Listens["--listen"] = listen
			start := func(log hclog.Logger, metrics prometheus.Registerer) (*rungroup.Group, error) {
				return namenode.Start(namenode.Config{
					Dir: cmp.Or(dir, c.DataDir(cfg.Name)), KeyFile: c.KeyFile(), Listen: listen,
					Masters: c.NameNode, Settings: cfg.Settings, Logger: log, Metrics: metrics,
				})
			}
			return daemon.Run(cmd.Context(), cfg, start)
		},
	}
	flags.declare(cmd, "the `HOST:PORT` to listen on (default: the cluster's NameNode address)")
	cmd.Flags().StringVar(&dir, "dir", "", "the `DIR` of the namespace (default: in the cluster's directory)")
	return cmd
}

func newDataNodeCommand() *cobra.Command {
	var flags nodeFlags
	var dir string
	cmd := &cobra.Command{
		Use:     "datanode",
		Short:   "Run a DataNode of hdfsmini in the foreground",
		Example: "  mrmini datanode --cluster /etc/mrmini --listen node1:8010 --dir /disk1/blocks",
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, cfg, err := flags.open(cmd)
			if err != nil {
				return err
			}
			if c.NameNode == "" {
				return errNoNameNode(c)
			}
			start := func(log hclog.Logger, metrics prometheus.Registerer) (*rungroup.Group, error) {
				return datanode.Start(datanode.Config{
					Name: flags.name, Host: flags.host,
					Dir: cmp.Or(dir, c.DataDir("datanode", flags.name)), KeyFile: c.KeyFile(),
					Listen: flags.listen, Advertise: flags.advertise, NameNode: c.NameNode,
					Settings: cfg.Settings, Logger: log, Metrics: metrics,
				})
			}
			return daemon.Run(cmd.Context(), cfg, start)
		},
	}
	flags.declare(cmd)
	cmd.Flags().StringVar(&dir, "dir", "", "the `DIR` of its blocks (default: in the cluster's directory)")
	return cmd
}

func errNoNameNode(c *cluster.Cluster) error {
	return fmt.Errorf("the cluster in %s has no NameNode: add its address to cluster.json as \"namenode\"", c.Dir)
}
