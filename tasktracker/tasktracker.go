// Package tasktracker is the agent on each node. It runs attempts in worker
// processes as the JobTracker orders, keeps their map output and logs in its
// local directories, and serves both.
//
// A tracker makes no scheduling decisions. It goes on with its attempts while
// the JobTracker is away, and tells it all that it holds when they meet again.
package tasktracker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/mrmini/mrmini/internal/base/buildinfo"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/base/rungroup"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/shuffle"
	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/tasktracker/internal/health"
	"github.com/mrmini/mrmini/tasktracker/internal/heartbeat"
	"github.com/mrmini/mrmini/tasktracker/internal/runner"
)

// Config describes a tracker. Addresses have the form host:port.
type Config struct {
	Name       string // unique in the cluster
	Host       string // the label that it shares with a DataNode on its machine; Name by default
	KeyFile    string
	Listen     string
	Advertise  string // where peers reach it; the bound address by default
	JobTracker string
	NameNode   string // empty when the cluster has no hdfsmini

	MapSlots, ReduceSlots int
	// Worker is the command that runs the job named by one more argument: a
	// built-in job, or "script".
	Worker []string
	// Settings must name the local directories, in mapred.local.dir.
	Settings map[string]string

	Logger  hclog.Logger          // nil for none
	Metrics prometheus.Registerer // nil for none
}

func (c Config) check() error {
	switch {
	case c.Name == "" || printable.Line(c.Name+c.Host) != c.Name+c.Host:
		return fmt.Errorf("a tracker needs a printable name and host label, not %q and %q", c.Name, c.Host)
	case c.JobTracker == "":
		return errors.New("a tracker needs the JobTracker's address")
	case min(c.MapSlots, c.ReduceSlots) < 0 || max(c.MapSlots, c.ReduceSlots) > config.MaxTasks:
		return fmt.Errorf("a tracker cannot have %d map slots and %d reduce slots", c.MapSlots, c.ReduceSlots)
	case len(c.Worker) == 0:
		return errors.New("a tracker needs the command that starts a worker")
	}
	return nil
}

// A Server is a running tracker. When its group stops, the running attempts are killed.
// Finished map output stays on disk, and the next tracker with these directories offers it again.
type Server struct {
	*rungroup.Group
	runner *runner.Runner
	link   *heartbeat.Link
	slots  [2]int // by id.Kind
}

// Start starts a tracker, and returns once it listens. It registers with the
// JobTracker in the background, however long that takes.
func Start(cfg Config) (*Server, error) {
	if err := cfg.check(); err != nil {
		return nil, err
	}
	cfg.Host = cmp.Or(cfg.Host, cfg.Name)
	cfg.Logger = cmp.Or(cfg.Logger, hclog.NewNullLogger())
	s := &Server{Group: rungroup.New(), slots: [2]int{cfg.MapSlots, cfg.ReduceSlots}}
	if err := s.start(cfg); err != nil {
		return nil, s.Abort(err)
	}
	return s, nil
}

func (s *Server) start(cfg Config) error {
	settings, err := config.Check(cfg.Settings)
	if err != nil {
		return err
	}
	key, err := rpc.LoadKey(cfg.KeyFile)
	if err != nil {
		return err
	}
	if err := s.startRunner(cfg, settings, key); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", cfg.Listen)
	if err != nil {
		return err
	}
	address := listener.Addr().String()
	s.link = heartbeat.NewLink(heartbeat.Config{
		Key:        key,
		JobTracker: cfg.JobTracker,
		Identity: &pb.Registration{
			Name: cfg.Name, Host: cfg.Host, Address: cmp.Or(cfg.Advertise, address),
			MapSlots: int32(cfg.MapSlots), ReduceSlots: int32(cfg.ReduceSlots), Version: buildinfo.Version(),
		},
		Interval: config.HeartbeatInterval.Get(settings),
		Expiry:   config.TrackerExpiry.Get(settings),
		Tracker:  s.runner,
		Log:      cfg.Logger,
	})
	if err := s.Register(cfg.Metrics, prometheus.CollectorFunc(s.collect)); err != nil {
		return errors.Join(err, listener.Close())
	}

	service := key.NewServer(cfg.Logger)
	pb.RegisterShuffleServer(service, shuffle.NewServer(s.runner.Locate))
	pb.RegisterTaskTrackerServer(service, s.runner)
	s.Go(func(ctx context.Context) error {
		s.link.Run(ctx)
		return nil
	})
	s.Go(func(ctx context.Context) error {
		health.Watch(ctx, settings, s.runner.SetUnhealthy)
		return nil
	})
	s.Serve(service, listener)
	cfg.Logger.Info("tracker started", "address", address, "map_slots", cfg.MapSlots, "reduce_slots", cfg.ReduceSlots)
	return nil
}

func (s *Server) startRunner(cfg Config, settings config.Settings, key *rpc.Key) error {
	keyFile, err := filepath.Abs(cfg.KeyFile) // Workers run in other directories.
	if err != nil {
		return err
	}
	files, err := key.Dial(cfg.JobTracker)
	if err != nil {
		return err
	}
	s.Defer(files.Close)
	access := &pb.Access{KeyFile: []byte(keyFile), Jobtracker: cfg.JobTracker, Namenode: cfg.NameNode, Host: cfg.Host}
	s.runner, err = runner.New(runner.Config{
		Name:     cfg.Name,
		Worker:   cfg.Worker,
		MapSlots: cfg.MapSlots,
		Access:   access,
		Settings: settings,
		Files:    pb.NewJobTrackerClient(files),
		Log:      cfg.Logger,
	})
	if err != nil {
		return err
	}
	// This runs once the heartbeats have ended, so the JobTracker counts the
	// attempts that it kills as lost with their tracker, not as failed.
	s.Defer(s.runner.Close)
	return nil
}

// WaitRegistered returns once the JobTracker has accepted the tracker.
func (s *Server) WaitRegistered(ctx context.Context) error {
	select {
	case <-s.link.Registered():
		return nil
	case <-s.Done():
		return cmp.Or(s.Stop(), errors.New("the tracker has stopped"))
	case <-ctx.Done():
		return ctx.Err()
	}
}

// WaitIdle returns once the tracker holds no attempt, and no job's files but
// logs and cached copies of what was shipped.
func (s *Server) WaitIdle(ctx context.Context) error { return s.runner.WaitIdle(ctx) }
