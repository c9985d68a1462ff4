package shuffle

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// patience only ends a test that has failed already.
const patience = time.Minute

// A rig is a reducer of partition 1 of 2, a fake JobTracker, and real servers.
type rig struct {
	t          *testing.T
	key        *rpc.Key
	config     FetchConfig
	jobTracker *fakeJobTracker
	own        *tracker
	attempts   int

	state  atomic.Pointer[pb.Progress]
	cancel context.CancelFunc
	done   chan struct{}
	input  *Input
	err    error
}

func newRig(t *testing.T, maps int) *rig {
	t.Parallel()
	keyFile := filepath.Join(t.TempDir(), "key")
	must(t, rpc.CreateKey(keyFile))
	key, err := rpc.LoadKey(keyFile)
	must(t, err)
	r := &rig{t: t, key: key, jobTracker: &fakeJobTracker{changed: make(chan struct{})}, done: make(chan struct{})}
	r.own = r.newTracker("own")
	address := r.serve(func(s *grpc.Server) { pb.RegisterJobTrackerServer(s, r.jobTracker) })
	r.config = FetchConfig{
		Access:      &pb.Access{KeyFile: []byte(keyFile), Jobtracker: address},
		Job:         &pb.Job{Id: "job", Maps: int32(maps)},
		Partition:   1,
		Tracker:     r.own.name,
		OutputDirs:  []string{t.TempDir(), r.own.dir},
		Memory:      1 << 20,
		ScratchDirs: []string{t.TempDir(), t.TempDir()},
		Stall:       time.Hour,
		Report:      func(s *pb.Progress) { r.state.Store(s) },
	}
	return r
}

func (r *rig) serve(register func(*grpc.Server)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(r.t, err)
	server := r.key.NewServer(hclog.NewNullLogger())
	register(server)
	go func() { _ = server.Serve(listener) }()
	r.t.Cleanup(server.Stop)
	return listener.Addr().String()
}

func (r *rig) start() {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	r.cancel = cancel
	go func() {
		defer close(r.done)
		r.input, r.err = Fetch(ctx, r.config)
	}()
	r.t.Cleanup(func() {
		cancel()
		if <-r.done; r.err == nil {
			must(r.t, r.input.Close())
			wantEmpty(r.t, r.config.ScratchDirs...)
		}
	})
}

func (r *rig) await(what string, condition func(*pb.Progress) bool) *pb.Progress {
	r.t.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if state := r.state.Load(); state != nil && condition(state) {
			return state
		}
	}
	r.t.Fatalf("no report of %s; the last is %+v", what, r.state.Load())
	return nil
}

func (r *rig) awaitHeld(maps int) *pb.Progress {
	r.t.Helper()
	return r.await(fmt.Sprint(maps, " maps held"), func(s *pb.Progress) bool { return s.Fraction == float32(maps)/float32(r.config.Job.Maps) })
}

// awaitProblems waits until just these outputs are reported, and all with kind.
func (r *rig) awaitProblems(kind pb.FetchProblem_Kind, outputs ...*output) *pb.Progress {
	r.t.Helper()
	return r.await(fmt.Sprint(len(outputs), " ", kind), func(s *pb.Progress) bool {
		return slices.EqualFunc(s.FetchProblems, outputs, func(p *pb.FetchProblem, o *output) bool { return p.Kind == kind && p.MapAttempt == o.Attempt })
	})
}

// wantInput waits for the fetch to end with the records of outputs, which are
// in map order.
func (r *rig) wantInput(outputs ...*output) {
	r.t.Helper()
	<-r.done
	must(r.t, r.err)
	var want []record
	var digest uint64
	for i, o := range outputs {
		want = append(want, o.records...)
		digest += pb.VersionTerm(i, o.Version)
	}
	for range 2 {
		records := r.input.Records()
		wantRecords(r.t, records, stablySorted(want))
	}
	if got := r.input.Counters.Get(pb.StandardCounter_REDUCE_INPUT_RECORDS); got != int64(len(want)) || r.input.Digest != digest {
		r.t.Errorf("got %d records and digest %x, want %d and %x", got, r.input.Digest, len(want), digest)
	}
	if state := r.state.Load(); state.Waiting || state.Fraction != 1 || len(state.FetchProblems) > 0 {
		r.t.Errorf("the last report is %+v", state)
	}
}

