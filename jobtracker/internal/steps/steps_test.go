package steps

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mrmini/mrmini/internal/mapred/commit"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/mapred/storage/memfs"
	"github.com/mrmini/mrmini/jobtracker/internal/scheduler"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

func TestJobWhoseOutputIsInPlaceSucceedsWithAWarning(t *testing.T) {
	files := memfs.New()
	files.Hook = func(step memfs.Step) error {
		if step.Op == "syncdir" && step.Path == "/data" {
			return syscall.EIO
		}
		return nil
	}
	now := time.Unix(1, 0)
	s, err := scheduler.New(now, nil, scheduler.Hosts{}, scheduler.History{NextJob: id.Job{Stamp: 1, Number: 1}})
	if err != nil {
		t.Fatal(err)
	}
	plan := &pb.Plan{Job: &pb.Job{Spec: &pb.JobSpec{Output: []byte("/data/out")}}}
	if _, err := s.Submit(plan, commit.StagingDir); err != nil {
		t.Fatal(err)
	}

	var story []string
	for effects := s.Flush(); len(effects.Records)+len(effects.Work) > 0; effects = s.Flush() {
		for _, record := range effects.Records {
			if event, ok := record.Message.(*pb.Event); ok {
				story = append(story, event.Kind)
			}
		}
		for _, work := range effects.Work {
			Report(s, work, Run(t.Context(), work, commit.ByRename(files, work.Plan.Job), files))
		}
	}
	if got, want := strings.Join(story, " "), "job-submitted job-publishing warning job-succeeded"; got != want {
		t.Errorf("the events are %q, want %q", got, want)
	}
	if got, want := strings.Join(files.Paths(), " "), "/data/ /data/out/ /data/out/_SUCCESS"; got != want {
		t.Errorf("the paths are %q, want %q", got, want)
	}
}
