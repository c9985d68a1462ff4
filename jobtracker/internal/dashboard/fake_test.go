package dashboard

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const (
	token     = "open sesame"
	instance  = "this run"
	jobID     = "job_1_0001"
	submitted = 1_700_000_000_000
)

// A fakeJobTracker tells the story of one job, as a test writes it.
type fakeJobTracker struct {
	pb.UnimplementedJobTrackerServer

	mu       sync.Mutex
	job      *pb.JobStatus
	earlier  []*pb.JobStatus
	events   []*pb.Event
	attempts map[string]*pb.Attempt
	trackers []*pb.TrackerStatus
	log      []byte // of every attempt; nil when it cannot be read
	served   int    // attempts that it has sent
}

// startDashboard returns a fake with a running job, and its dashboard's URL.
func startDashboard(t *testing.T) (*fakeJobTracker, string) {
	t.Helper()
	fake := &fakeJobTracker{
		job:      &pb.JobStatus{Id: jobID, Name: "census", SubmittedMs: submitted, Maps: &pb.TaskCounts{Total: 4}},
		attempts: map[string]*pb.Attempt{},
	}
	cfg := newConfig(t)
	key, err := rpc.LoadKey(cfg.KeyFile)
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	service := key.NewServer(cfg.Logger)
	pb.RegisterJobTrackerServer(service, fake)
	var servers sync.WaitGroup
	servers.Go(func() { _ = service.Serve(listener) }) // a short test may stop it first
	t.Cleanup(func() {
		service.Stop()
		servers.Wait()
	})

	cfg.JobTracker = listener.Addr().String()
	dashboard, err := Listen(cfg)
	check(t, err)
	servers.Go(func() {
		if err := dashboard.Serve(t.Context()); err != nil {
			t.Error(err)
		}
	})
	return fake, "http://" + dashboard.Addr()
}

func newConfig(t *testing.T) Config {
	cfg := Config{Listen: "127.0.0.1:0", Token: token, KeyFile: filepath.Join(t.TempDir(), "key"), Logger: hclog.NewNullLogger()}
	cfg.Instance, cfg.Dashboards = instance, "127.0.0.1:1,127.0.0.1:2,127.0.0.1:3" // never dialled
	check(t, rpc.CreateKey(cfg.KeyFile))
	return cfg
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mapID(task, number int) string { return fmt.Sprintf("attempt_1_0001_m_%06d_%d", task, number) }

func reduceID(task, number int) string { return fmt.Sprintf("attempt_1_0001_r_%06d_%d", task, number) }

// ran returns an attempt. Its times count from the job's submission.
func ran(id, tracker string, state pb.State, fromMs, toMs int64) *pb.Attempt {
	a := &pb.Attempt{Id: id, Tracker: tracker, State: state, StartedMs: submitted + fromMs}
	if state != pb.State_RUNNING {
		a.EndedMs, a.Result = submitted+toMs, &pb.Result{State: state, Counters: &pb.Counters{}}
	}
	return a
}

// change makes the changes that edit does appear all at once.
func (f *fakeJobTracker) change(edit func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	edit()
}

// put adds or replaces an attempt, within change.
func (f *fakeJobTracker) put(a *pb.Attempt) {
	f.attempts[a.Id] = a
	f.events = append(f.events, &pb.Event{Sequence: int64(len(f.events)), Kind: "attempt-started", Attempt: a.Id})
}

// tell adds a notice, within change.
func (f *fakeJobTracker) tell(atMs int64, kind, tracker, text string) {
	f.events = append(f.events, &pb.Event{Sequence: int64(len(f.events)), TimeMs: submitted + atMs, Kind: kind, Tracker: tracker, Text: text, Notice: true})
}

func (f *fakeJobTracker) GetJob(_ context.Context, request *pb.JobRequest) (job *pb.JobStatus, err error) {
	if request.Job != jobID {
		return nil, status.Errorf(codes.NotFound, "%s is not in the history", request.Job)
	}
	f.change(func() { job = proto.CloneOf(f.job) })
	return job, nil
}

func (f *fakeJobTracker) ListJobs(_ *pb.ListJobsRequest, stream pb.JobTracker_ListJobsServer) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, job := range append(slices.Clone(f.earlier), f.job) {
		if err := stream.Send(job); err != nil {
			return err
		}
	}
	return nil
}

func (f *fakeJobTracker) WatchJob(request *pb.WatchRequest, stream pb.JobTracker_WatchJobServer) error {
	job, err := f.GetJob(stream.Context(), &pb.JobRequest{Job: request.Job})
	if err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for events := range slices.Chunk(f.events[request.FromEvent:], 1000) {
		if err := stream.Send(&pb.JobUpdate{Events: events}); err != nil {
			return err
		}
	}
	return stream.Send(&pb.JobUpdate{Status: job})
}

func (f *fakeJobTracker) ListAttempts(_ *pb.JobRequest, stream pb.JobTracker_ListAttemptsServer) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	page := &pb.AttemptPage{}
	for _, a := range f.attempts {
		page.Attempts = append(page.Attempts, a)
	}
	f.served += len(page.Attempts)
	return stream.Send(page)
}

func (f *fakeJobTracker) GetAttempt(_ context.Context, request *pb.AttemptRequest) (*pb.AttemptDetail, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.attempts[request.Attempt] == nil {
		return nil, status.Errorf(codes.NotFound, "%s is not in the history", request.Attempt)
	}
	f.served++
	return &pb.AttemptDetail{Attempt: f.attempts[request.Attempt]}, nil
}

func (f *fakeJobTracker) ReadLog(_ *pb.AttemptRequest, stream pb.JobTracker_ReadLogServer) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.log == nil {
		return status.Error(codes.FailedPrecondition, "its tracker does not answer")
	}
	for data := range slices.Chunk(f.log, 100_000) {
		if err := stream.Send(&pb.Chunk{Data: data}); err != nil {
			return err
		}
	}
	return nil
}

func (f *fakeJobTracker) ListTrackers(context.Context, *pb.ListTrackersRequest) (list *pb.TrackerList, err error) {
	f.change(func() { list = &pb.TrackerList{Trackers: f.trackers} })
	return list, nil
}
