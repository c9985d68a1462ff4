// Package datanode stores the blocks of hdfsmini on one disk, serves them,
// scans them for rot, and copies or deletes them as the NameNode orders.
package datanode

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc"

	"github.com/mrmini/mrmini/hdfsmini/datanode/internal/disk"
	"github.com/mrmini/mrmini/hdfsmini/datanode/internal/store"
	"github.com/mrmini/mrmini/hdfsmini/internal/transfer"
	"github.com/mrmini/mrmini/internal/base/diskspace"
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

// A Server is a running datanode.
type Server struct {
	addr  string
	group *rungroup.Group
}

// node is what the parts of a datanode share.
type node struct {
	hdfspb.UnimplementedDataNodeServer
	config   Config
	settings config.Settings
	instance uint64
	log      hclog.Logger
	metrics  *metrics
	store    *store.Store
	namenode hdfspb.NameNodeClient
	peers    *transfer.Peers
}

// Start returns once the datanode is listening. It then joins the NameNode, and
// keeps doing so. It stops by itself if its blocks are not that NameNode's.
func Start(cfg Config) (*Server, error) { return start(cfg, disk.OS) }

// Addr returns the address on which the datanode listens.
func (s *Server) Addr() string { return s.addr }

// Stop stops the datanode, and returns the error that had stopped it, if any.
func (s *Server) Stop() error { return s.group.Stop() }

// Done is closed once the datanode has stopped.
func (s *Server) Done() <-chan struct{} { return s.group.Done() }

func start(cfg Config, files disk.FS) (_ *Server, err error) {
	n := &node{config: cfg, instance: rand.Uint64(), log: cmp.Or(cfg.Logger, hclog.NewNullLogger())}
	if n.settings, err = config.Check(cfg.Settings); err != nil {
		return nil, err
	}
	key, err := rpc.LoadKey(cfg.KeyFile)
	if err != nil {
		return nil, err
	}
	lock, err := n.openStore(files)
	if err != nil {
		return nil, err
	}
	group := rungroup.New()
	group.Defer(lock.Close)
	conn, listener, err := n.connect(key)
	if err != nil {
		return nil, group.Abort(err)
	}
	group.Defer(n.peers.Close)
	group.Defer(conn.Close)
	server := key.NewServer(n.log)
	hdfspb.RegisterDataNodeServer(server, n)
	n.log.Info("listening", "address", listener.Addr(), "dir", cfg.Dir)
	group.Go(n.attend)
	group.Go(n.scan)
	group.Serve(server, listener)
	return &Server{listener.Addr().String(), group}, nil
}

func (n *node) openStore(files disk.FS) (lock io.Closer, err error) {
	if err := os.MkdirAll(n.config.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the datanode's directory: %w", err)
	}
	if lock, err = disk.Lock(n.config.Dir); err != nil {
		return nil, err
	}
	if n.store, err = store.Open(files, n.config.Dir); err == nil {
		n.metrics, err = newMetrics(n.config.Metrics, n.usage)
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

func (n *node) connect(key *rpc.Key) (*grpc.ClientConn, net.Listener, error) {
	conn, err := key.Dial(n.config.NameNode)
	if err != nil {
		return nil, nil, err
	}
	listener, err := net.Listen("tcp", n.config.Listen)
	if err != nil {
		return nil, nil, errors.Join(err, conn.Close())
	}
	n.config.Host = cmp.Or(n.config.Host, n.config.Name)
	n.config.Advertise = cmp.Or(n.config.Advertise, listener.Addr().String())
	n.namenode, n.peers = hdfspb.NewNameNodeClient(conn), transfer.NewPeers(key, n.config.Host, n.settings)
	return conn, listener, nil
}

func (n *node) usage() *hdfspb.Usage {
	replicas, used := n.store.Usage()
	free, _ := diskspace.Free(n.config.Dir) // A disk that has failed has none.
	return &hdfspb.Usage{Replicas: replicas, UsedBytes: used, FreeBytes: free}
}
