// Package datanode stores the blocks of hdfsmini on one disk, serves them,
// scans them for rot, and copies or deletes them as the NameNode orders.
package datanode

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"sync"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/mrmini/mrmini/hdfsmini/datanode/internal/disk"
	"github.com/mrmini/mrmini/hdfsmini/datanode/internal/store"
	"github.com/mrmini/mrmini/hdfsmini/internal/transfer"
	"github.com/mrmini/mrmini/internal/base/diskspace"
	"github.com/mrmini/mrmini/internal/base/flock"
	"github.com/mrmini/mrmini/internal/base/rungroup"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/rpc"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

// Config describes a datanode.
type Config struct {
	Name      string // unique in the cluster
	Host      string // the label that it shares with a tracker on its machine; by default Name
	Dir       string // holds the blocks; made if missing
	KeyFile   string // the cluster's key
	Listen    string // host:port
	Advertise string // where others reach it; by default the address bound
	NameNode  string // host:port
	Settings  map[string]string
	Logger    hclog.Logger          // nil for none
	Metrics   prometheus.Registerer // nil for none
}

// node is what the parts of a datanode share.
type node struct {
	hdfspb.UnimplementedDataNodeServer
	config   Config
	settings config.Settings
	instance uint64
	log      hclog.Logger
	metrics  metrics
	store    *store.Store
	namenode hdfspb.NameNodeClient
	peers    *transfer.Peers

	verifying sync.Mutex // held while the NameNode's orders to verify are carried out
}

// Start returns once the datanode is listening. It then joins the NameNode, and
// keeps doing so. It stops by itself if its blocks are not that NameNode's.
func Start(cfg Config) (*rungroup.Group, error) { return start(cfg, disk.OS) }

func start(cfg Config, files disk.FS) (*rungroup.Group, error) {
	cfg.Host = cmp.Or(cfg.Host, cfg.Name)
	n := &node{config: cfg, instance: rand.Uint64(), log: cmp.Or(cfg.Logger, hclog.NewNullLogger())}
	group := rungroup.New()
	key, err := rpc.LoadKey(cfg.KeyFile)
	if err == nil {
		err = n.open(group, key, files)
	}
	if err != nil {
		return nil, group.Abort(err)
	}
	listener, err := net.Listen("tcp", cfg.Listen)
	if err != nil {
		return nil, group.Abort(err)
	}
	n.config.Advertise = cmp.Or(cfg.Advertise, listener.Addr().String())
	server := key.NewServer(n.log)
	hdfspb.RegisterDataNodeServer(server, n)
	n.log.Info("listening", "address", listener.Addr(), "dir", cfg.Dir)
	group.Go(n.stayConnected)
	group.Go(n.scan)
	group.Serve(server, listener)
	return group, nil
}

// open takes the directory and the connections, which group releases.
func (n *node) open(group *rungroup.Group, key *rpc.Key, files disk.FS) (err error) {
	if n.settings, err = config.Check(n.config.Settings); err != nil {
		return err
	}
	if err := os.MkdirAll(n.config.Dir, 0o700); err != nil {
		return fmt.Errorf("make the datanode's directory: %w", err)
	}
	dir, err := os.Open(n.config.Dir)
	if err != nil {
		return err
	}
	group.Defer(dir.Close)
	if taken, err := flock.Await(dir); !taken {
		return cmp.Or(err, fmt.Errorf("%s is in use: another datanode runs on this directory", n.config.Dir))
	}
	if n.store, err = store.Open(files, n.config.Dir); err != nil {
		return err
	}
	conn, err := key.Dial(n.config.NameNode)
	if err != nil {
		return err
	}
	group.Defer(conn.Close)
	n.namenode, n.peers = hdfspb.NewNameNodeClient(conn), transfer.NewPeers(key, n.config.Host, n.settings)
	group.Defer(n.peers.Close)
	n.metrics = newMetrics(n.config.Metrics, n.usage)
	return nil
}

func (n *node) usage() *hdfspb.Usage {
	replicas, used := n.store.Usage()
	free, _ := diskspace.Free(n.config.Dir) // A disk that has failed has none.
	return &hdfspb.Usage{Replicas: replicas, UsedBytes: used, FreeBytes: free}
}
