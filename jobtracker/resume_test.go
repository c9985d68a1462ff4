package jobtracker

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/mrmini/mrmini/internal/mapred/commit"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/jobtracker/internal/journal"
	"github.com/mrmini/mrmini/jobtracker/internal/scheduler"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// startWithKeptWork starts a JobTracker that has a resumable job for the output "out".
func startWithKeptWork(t *testing.T) (f *fixture, name, staging string) {
	f = newFixture(t, nil).start()
	request := f.submit("out")
	final, err := f.client.KillJob(t.Context(), request)
	f.check(errors.Join(err, f.server.Stop()))
	job, err := id.ParseJob(request.Job)
	f.check(err)
	final.ResumableUntilMs = time.Now().Add(time.Hour).UnixMilli()
	batch, err := journal.Encode(scheduler.Effects{Records: []scheduler.Record{{Job: job, Message: final}}})
	f.check(err)
	stored, err := journal.Open(filepath.Join(f.config.Dir, "journal.db"), time.Now())
	f.check(err)
	staging = filepath.Dir(commit.StagingDir(job, filepath.Join(f.dir, "out")))
	f.check(errors.Join(stored.Write(batch), stored.Close(), os.MkdirAll(filepath.Join(staging, "result"), 0o700)))
	return f.start(), request.Job, staging
}

func TestKeptWorkIsResumedOnlyForItsOwnOutput(t *testing.T) {
	f, job, _ := startWithKeptWork(t)
	submit := func(output string) *pb.JobStatus {
		request := f.request(output)
		request.Token, request.Resume = "again to "+output, job
		answer, err := f.client.SubmitJob(t.Context(), request)
		f.check(err)
		return answer
	}
	if other := submit("other"); other.Id == job || !slices.Contains(other.PlanNotes, "Starting afresh: "+job+" had another output") {
		t.Errorf("for another output got %s with the notes %q", other.Id, other.PlanNotes)
	}
	for range 2 { // as after a broken connection
		if same := submit("out"); same.Id != job || same.State != pb.State_RUNNING {
			t.Errorf("got %s, %s, want %s to run", same.Id, same.State, job)
		}
	}
}

func TestKeptWorkIsFreedBeforeTheAnswer(t *testing.T) {
	for name, free := range map[string]func(f *fixture, job string) error{
		"removal": func(f *fixture, job string) error {
			_, err := f.client.RemoveJob(t.Context(), &pb.JobRequest{Job: job})
			return err
		},
		"a new job": func(f *fixture, _ string) error {
			request := f.request("out")
			request.Token = "afresh"
			_, err := f.client.SubmitJob(t.Context(), request)
			return err
		},
	} {
		f, job, staging := startWithKeptWork(t)
		f.check(free(f, job))
		if _, err := os.Stat(staging); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("after %s the staging directory gives %v, want it gone", name, err)
		}
	}
}