type fakeJobTracker struct {
	pb.UnimplementedJobTrackerServer
	mu      sync.Mutex
	current []*pb.MapOutput // what a new stream is told, in order
	changed chan struct{}
	breaks  int
	ended   bool
}

func (j *fakeJobTracker) change(f func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	f()
	close(j.changed)
	j.changed = make(chan struct{})
}

func (r *rig) announce(outputs ...*output) {
	r.jobTracker.change(func() {
		for _, o := range outputs {
			r.jobTracker.current = append(r.jobTracker.current, proto.CloneOf(o.MapOutput))
		}
	})
}

func (j *fakeJobTracker) WatchMapOutputs(_ *pb.JobRequest, stream pb.JobTracker_WatchMapOutputsServer) error {
	j.mu.Lock()
	breaks := j.breaks
	j.mu.Unlock()
	for sent := 0; ; {
		j.mu.Lock()
		news, changed, broken, ended := j.current[sent:], j.changed, j.breaks != breaks, j.ended
		j.mu.Unlock()
		switch {
		case ended:
			return status.Error(codes.NotFound, "the job has ended")
		case broken:
			return status.Error(codes.Unavailable, "the JobTracker is stopping")
		}
		if err := stream.Send(&pb.MapOutputs{Outputs: news}); err != nil {
			return err
		}
		sent += len(news)
		select {
		case <-changed:
		case <-stream.Context().Done():
			return nil
		}
	}
}

// A tracker serves the files in its directory, and can be made to hang or fail.
type tracker struct {
	pb.ShuffleServer
	name, address, dir string
	hangs, fails       atomic.Bool
	requests, hanging  atomic.Int32
}

func (r *rig) newTracker(name string) *tracker {
	tr := &tracker{name: name, dir: r.t.TempDir()}
	tr.ShuffleServer = NewServer(func(attempt string) (string, bool) {
		path := filepath.Join(tr.dir, attempt)
		_, err := os.Stat(path)
		return path, err == nil
	})
	tr.address = r.serve(func(s *grpc.Server) { pb.RegisterShuffleServer(s, tr) })
	return tr
}

func (tr *tracker) Fetch(request *pb.FetchRequest, stream pb.Shuffle_FetchServer) error {
	tr.requests.Add(1)
	if tr.hangs.Load() {
		tr.hanging.Add(1)
		defer tr.hanging.Add(-1)
		<-stream.Context().Done()
		return nil
	}
	if tr.fails.Load() {
		return tr.ShuffleServer.Fetch(request, &breakingStream{Shuffle_FetchServer: stream})
	}
	return tr.ShuffleServer.Fetch(request, stream)
}

// A breakingStream fails after its first message.
type breakingStream struct {
	pb.Shuffle_FetchServer
	sent bool
}

func (s *breakingStream) Send(response *pb.FetchResponse) error {
	if s.sent {
		return status.Error(codes.Unavailable, "the stream broke")
	}
	s.sent = true
	return s.Shuffle_FetchServer.Send(response)
}

type output struct {
	*pb.MapOutput
	path    string
	records []record // of partition 1
}

// runMap writes an output with n records for the reducer, which start at the
// file's first byte. The same arguments give the same version on any tracker.
func (r *rig) runMap(tr *tracker, index, n int, variant string) *output {
	r.attempts++
	attempt := fmt.Sprintf("attempt_%d_%d", index, r.attempts)
	o := &output{path: filepath.Join(tr.dir, attempt)}
	for i := range n {
		o.records = append(o.records, record{1, fmt.Sprint(i % 7), fmt.Sprintf("%-100s", fmt.Sprint(variant, index, i))})
	}
	s := filledSorter(r.t, SorterConfig{Partitions: 2, Memory: 16 << 20}, o.records)
	defer s.Close()
	summary, err := s.Finish(o.path)
	must(r.t, err)
	o.MapOutput = &pb.MapOutput{Map: int32(index), Version: summary.Digest, Attempt: attempt, Tracker: tr.name, Address: tr.address}
	return o
}
