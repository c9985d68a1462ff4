package tasktracker_test

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/tasktracker"
)

const (
	patience = 2 * time.Minute // Only a failing test waits this long.
	jobID    = "job_1_0001"
	forever  = "exec sleep 600"
)

// A bench is a tracker with two local directories, and a JobTracker that does
// what the test says. Heartbeats have an interval of an hour, so any that a
// test sees was sent for a change.
type bench struct {
	pb.UnimplementedJobTrackerServer
	t       testing.TB
	root    string
	dirs    []string
	key     *rpc.Key
	config  tasktracker.Config
	tracker *tasktracker.Server
	streams chan *stream
	files   sync.Map // content by SHA-256
}

func newBench(t testing.TB, settings ...string) *bench {
	t.Helper()
	root := t.TempDir()
	b := &bench{t: t, root: root, dirs: []string{root + "/a", root + "/b"}, streams: make(chan *stream)}
	keyFile := root + "/key"
	check(t, rpc.CreateKey(keyFile))
	var err error
	b.key, err = rpc.LoadKey(keyFile)
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	server := b.key.NewServer(hclog.NewNullLogger())
	pb.RegisterJobTrackerServer(server, b)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)

	checked, err := config.Parse(append([]string{
		"mapred.local.dir=" + strings.Join(b.dirs, ","), "mapred.local.dir.minspacestart=0", "mrmini.heartbeat.interval=1h",
	}, settings...))
	check(t, err)
	b.config = tasktracker.Config{
		Name: "tracker-1", KeyFile: keyFile, Listen: "127.0.0.1:0", JobTracker: listener.Addr().String(),
		MapSlots: 4, ReduceSlots: 2, Worker: []string{"/proc/self/exe"}, Settings: checked,
	}
	return b
}

// start starts the tracker, and returns its first stream.
func (b *bench) start() *stream {
	b.t.Helper()
	tracker, err := tasktracker.Start(b.config)
	check(b.t, err)
	b.tracker = tracker
	b.t.Cleanup(func() { check(b.t, tracker.Stop()) })
	return b.accept()
}

func (b *bench) restart() *stream {
	b.t.Helper()
	check(b.t, b.tracker.Stop())
	return b.start()
}

// accept returns the next stream, with its first heartbeat read.
func (b *bench) accept() *stream {
	b.t.Helper()
	s := receive(b.t, b.streams, "a stream")
	s.next()
	s.registration = s.latest.Registration
	return s
}

func (b *bench) Connect(server pb.JobTracker_ConnectServer) error {
	s := &stream{t: b.t, server: server, heartbeats: make(chan *pb.Heartbeat, 10_000), end: make(chan error), reports: map[string]*pb.AttemptReport{}}
	go func() {
		defer close(s.heartbeats)
		for heartbeat, err := server.Recv(); err == nil; heartbeat, err = server.Recv() {
			s.heartbeats <- heartbeat
		}
	}()
	for streams := b.streams; ; streams = nil {
		select {
		case streams <- s:
		case err := <-s.end:
			return err
		case <-server.Context().Done():
			return nil
		}
	}
}

// ship stores a file. A download of nil content never ends.
func (b *bench) ship(name string, packing pb.ShippedFile_Packing, content []byte) *pb.ShippedFile {
	sha := fmt.Sprintf("%x", sha256.Sum256(content))
	b.files.Store(sha, content)
	return &pb.ShippedFile{Name: []byte(name), Sha256: sha, Size: int64(len(content)), Packing: packing}
}

func (b *bench) GetFile(request *pb.FileRequest, server pb.JobTracker_GetFileServer) error {
	content, ok := b.files.Load(request.Sha256)
	if !ok {
		return fs.ErrNotExist
	}
	if content.([]byte) == nil {
		<-server.Context().Done()
	}
	return server.Send(&pb.Chunk{Data: content.([]byte)})
}

// gate returns a command that waits until open is called.
func (b *bench) gate() (wait string, open func()) {
	path := filepath.Join(b.t.TempDir(), "gate")
	return "until [ -e '" + path + "' ]; do sleep 0.01; done", func() { check(b.t, os.WriteFile(path, nil, 0o600)) }
}

func (b *bench) dial() *grpc.ClientConn {
	conn, err := b.key.Dial(b.tracker.Addr())
	check(b.t, err)
	return conn
}

func (b *bench) readLog(attempt string) (log string, err error) {
	conn := b.dial()
	defer conn.Close()
	chunks, err := pb.NewTaskTrackerClient(conn).ReadLog(b.t.Context(), &pb.AttemptRequest{Attempt: attempt})
	for err == nil {
		var chunk *pb.Chunk
		chunk, err = chunks.Recv()
		log += string(chunk.GetData())
	}
	if errors.Is(err, io.EOF) {
		return log, nil
	}
	return log, err
}

