// Package jobtracker is the master of a cluster. It plans jobs, schedules their
// attempts onto TaskTrackers, publishes their output, and keeps a journal from
// which it recovers after a restart.
//
// Every decision is made by internal/scheduler. This package is the shell
// around it: the loop that feeds it, and the gRPC service.
package jobtracker

import (
	"cmp"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc"

	"github.com/mrmini/mrmini/internal/base/boltfile"
	"github.com/mrmini/mrmini/internal/base/rungroup"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/replicate"
	"github.com/mrmini/mrmini/internal/rpc"
	"github.com/mrmini/mrmini/jobtracker/internal/dashboard"
	"github.com/mrmini/mrmini/jobtracker/internal/filestore"
	"github.com/mrmini/mrmini/jobtracker/internal/journal"
	"github.com/mrmini/mrmini/jobtracker/internal/scheduler"
	"github.com/mrmini/mrmini/proto/adminpb"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// Config says how to run a JobTracker.
type Config struct {
	// Dir holds the journal and the files shipped with jobs. It is created if
	// need be, and serves one JobTracker at a time.
	Dir     string
	KeyFile string
	// Listen is the host:port of the gRPC service.
	Listen string
	// Masters has the addresses of all three JobTrackers, as "A,B,C". With fewer it is alone.
	Masters string
	// NameNode is the address of hdfsmini, or empty if there is none.
	NameNode string
	// DashboardListen is the host:port of the dashboard, or empty for none.
	// DashboardToken is what its visitors must present, and cannot be empty.
	DashboardListen, DashboardToken string
	// Dashboards has where visitors reach the dashboard of each of Masters, in the same
	// order. With fewer addresses, a page cannot move from one to another.
	Dashboards string
	// Settings are the JobTracker's own, and its jobs' defaults.
	Settings map[string]string
	// Logger and Metrics may be nil.
	Logger  hclog.Logger
	Metrics prometheus.Registerer
}

// Start returns once the JobTracker listens. One that is alone has recovered from
// the journal by then. One of several does so whenever it becomes the leader.
// Jobs that run when the group stops carry on at the next start.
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
	// A standby would otherwise find out only when it is needed.
	if _, err := readHosts(settings); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(cfg.Dir, 0o700); err != nil {
		return nil, err
	}
	// A standby's dashboard is the leader's client, like any other.
	serveDashboard := func(group *rungroup.Group, address, instance string) error {
		if cfg.DashboardListen == "" {
			return nil
		}
		pages, err := dashboard.Listen(dashboard.Config{
			Listen: cfg.DashboardListen, Token: cfg.DashboardToken,
			Dashboards: cfg.Dashboards, Instance: instance, JobTracker: address, NameNode: cfg.NameNode,
			KeyFile: cfg.KeyFile, Settings: settings, Logger: cfg.Logger.Named("dashboard"),
		})
		if err != nil {
			return err
		}
		cfg.Logger.Info("serving the dashboard", "address", pages.Addr())
		group.Go(pages.Serve)
		return nil
	}
	return replicate.Start(replicate.Config{
		Path: filepath.Join(cfg.Dir, "journal.db"), Format: journal.Format(time.Now()),
		Listen: cfg.Listen, Masters: cfg.Masters, Key: key, Log: cfg.Logger, Metrics: cfg.Metrics,
		Listening: serveDashboard,
		Found:     func(file *boltfile.File) error { return filestore.MoveInto(file, cfg.filesDir()) },
		Serve: func(group *rungroup.Group, term replicate.Term) error {
			s, err := newService(cfg, settings, key, term)
			if err != nil {
				return err
			}
			return s.start(cfg, group, term)
		},
	})
}

func (c Config) filesDir() string { return filepath.Join(c.Dir, "files") }

// grpcServer is the gRPC server, with the order in which it must stop.
type grpcServer struct {
	*grpc.Server
	service *service
}

// Stop lets the loop end first, so that the streams that it breaks make no
// tracker suspect.
func (s grpcServer) Stop() {
	<-s.service.loop.stopped
	s.Server.Stop()
	s.service.streams.Wait()
}

// shared is what the loop and the handlers both use, each at any time.
type shared struct {
	settings config.Settings
	journal  *journal.Journal
	files    *storage.Store
	log      hclog.Logger
}

// service implements the gRPC service, in a file for each group of methods.
type service struct {
	pb.UnimplementedJobTrackerServer

	shared
	loop    *loop
	key     *rpc.Key
	shipped *filestore.Store
	streams sync.WaitGroup // the goroutines of heartbeat streams

	stepAside func(error) // stops this JobTracker; nil unless another may take over
}

// newService recovers from the journal in the term's file.
func newService(cfg Config, settings config.Settings, key *rpc.Key, term replicate.Term) (*service, error) {
	history, journalErr := journal.New(term.File, time.Now())
	shipped, shippedErr := filestore.Open(cfg.filesDir(), term.File, term.Replicated)
	hosts, hostsErr := readHosts(settings)
	if err := cmp.Or(journalErr, shippedErr, hostsErr); err != nil {
		return nil, err
	}
	files := storage.New(&pb.Access{KeyFile: []byte(cfg.KeyFile), Namenode: cfg.NameNode}, settings)
	l := &loop{
		calls: make(chan call, turnLimit), stopped: make(chan struct{}), jobEnded: make(chan struct{}, 1),
		shared: shared{settings, history, files, cfg.Logger}, fence: term.Confirm, elected: term.Replicated,
		hosts: hosts, outboxes: map[scheduler.Stream]*outbox{}, watchers: map[id.Job]*jobWatchers{},
	}
	l.metrics = newMetrics(l)
	return &service{shared: l.shared, loop: l, key: key, shipped: shipped, stepAside: term.Fail}, l.load("")
}

// start serves for a term.
func (s *service) start(cfg Config, group *rungroup.Group, term replicate.Term) error {
	group.Defer(s.files.Close)
	if err := group.Register(cfg.Metrics, s.loop.metrics); err != nil {
		return err
	}
	server := s.key.NewServer(s.log, term.ServerOptions...)
	pb.RegisterJobTrackerServer(server, s)
	pb.RegisterLenderServer(server, lender{loop: s.loop})
	adminpb.RegisterBackupServer(server, backupService{master: s})
	adminpb.RegisterNodesServer(server, nodeService{loop: s.loop})
	group.Go(s.loop.run)
	group.Go(s.expireHistory)
	group.Serve(grpcServer{server, s}, term.Listener)
	s.log.Info("listening", "address", term.Listener.Addr().String())
	return nil
}
