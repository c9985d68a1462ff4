package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/cluster"
	"github.com/mrmini/mrmini/hdfsmini/datanode"
	"github.com/mrmini/mrmini/hdfsmini/namenode"
	"github.com/mrmini/mrmini/internal/base/rungroup"
)

func newNameNodeCommand() *cobra.Command {
	var d daemonSetup
	var dir string
	start := func() (*rungroup.Group, error) {
		c := d.cluster
		listen, err := d.MasterAddress("--listen", d.listen, c.NameNode)
		if err := cmp.Or(requireNameNode(c), err); err != nil {
			return nil, err
		}
		return namenode.Start(namenode.Config{
			Dir: cmp.Or(dir, c.DataDir(d.Name)), KeyFile: c.KeyFile(), Listen: listen,
			Masters: c.NameNode, Settings: d.Settings, Logger: d.Log, Metrics: d.Metrics,
		})
	}
	cmd := d.command("namenode", "hdfsmini's NameNode", "--dir /var/lib/mrmini/namenode", "the cluster's NameNode address", start)
	cmd.Flags().StringVar(&dir, "dir", "", "the `DIR` of the namespace (default: in the cluster's directory)")
	return cmd
}

func newDataNodeCommand() *cobra.Command {
	var d daemonSetup
	var dir string
	start := func() (*rungroup.Group, error) {
		c := d.cluster
		if err := requireNameNode(c); err != nil {
			return nil, err
		}
		return datanode.Start(datanode.Config{
			Name: d.Name, Host: d.host, Dir: cmp.Or(dir, c.DataDir("datanode", d.Name)), KeyFile: c.KeyFile(),
			Listen: d.listen, Advertise: d.advertise, NameNode: c.NameNode,
			Settings: d.Settings, Logger: d.Log, Metrics: d.Metrics,
		})
	}
	cmd := d.nodeCommand("datanode", "a DataNode of hdfsmini", "--listen node1:8010 --dir /disk1/blocks", start)
	cmd.Flags().StringVar(&dir, "dir", "", "the `DIR` of its blocks (default: in the cluster's directory)")
	return cmd
}

func requireNameNode(c *cluster.Cluster) error {
	if c.NameNode == "" {
		return fmt.Errorf("the cluster in %s has no NameNode: add its address to cluster.json as \"namenode\"", c.Dir)
	}
	return nil
}
