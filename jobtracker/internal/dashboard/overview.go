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
	Now       int64    `json:"now"`
	Jobs      []object `json:"jobs"`      // those that run, then the rest; newest first
	OlderJobs int      `json:"olderJobs"` // how many are left out
	Trackers  []object `json:"trackers"`
}

func (s *Server) overview(ctx context.Context, _ *http.Request) (*overview, error) {
	stream, err := s.jobTracker.ListJobs(ctx, &pb.ListJobsRequest{})
	if err != nil {
		return nil, err
	}
	view := &overview{Jobs: []object{}, Trackers: []object{}}
	var running, ended []object
	err = receive(stream, func(job *pb.JobStatus) {
		if job.State == pb.State_RUNNING {
			running = append(running, jobObject(job, false))
		} else if ended = append(ended, jobObject(job, false)); len(ended) > endedJobsShown {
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
		view.Trackers = append(view.Trackers, objectOf(t))
	}
	view.Now = time.Now().UnixMilli()
	return view, err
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
