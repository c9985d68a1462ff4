package dashboard

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/mrmini/mrmini/hdfsmini"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/clusterstate"
	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const (
	endedJobsShown = 100
	// dfsTimeout cuts short the client's wait for a NameNode that is down.
	dfsTimeout = 3 * time.Second
)

type overview struct {
	Now       int64        `json:"now"`
	Jobs      []jobSummary `json:"jobs"`      // those that run, then the rest; newest first
	OlderJobs int          `json:"olderJobs"` // how many are left out
	Trackers  []tracker    `json:"trackers"`
}

type tracker struct {
	Name    string `json:"name"`
	Host    string `json:"host"`
	State   string `json:"state"`
	Reason  string `json:"reason"`
	Maps    slots  `json:"maps"`
	Reduces slots  `json:"reduces"`
	Disks   []disk `json:"disks"`
}

type slots struct {
	Busy  int32 `json:"busy"`
	Total int32 `json:"total"`
}

type disk struct {
	Path    string `json:"path"`
	Free    int64  `json:"free"`
	Problem string `json:"problem"`
}

func (s *Server) overview(ctx context.Context, _ *http.Request) (*overview, error) {
	stream, err := s.jobTracker.ListJobs(ctx, &pb.ListJobsRequest{})
	if err != nil {
		return nil, err
	}
	view := &overview{Jobs: []jobSummary{}, Trackers: []tracker{}}
	var running, ended []jobSummary
	err = receive(stream, func(job *pb.JobStatus) {
		if job.State == pb.State_RUNNING {
			running = append(running, newJobSummary(job))
		} else if ended = append(ended, newJobSummary(job)); len(ended) > endedJobsShown {
			ended = ended[1:]
			view.OlderJobs++
		}
	})
	if err != nil {
		return nil, err
	}
	view.Jobs = append(append(view.Jobs, ended...), running...)
	slices.Reverse(view.Jobs)

	list, err := s.jobTracker.ListTrackers(ctx, &pb.ListTrackersRequest{})
	for _, t := range list.GetTrackers() {
		view.Trackers = append(view.Trackers, newTracker(t))
	}
	view.Now = time.Now().UnixMilli()
	return view, err
}

func newTracker(t *pb.TrackerStatus) tracker {
	view := tracker{
		Name: t.Name, Host: t.Host, State: t.State, Reason: printable.Line(t.Reason),
		Maps: slots{t.RunningMaps, t.MapSlots}, Reduces: slots{t.RunningReduces, t.ReduceSlots}, Disks: []disk{},
	}
	for _, dir := range t.Dirs {
		view.Disks = append(view.Disks, disk{printable.Line(dir.Path), dir.FreeBytes, printable.Line(dir.Problem)})
	}
	return view
}

// A hostsView is apart from the overview, which a silent NameNode must not delay.
type hostsView struct {
	Hosts []clusterstate.Host `json:"hosts"`
	Store *hdfsmini.Report    `json:"store"` // nil for a cluster without hdfsmini
	// NoStore says why the NameNode has given no report. There are then no hosts either.
	NoStore string `json:"noStore"`
}

func (s *Server) hosts(ctx context.Context, _ *http.Request) (_ *hostsView, err error) {
	view := &hostsView{}
	if s.dfs != nil {
		noAnswer := fmt.Errorf("the NameNode at %s does not answer", s.config.NameNode)
		ctx, cancel := context.WithTimeoutCause(ctx, dfsTimeout, noAnswer)
		defer cancel()
		if view.Store, err = s.dfs.Report(ctx); err != nil {
			return &hostsView{NoStore: printable.Line(rpc.Message(err))}, nil
		}
	}
	view.Hosts, err = clusterstate.Hosts(ctx, s.conns)
	return view, err
}
