package jobtracker

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/internal/base/boltfile"
	"github.com/mrmini/mrmini/internal/base/rungroup"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/commit"
	"github.com/mrmini/mrmini/internal/replicate"
	"github.com/mrmini/mrmini/internal/rpc"
	"github.com/mrmini/mrmini/jobtracker/internal/journal"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

type fixture struct {
	*testing.T
	dir    string
	config Config
	server *rungroup.Group
	client pb.JobTrackerClient
}

func newFixture(t *testing.T, settings map[string]string) *fixture {
	dir := t.TempDir()
	f := &fixture{T: t, dir: dir, config: Config{
		Dir: filepath.Join(dir, "state"), KeyFile: filepath.Join(dir, "key"), Listen: "127.0.0.1:0", Settings: settings,
	}}
	f.check(rpc.CreateKey(f.config.KeyFile))
	f.check(os.WriteFile(filepath.Join(dir, "in"), []byte(strings.Repeat("a line\n", 2000)), 0o600))
	return f
}

func (f *fixture) check(err error) {
	if f.Helper(); err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) start() *fixture {
	server, err := Start(f.config)
	f.check(err)
	key, err := rpc.LoadKey(f.config.KeyFile)
	f.check(err)
	conn, err := key.Dial(server.Addr())
	f.check(err)
	f.Cleanup(func() { f.check(errors.Join(conn.Close(), server.Stop())) })
	f.server, f.client = server, pb.NewJobTrackerClient(conn)
	return f
}

func (f *fixture) request(name string) *pb.SubmitRequest {
	return &pb.SubmitRequest{Token: name, Spec: &pb.JobSpec{
		Inputs: [][]byte{[]byte(filepath.Join(f.dir, "in"))}, Output: []byte(filepath.Join(f.dir, name)),
		Program: &pb.Program{Kind: &pb.Program_Builtin{Builtin: "wordcount"}}, Settings: map[string][]byte{},
	}}
}

func (f *fixture) submit(name string) *pb.JobRequest {
	job, err := f.client.SubmitJob(f.Context(), f.request(name))
	f.check(err)
	return &pb.JobRequest{Job: job.Id}
}

func TestBadSubmissionsAreRefusedAndChangeNothing(t *testing.T) {
	f := newFixture(t, nil).start()
	set := func(pairs ...string) func(*pb.SubmitRequest) {
		return func(r *pb.SubmitRequest) {
			for i := 0; i < len(pairs); i += 2 {
				r.Spec.Settings[pairs[i]] = []byte(pairs[i+1])
			}
		}
	}
	for _, c := range []struct {
		spoil func(*pb.SubmitRequest)
		code  codes.Code
		text  string
	}{
		{func(r *pb.SubmitRequest) { r.Token = "" }, codes.InvalidArgument, "token"},
		{func(r *pb.SubmitRequest) { r.Spec = nil }, codes.InvalidArgument, "needs a program"},
		{func(r *pb.SubmitRequest) { r.Spec.Inputs[0] = []byte("in") }, codes.InvalidArgument, "absolute"},
		{func(r *pb.SubmitRequest) { r.Spec.Inputs[0] = []byte(f.dir + "/no\xffne") }, codes.NotFound, `no\xffne`},
		{func(r *pb.SubmitRequest) { r.Spec.Output = []byte(f.dir + "/a/../out") }, codes.InvalidArgument, "clean"},
		{func(r *pb.SubmitRequest) { r.Spec.Output = r.Spec.Inputs[0] }, codes.AlreadyExists, "already exists"},
		{func(r *pb.SubmitRequest) { r.Spec.Files = []*pb.ShippedFile{{Sha256: "../journal.db"}} }, codes.InvalidArgument, "SHA-256"},
		{func(r *pb.SubmitRequest) {
			r.Spec.TotalOrder = &pb.TotalOrder{Boundaries: [][]byte{{2}, {1}}}
		}, codes.InvalidArgument, "ascend"},
		{set("io.sort.mb", "much"), codes.InvalidArgument, "io.sort.mb"},
		{set("mrmini.split.size", "1", "mapred.reduce.tasks", "10000"), codes.InvalidArgument, "limit of 100000000"},
	} {
		request := f.request("out")
		c.spoil(request)
		if _, err := f.client.SubmitJob(t.Context(), request); status.Code(err) != c.code || !strings.Contains(rpc.Message(err), c.text) {
			t.Errorf("got %v, want %v with %q", err, c.code, c.text)
		}
	}
	if entries, _ := os.ReadDir(f.dir); len(entries) != 3 {
		t.Errorf("got %v, want only the input, the key and the state", entries)
	}
	if job := f.submit("out"); !strings.HasSuffix(job.Job, "_0001") {
		t.Errorf("the first job is %s", job.Job)
	}
}

