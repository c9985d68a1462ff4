package journal

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mrmini/mrmini/internal/base/boltfile"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/jobtracker/internal/scheduler"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// The stored file is never made again: every later release must open it. It has
// a killed job, and a running one with one of its two maps done.
func TestFormatVersion1Opens(t *testing.T) {
	stored := must(os.Open("testdata/version-1.db.gz"))
	defer stored.Close()
	path := filepath.Join(t.TempDir(), "journal.db")
	if err := os.WriteFile(path, must(io.ReadAll(must(gzip.NewReader(stored)))), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := must(Open(path, time.Now())).Close(); err != nil { // which upgrades it
		t.Fatal(err)
	}
	_, err := boltfile.Open(path, boltfile.Format{Owner: "JobTracker", Version: 1})
	if err == nil || !strings.Contains(err.Error(), "format version 2") {
		t.Errorf("a reader of version 1 gets %v from the upgraded file, want a refusal", err)
	}
	j := must(Open(path, time.Now()))
	defer j.Close()

	killed, running := must(id.ParseJob("job_1700000000000000_0001")), must(id.ParseJob("job_1700000000000000_0002"))
	history := must(j.History())
	recovered := must(scheduler.New(time.Now(), nil, scheduler.Hosts{}, history))
	status := recovered.Status(running)
	secondMap := must(j.Attempt(id.Attempt{Task: id.Task{Job: running, Index: 1}}))
	byToken, _, _ := j.JobWithToken("killed")
	events, _, _ := j.Events(killed, 1, 1)
	for _, c := range []struct{ got, want any }{
		{history.NextJob.Number, 3},
		{byToken, killed},
		{must(j.FinalStatus(killed)).State, pb.State_KILLED},
		{events[0].Kind, "job-killed"},
		{recovered.Trackers()[0].Address, "127.0.0.1:7001"},
		{fmt.Sprint(status.Maps.Done, status.Maps.Running, status.Reduces.Running), "1 1 1"},
		{history.Jobs[0].Attempts[0].Result.Counters.Get(pb.StandardCounter_MAP_INPUT_RECORDS), int64(3)},
		{secondMap.Launch.Split.Ranges[0].Offset, int64(10)},
		{string(secondMap.Launch.Job.Spec.Settings["io.sort.mb"]), "64"},
	} {
		if c.got != c.want {
			t.Errorf("got %v, want %v", c.got, c.want)
		}
	}
}

func TestIDsDoNotRepeatAfterARestore(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal.db")
	submitAt := func(stamp int64) (job id.Job) {
		j := must(Open(path, time.UnixMicro(stamp)))
		job = must(j.History()).NextJob
		plan := scheduler.Record{Job: job, Message: &pb.Plan{Token: job.String(), Job: &pb.Job{}}}
		check(t, errors.Join(j.Write(must(Encode(scheduler.Effects{Records: []scheduler.Record{plan}}))), j.Close()))
		return job
	}
	submitAt(100)
	backup := must(os.ReadFile(path))
	forgotten := submitAt(200)
	check(t, os.WriteFile(path, backup, 0o600))
	submitAt(300)
	submitAt(50) // The clock has been set back.

	j := must(Open(path, time.Now()))
	defer j.Close()
	if got, want := fmt.Sprint(must(j.Jobs())), "[job_100_0001 job_300_0002 job_50_0003]"; got != want {
		t.Errorf("the jobs are %s, want %s", got, want)
	}
	if _, err := j.FinalStatus(forgotten); !errors.Is(err, ErrNotFound) {
		t.Errorf("%s gives %v, want ErrNotFound", forgotten, err)
	}
}

func TestASuccessorIsTheFirstLaterJobThatPublishedThere(t *testing.T) {
	j, out := openNew(t), []byte("/out")
	for i, final := range []*pb.JobStatus{
		{State: pb.State_SUCCEEDED, Output: out},
		{State: pb.State_FAILED, Output: out},
		{State: pb.State_SUCCEEDED, Output: []byte("/other")},
		{State: pb.State_SUCCEEDED, Output: out},
		{State: pb.State_SUCCEEDED, Output: out},
	} {
		final.Id = fmt.Sprint(i + 1)
		j.record(t, id.Job{Stamp: 1, Number: i + 1}, keepingPlan(final.Id, 0), final)
	}
	for number, want := range map[int]string{1: "4", 4: "5", 5: ""} {
		if got := must(j.Successor(id.Job{Stamp: 1, Number: number}, out)); got != want {
			t.Errorf("the successor of job %d is %q, want %q", number, got, want)
		}
	}
}

func TestExpiryBoundsTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal.db")
	j := must(Open(path, time.UnixMicro(1)))
	defer j.Close()
	const jobs, jobSize = 40, 1 << 20
	for n := 1; n <= jobs; n++ {
		job := id.Job{Stamp: 1, Number: n}
		spec := &pb.JobSpec{Output: make([]byte, jobSize), Files: []*pb.ShippedFile{{Sha256: job.String()}}}
		err := j.Write(must(Encode(scheduler.Effects{Records: []scheduler.Record{
			{Job: job, Message: &pb.Plan{Token: job.String(), Job: &pb.Job{Spec: spec}}},
			{Job: job, Message: &pb.JobStatus{EndedMs: int64(n)}},
		}})))
		if err != nil {
			t.Fatal(err)
		}
		shipped := must(j.Expire(t.Context(), time.UnixMilli(int64(n-1)), 10))
		if len(shipped) != min(n, 2) || !shipped[job.String()] {
			t.Fatalf("after job %d the files in use are %v, want those of the last two", n, shipped)
		}
	}
	if _, err := j.FinalStatus(id.Job{Stamp: 1, Number: 1}); !errors.Is(err, ErrNotFound) {
		t.Errorf("the first job gives %v, want ErrNotFound", err)
	}
	if size := must(os.Stat(path)).Size(); size > jobs*jobSize/2 {
		t.Errorf("the file has %d bytes after %d jobs of %d", size, jobs, jobSize)
	}
}
