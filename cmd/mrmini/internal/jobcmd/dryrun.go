package jobcmd

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/embedded"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/jobspec"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/render"
	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/input/list"
	"github.com/mrmini/mrmini/internal/mapred/planner"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// DryRun checks and plans a job, and writes to out what Run would do.
func (t *Target) DryRun(ctx context.Context, job jobspec.Job, out io.Writer) error {
	slots := embedded.Slots()
	if t.Cluster != nil {
		err := t.onceOnCluster(func(c *client.Client) error {
			trackers, err := t.lookAtCluster(ctx, c, &job)
			slots = 0
			for _, tracker := range trackers {
				if tracker.CanWork() {
					slots += int(tracker.MapSlots)
				}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	if t.Hosts != nil {
		job.OnOtherHosts, job.AskHosts = true, func(ctx context.Context, s *jobspec.Submission) (err error) {
			slots, err = embedded.TryHosts(ctx, s, t.Hosts, t.warn)
			return err
		}
	}
	log := t.Log
	t.Warn = func(text string) { fmt.Fprintln(log, "warning:", printable.Line(text)) }
	t.Log, t.Quiet = out, false // Its notes are the result.
	s, err := t.prepare(ctx, job)
	if err != nil {
		return err
	}
	defer s.Close()
	last, err := t.lastJob(ctx, s.Spec.Output)
	if err != nil {
		return err
	}
	resumed, whyAfresh := chooseResume(s, last, isRunning(last))
	if resumed != "" {
		t.note("%s", strings.Replace(render.Resumed(last.Status), "Resuming", "Would resume", 1))
		return nil
	}
	store := storage.New(t.access(), s.Settings)
	defer store.Close()
	settings, _ := config.Check(s.Spec.Settings) // They are s.Settings, and what the client chose.
	planned, err := planner.Plan(ctx, store, s.Spec, settings, slots)
	if err != nil {
		return err
	}
	if planned.UpToDate != nil {
		return t.nothingToDo(ctx, s)
	}
	if whyAfresh != "" {
		t.note("Would start afresh: %s", whyAfresh)
	}
	t.note("Would run %s and %s on %s (%s) into %s", printable.Count(len(planned.Plan.Splits), "map"),
		printable.Count(planned.Plan.Job.Reduces, "reduce"), printable.Count(len(s.Inputs), "input file"),
		config.FormatSize(list.TotalSize(s.Inputs)), s.Spec.Output)
	for _, note := range planned.Notes {
		t.note("%s", note)
	}
	for _, change := range planned.Changes {
		t.note("  %s: %s", change.Reason, change.Path)
	}
	for i := 0; i < len(planned.Plan.Splits) && !config.IsEach(settings); i++ {
		t.note("  map %d: %s", i, render.Split(planned.Plan.Splits[i]))
	}
	return nil
}

// lastJob is Client.LastJob for a target whose embedded daemons do not run. Like a submit, it
// fails if a job is at work on the output, so one that it returns as running was interrupted.
func (t *Target) lastJob(ctx context.Context, output []byte) (last *pb.LastJob, err error) {
	jobs, err := t.Jobs(ctx, false)
	at := slices.IndexFunc(jobs, func(job *pb.JobStatus) bool { return bytes.Equal(job.Output, output) })
	if err != nil || at < 0 {
		return &pb.LastJob{}, err
	}
	err = t.withJob(ctx, jobs[at].Id, func(c connection) (err error) {
		if last, err = c.LastJob(ctx, output); isRunning(last) && c.interrupted == "" {
			return errkind.Errorf(client.ErrOutputExists, "%s is running, and will write %s", last.Status.Id, output)
		}
		return err
	})
	return last, err
}

func isRunning(last *pb.LastJob) bool {
	return last.GetStatus() != nil && last.Status.State == pb.State_RUNNING
}