func TestRepeatedSubmitMakesOneJobAlsoAfterItsEndAndARestart(t *testing.T) {
	f := newFixture(t, nil).start()
	job := f.submit("out")
	_, err := f.client.KillJob(t.Context(), job)
	f.check(errors.Join(err, f.server.Stop(), os.Mkdir(filepath.Join(f.dir, "out"), 0o700)))
	again, err := f.start().client.SubmitJob(t.Context(), f.request("out"))
	if err != nil || again.Id != job.Job || again.State != pb.State_KILLED {
		t.Errorf("got %v and error %v, want %s, KILLED", again, err, job.Job)
	}
}

func TestHistoryKeepsTheLastJobsAndIdsAreNotReused(t *testing.T) {
	f := newFixture(t, map[string]string{config.HistoryJobs.Name: "1"}).start()
	running, first, second := f.submit("running"), f.submit("first"), f.submit("second")
	for _, job := range []*pb.JobRequest{first, second} {
		_, err := f.client.KillJob(t.Context(), job)
		f.check(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var err error
	for err == nil {
		_, err = f.client.GetJob(ctx, first)
	}
	if status.Code(err) != codes.NotFound {
		t.Fatalf("got %v, want the oldest ended job to expire", err)
	}
	f.check(f.server.Stop())
	f.start()
	for _, job := range []*pb.JobRequest{running, second} {
		_, err := f.client.GetJob(ctx, job)
		f.check(err)
	}
	if job := f.submit("first"); !strings.HasSuffix(job.Job, "_0004") {
		t.Errorf("the fourth job is %s", job.Job)
	}
}

func TestBadHeartbeatsEndTheirStreamAlone(t *testing.T) {
	f := newFixture(t, nil).start()
	register := func(name string, slots int32) *pb.Heartbeat {
		return &pb.Heartbeat{Registration: &pb.Registration{
			Name: name, Host: "h", Address: f.server.Addr(), Incarnation: 1, Stream: 1, MapSlots: slots,
		}}
	}
	report := func(attempt string, result *pb.Result) *pb.Heartbeat {
		return &pb.Heartbeat{Attempts: []*pb.AttemptReport{{Attempt: attempt, Result: result}}}
	}
	escaping := &pb.Result{Files: []*pb.StagedFile{{Name: []byte("../part")}}}
	for want, beats := range map[string][]*pb.Heartbeat{
		"begin with one registration": {{}},
		"one registration":            {register("a", 1), register("a", 1)},
		"letters, digits":             {register("../c", 1)},
		"slots":                       {register("d", -1)},
		"not an attempt id":           {register("e", 1), report("../e", nil)},
		"not a plain relative path":   {register("f", 1), report("attempt_1_0001_r_000000_0", escaping)},
	} {
		stream, err := f.client.Connect(t.Context())
		f.check(err)
		for _, beat := range beats {
			if err := stream.Send(beat); err != nil && !errors.Is(err, io.EOF) {
				t.Fatal(err)
			}
		}
		for err == nil {
			_, err = stream.Recv()
		}
		if status.Code(err) != codes.FailedPrecondition || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a refusal with %q", err, want)
		}
	}
	f.submit("out")
}

func TestATrackerIsToldTheHeartbeatInterval(t *testing.T) {
	f := newFixture(t, map[string]string{"mrmini.heartbeat.interval": "70ms"}).start()
	stream, err := f.client.Connect(t.Context())
	f.check(err)
	f.check(stream.Send(&pb.Heartbeat{Registration: &pb.Registration{Name: "a", Host: "a", Address: f.server.Addr(), Incarnation: 1, Stream: 1}}))
	if order, err := stream.Recv(); time.Duration(order.GetHeartbeatNanos()) != 70*time.Millisecond {
		t.Errorf("the first order is %v, %v; want a heartbeat every 70ms", order, err)
	}
}

func TestMalformedNamesAreRefused(t *testing.T) {
	f := newFixture(t, nil).start()
	for name, want := range map[string]codes.Code{"": codes.InvalidArgument, "job_1_0001": codes.NotFound} {
		_, getErr := f.client.GetJob(t.Context(), &pb.JobRequest{Job: name})
		_, killErr := f.client.KillJob(t.Context(), &pb.JobRequest{Job: name})
		if status.Code(getErr) != want || status.Code(killErr) != want {
			t.Errorf("%q: got %v and %v, want %v", name, getErr, killErr, want)
		}
	}
	stream, err := f.client.GetFile(t.Context(), &pb.FileRequest{Sha256: "../journal.db"})
	f.check(err)
	if _, err := stream.Recv(); status.Code(err) != codes.NotFound {
		t.Errorf("a path in place of a hash gave %v, want NotFound", err)
	}
}

// loadService returns a service whose loop does not run yet.
func (f *fixture) loadService() *service {
	file, err := boltfile.Open(filepath.Join(f.TempDir(), "journal.db"), journal.Format(time.Now()))
	f.check(err)
	f.config.Logger = hclog.NewNullLogger()
	svc, err := newService(f.config, nil, nil, replicate.Term{File: file})
	f.check(err)
	return svc
}

// A caller that went on before the journal write would be told of a job, or be
// given a task, that a crash can make the JobTracker forget.
func TestNothingIsAnsweredOrSentThatIsNotJournalled(t *testing.T) {
	f := newFixture(t, nil)
	svc := f.loadService()
	f.check(svc.journal.Close())
	fatal := make(chan error, 1)
	go func() { fatal <- svc.loop.run(t.Context()) }()

	box := &outbox{batches: make(chan []*pb.Order, 1)}
	var refusal error
	err := svc.loop.do(func() {
		svc.loop.outboxes[1] = box
		refusal = svc.loop.scheduler.Heartbeat(1, &pb.Heartbeat{
			Registration: &pb.Registration{Name: "a", Host: "a", Address: "a", Incarnation: 1},
		})
	})
	if status.Code(err) != codes.Unavailable {
		t.Errorf("the call returned %v, want Unavailable", err)
	}
	if err := <-fatal; err == nil || refusal != nil || len(box.batches) > 0 {
		t.Errorf("the loop ended with %v and sent %d batches (refusal: %v), want an error and none", err, len(box.batches), refusal)
	}
}

func TestStatusDoesNotShowTheMiddleOfATurn(t *testing.T) {
	f := newFixture(t, nil)
	svc := f.loadService()
	core := svc.loop.scheduler
	plan := &pb.Plan{Job: &pb.Job{Spec: f.request("out").Spec}, Splits: []*pb.Split{{}}}
	job, err := core.Submit(plan, commit.StagingDir)
	f.check(err)
	core.Flush()
	core.WorkDone(job, nil)

	// A slot turns up and the status is asked for, in one turn.
	svc.loop.calls <- call{answer: make(chan error, 1), run: func() {
		f.check(core.Heartbeat(1, &pb.Heartbeat{
			Registration: &pb.Registration{
				Name: "a", Host: "a", Address: "a", Incarnation: 1, MapSlots: 1,
			},
		}))
	}}
	ctx, stop := context.WithCancel(t.Context())
	fatal := make(chan error, 1)
	go func() {
		for len(svc.loop.calls) < 2 {
			time.Sleep(time.Millisecond)
		}
		fatal <- svc.loop.run(ctx)
	}()
	got, _, err := svc.status(job)
	stop()
	f.check(errors.Join(err, <-fatal, svc.journal.Close()))
	if got.Waiting != "" || got.Maps.Running != 1 {
		t.Errorf("got %d running maps and the excuse %q, want 1 and none", got.Maps.Running, got.Waiting)
	}
}

func TestHostFilesAreReadAsPeopleSaveThem(t *testing.T) {
	for _, content := range []string{
		"node-1\nTracker-2\n", "\ufeff# retired\r\n\r\n  node-1 # old disk\r\nTracker-2", "node-1, Tracker-2\r#node-3",
		"\xff\xfen\x00o\x00d\x00e\x00-\x001\x00\n\x00T\x00r\x00a\x00c\x00k\x00e\x00r\x00-\x002\x00",
	} {
		path := filepath.Join(t.TempDir(), "hosts")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		hosts, err := readHosts(config.Settings{config.ExcludeFile.Name: path})
		if got := strings.Join(hosts.Deny, "|"); err != nil || got != "node-1|Tracker-2" {
			t.Errorf("%q: got %q and error %v", content, got, err)
		}
	}
}
