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
	"math/rand/v2"
	"net"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/base/rungroup"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/shuffle"
	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/tasktracker/internal/health"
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
	runner   *runner.Runner
	config   Config
	settings config.Settings
	key      *rpc.Key

	// See heartbeat.go.
	incarnation    uint64
	streams        atomic.Int64  // that have been opened
	connected      atomic.Bool   // the current one has been answered
	registered     chan struct{} // closed at the first answer, by noteRegistered
	noteRegistered func()
}

// Start starts a tracker, and returns once it listens. It registers with the
// JobTracker in the background, however long that takes.
func Start(cfg Config) (*Server, error) {
	if err := cfg.check(); err != nil {
		return nil, err
	}
	cfg.Host = cmp.Or(cfg.Host, cfg.Name)
	cfg.Logger = cmp.Or(cfg.Logger, hclog.NewNullLogger())
	s := &Server{Group: rungroup.New(), config: cfg, incarnation: rand.Uint64(), registered: make(chan struct{})}
	s.noteRegistered = sync.OnceFunc(func() { close(s.registered) })
	if err := s.start(); err != nil {
		return nil, s.Abort(err)
	}
	return s, nil
}

func (s *Server) start() (err error) {
	cfg := &s.config
	if s.settings, err = config.Check(cfg.Settings); err != nil {
		return err
	}
	if s.key, err = rpc.LoadKey(cfg.KeyFile); err != nil {
		return err
	}
	if err := s.startRunner(); err != nil {
		return err
	}
	if err := s.Register(cfg.Metrics, prometheus.CollectorFunc(s.collect)); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", cfg.Listen)
	if err != nil {
		return err
	}
	address := listener.Addr().String()
	cfg.Advertise = cmp.Or(cfg.Advertise, address)

	service := s.key.NewServer(cfg.Logger)
	pb.RegisterShuffleServer(service, shuffle.NewServer(s.runner.Locate))
	pb.RegisterTaskTrackerServer(service, s.runner)
	s.Go(s.keepConnected)
	s.Go(func(ctx context.Context) error {
		health.Watch(ctx, s.settings, s.runner.SetUnhealthy)
		return nil
	})
	s.Serve(service, listener)
	cfg.Logger.Info("tracker started", "address", address, "map_slots", cfg.MapSlots, "reduce_slots", cfg.ReduceSlots)
	return nil
}

func (s *Server) startRunner() error {
	cfg := &s.config
	keyFile, err := filepath.Abs(cfg.KeyFile) // Workers run in other directories.
	if err != nil {
		return err
	}
	files, err := s.key.Dial(cfg.JobTracker)
	if err != nil {
		return err
	}
	s.Defer(files.Close)
	access := &pb.Access{KeyFile: []byte(keyFile), Jobtracker: cfg.JobTracker, Namenode: cfg.NameNode, Host: cfg.Host}
	s.runner, err = runner.New(runner.Config{
		Name:     cfg.Name,
		Worker:   cfg.Worker,
		Slots:    [2]int{cfg.MapSlots, cfg.ReduceSlots},
		Access:   access,
		Settings: s.settings,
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

// collect reads the tracker's state when it is scraped.
func (s *Server) collect(out chan<- prometheus.Metric) {
	s.runner.Collect(out, s.connected.Load(), s.streams.Load())
}

// WaitRegistered returns once the JobTracker has accepted the tracker.
func (s *Server) WaitRegistered(ctx context.Context) error {
	select {
	case <-s.registered:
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