func (b *bench) serves(attempt string) bool {
	conn := b.dial()
	defer conn.Close()
	responses, err := pb.NewShuffleClient(conn).Fetch(b.t.Context(), &pb.FetchRequest{Attempts: []string{attempt}})
	check(b.t, err)
	response, err := responses.Recv()
	check(b.t, err)
	return response.GetHeader().GetRecords() == 1
}

// find returns the paths that match a pattern, from the directories' parent.
func (b *bench) find(pattern string) []string {
	paths, err := fs.Glob(os.DirFS(b.root), pattern)
	check(b.t, err)
	return paths
}

func (b *bench) waitFiles(pattern string, want ...string) {
	b.t.Helper()
	if !eventually(func() bool { return slices.Equal(b.find(pattern), want) }) {
		b.t.Fatalf("%s matches %q, want %q", pattern, b.find(pattern), want)
	}
}

// A stream is the JobTracker's end of a heartbeat stream.
type stream struct {
	t          testing.TB
	server     pb.JobTracker_ConnectServer
	heartbeats chan *pb.Heartbeat
	end        chan error

	registration *pb.Registration
	latest       *pb.Heartbeat
	reports      map[string]*pb.AttemptReport // the latest of each attempt
	lost         []string
}

// next reads a heartbeat, and holds it to the rules of the protocol.
func (s *stream) next() {
	s.t.Helper()
	heartbeat := receive(s.t, s.heartbeats, "a heartbeat")
	if heartbeat == nil || (heartbeat.Registration != nil) != (s.latest == nil) {
		s.t.Fatalf("got the heartbeat %v after %v", heartbeat, s.latest)
	}
	for attempt, report := range s.reports {
		listed := slices.ContainsFunc(heartbeat.Attempts, func(r *pb.AttemptReport) bool { return r.Attempt == attempt })
		if running := report.Result == nil; listed != running {
			s.t.Fatalf("after %v came the heartbeat %v", report, heartbeat)
		}
	}
	for _, report := range heartbeat.Attempts {
		s.reports[report.Attempt] = report
	}
	s.latest, s.lost = heartbeat, append(s.lost, heartbeat.LostOutputs...)
}

func (s *stream) until(condition func() bool) {
	s.t.Helper()
	for !condition() {
		s.next()
	}
}

func (s *stream) order(order *pb.Order) {
	s.t.Helper()
	check(s.t, s.server.Send(order))
}

func mapID(index int) string { return fmt.Sprintf("attempt_1_0001_m_%06d_0", index) }

// launch orders a map that runs a shell script.
func (s *stream) launch(index int, script string, changes ...func(*pb.JobSpec)) string {
	s.t.Helper()
	spec := &pb.JobSpec{Name: script}
	for _, change := range changes {
		change(spec)
	}
	s.order(&pb.Order{Kind: &pb.Order_Launch{Launch: &pb.Launch{Attempt: mapID(index), Job: &pb.Job{Id: jobID, Spec: spec, Reduces: 1}}}})
	return mapID(index)
}

func (s *stream) kill(attempt string, timedOut bool) {
	s.order(&pb.Order{Kind: &pb.Order_Kill{Kill: &pb.Kill{Attempt: attempt, Reason: "on request", TimedOut: timedOut}}})
}

func (s *stream) acknowledge(attempt string) {
	s.order(&pb.Order{Kind: &pb.Order_Acknowledge{Acknowledge: attempt}})
}

func (s *stream) purge() { s.order(&pb.Order{Kind: &pb.Order_Purge{Purge: jobID}}) }

// running returns once the attempt's script has started.
func (s *stream) running(attempt string) string {
	s.t.Helper()
	s.until(func() bool {
		return s.reports[attempt].GetProgress().GetPhase() == pb.Progress_MAP || s.reports[attempt].GetResult() != nil
	})
	return attempt
}

// ends waits for a result, which must have the state and hold the texts.
func (s *stream) ends(attempt string, state pb.State, texts ...string) *pb.Result {
	s.t.Helper()
	s.until(func() bool { return s.reports[attempt].GetResult() != nil })
	result := s.reports[attempt].Result
	failure := result.GetFailure()
	said := failure.GetMessage() + failure.GetHint() + string(failure.GetLogTail())
	if result.State != state || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(said, text) }) {
		s.t.Fatalf("%s ended with %v, want %v and %q", attempt, result, state, texts)
	}
	return result
}

func (s *stream) succeeds(attempt string) string {
	s.t.Helper()
	s.ends(attempt, pb.State_SUCCEEDED)
	return attempt
}

func receive[T any](t testing.TB, from <-chan T, what string) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatalf("waited in vain for %s", what)
	}
	return value
}

func eventually(condition func() bool) bool {
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func checkSet[T cmp.Ordered](t testing.TB, what string, got []T, want ...T) {
	t.Helper()
	if got := slices.Sorted(slices.Values(got)); !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
