// Package namenode is the master of hdfsmini: it keeps the names of files, and
// has the datanodes keep enough good replicas of their blocks.
package namenode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/mrmini/mrmini/hdfsmini/namenode/internal/blockmap"
	"github.com/mrmini/mrmini/hdfsmini/namenode/internal/namespace"
	"github.com/mrmini/mrmini/internal/base/durable"
	"github.com/mrmini/mrmini/internal/base/rungroup"
	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/replicate"
	"github.com/mrmini/mrmini/internal/rpc"
	"github.com/mrmini/mrmini/proto/adminpb"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

// Config describes a NameNode.
type Config struct {
	Dir      string // holds the namespace; made if missing
	KeyFile  string // the cluster's key
	Listen   string // host:port
	Masters  string // the addresses of all three NameNodes, as "A,B,C"; with fewer it is alone
	Settings map[string]string
	Logger   hclog.Logger          // nil for none
	Metrics  prometheus.Registerer // nil for none
}

// Start returns once the NameNode is listening. One that is alone has loaded the
// namespace by then. One of several does so whenever it becomes the leader.
func Start(cfg Config) (*rungroup.Group, error) {
	cfg.Logger = cmp.Or(cfg.Logger, hclog.NewNullLogger())
	settings, err := config.Check(cfg.Settings)
	if err != nil {
		return nil, err
	}
	key, err := rpc.LoadKey(cfg.KeyFile)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(cfg.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the NameNode's directory: %w", err)
	}
	if err := durable.SyncDir(filepath.Dir(filepath.Clean(cfg.Dir))); err != nil {
		return nil, err
	}
	return replicate.Start(replicate.Config{
		Path: filepath.Join(cfg.Dir, "namespace.db"), Format: namespace.Format(),
		Listen: cfg.Listen, Masters: cfg.Masters, Key: key, Log: cfg.Logger, Metrics: cfg.Metrics,
		Serve: func(group *rungroup.Group, term replicate.Term) error {
			s := &service{key: key, settings: settings, log: cfg.Logger, group: group}
			return s.start(term, cfg.Metrics)
		},
	})
}

// start loads the namespace, and serves it for a term.
func (s *service) start(term replicate.Term, metrics prometheus.Registerer) (err error) {
	s.names, err = namespace.New(term.File)
	if err != nil {
		return err
	}
	if err := s.names.View(s.load); err != nil {
		return err
	}
	if err := s.group.Register(metrics, prometheus.CollectorFunc(s.collect)); err != nil {
		return err
	}
	server := s.key.NewServer(s.log, term.ServerOptions...)
	hdfspb.RegisterNameNodeServer(server, s)
	adminpb.RegisterBackupServer(server, s)
	adminpb.RegisterNodesServer(server, s)
	adminpb.RegisterOrphansServer(server, s)
	s.log.Info("listening", "address", term.Listener.Addr(), "cluster", s.names.Cluster())
	s.group.Go(s.keepTime)
	s.group.Serve(server, term.Listener)
	return nil
}

func (s *service) load(tx namespace.Tx) error {
	s.blocks = blockmap.New(blockmap.Config{
		Heartbeat:     config.HeartbeatInterval.Get(s.settings),
		Expiry:        config.DatanodeExpiry.Get(s.settings),
		Lease:         config.UploadLease.Get(s.settings),
		SafeModeLimit: config.SafeModeLimit.Get(s.settings),
		CopyStreams:   config.CopyStreams.Get(s.settings),
		Log:           s.log,
	})
	draining, err := tx.Draining()
	err = errors.Join(err,
		tx.Files("/", func(_ string, file *hdfspb.Entry) { s.blocks.AddFile(file, nil) }),
		tx.LatestFileIDs(s.blocks.AddIssued),
		tx.Uploads(s.blocks.AddUpload),
		tx.Members(s.blocks.AddMember),
	)
	for _, host := range draining {
		s.blocks.SetDraining(host, true)
	}
	s.blocks.Tick(0)
	return err
}

// keepTime counts ticks instead of reading the clock, so that time in which the
// NameNode was paused is held against no datanode or writer.
func (s *service) keepTime(ctx context.Context) error {
	period := min(config.HeartbeatInterval.Get(s.settings), 500*time.Millisecond) / 2
	sleep.Every(ctx, period, func(context.Context) {
		s.mu.Lock()
		s.blocks.Tick(period)
		expired := s.blocks.Expired()
		s.mu.Unlock()
		for _, id := range expired {
			if s.abandon(id) == nil {
				s.log.Info("reclaimed the upload of a silent writer", "file", hclog.Fmt("%016x", id))
			}
		}
	})
	return nil
}
