package jobtracker

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/commit"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/mapred/planner"
	"github.com/mrmini/mrmini/jobtracker/internal/journal"
	"github.com/mrmini/mrmini/jobtracker/internal/scheduler"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

var errOutputChanged = errors.New("the old output has changed")

// GetLastJob tells a client what it might resume.
func (s *service) GetLastJob(_ context.Context, request *pb.LastJobRequest) (*pb.LastJob, error) {
	last, err := s.journal.LastJob(request.Output)
	if err != nil || last.Plan == nil {
		return &pb.LastJob{}, historyError(err)
	}
	current, _, err := s.status(last.ID)
	return &pb.LastJob{Status: current, ResumeKey: last.Plan.ResumeKey}, err
}

// resume makes the job that a request names run again, or else says why it cannot.
func (s *service) resume(ctx context.Context, request *pb.SubmitRequest, settings config.Settings,
) (job id.Job, whyNot string, err error) {
	if job, err = parseJob(request.Resume); err != nil {
		return job, "", err
	}
	past, err := s.journal.JobHistory(job)
	if err == nil && !bytes.Equal(past.Plan.Job.Spec.Output, request.Spec.Output) {
		return job, fmt.Sprintf("%s had another output", job), nil
	}
	if err == nil {
		err = s.checkResumable(ctx, past.Plan, settings)
	}
	if err == nil {
		past.Plan.ResumeKey = request.ResumeKey // Other hosts may work for it from now on.
		spec := planner.Respecify(past.Plan.Job.Spec, request.Spec)
		stopped := s.loop.do(func() { err = s.loop.scheduler.Resume(past, request.Token, spec) })
		if stopped != nil {
			return job, "", stopped
		}
	}
	switch {
	case errors.Is(err, commit.ErrStagingGone), errors.Is(err, journal.ErrNotFound), errors.Is(err, scheduler.ErrNotResumable):
		return job, fmt.Sprintf("nothing is left of the work of %s", job), nil
	case errors.Is(err, errOutputChanged):
		return job, fmt.Sprintf("since %s ended, %v", job, err), nil
	}
	return job, "", planError(err)
}

// checkResumable makes sure that a job's staged files are there, and that it could publish them.
func (s *service) checkResumable(ctx context.Context, plan *pb.Plan, settings config.Settings) error {
	store, output := s.files.ForJob(settings), string(plan.Job.Spec.Output)
	defer store.Close()
	if err := store.CheckAccess(ctx, []string{output}); err != nil {
		return err
	}
	old, err := planner.CheckOutput(ctx, store, output, settings, nil)
	if err != nil {
		return err
	}
	if !bytes.Equal(old.Digest, plan.SeenOutput) {
		return errOutputChanged
	}
	committer, err := commit.For(store, plan.Job)
	if err != nil {
		return err
	}
	return committer.Check(ctx)
}

// free returns once the work that a job has kept, if any, is gone.
func (s *service) free(ctx context.Context, job id.Job, why string) error {
	for {
		var changed <-chan struct{}
		err := s.loop.do(func() {
			if s.loop.scheduler.Free(job, why) {
				changed = s.loop.watchersOf(job).changed
			}
		})
		if err != nil || changed == nil {
			return err
		}
		if err := await(ctx, changed); err != nil {
			return err
		}
	}
}

// freeOutput frees the work that earlier jobs have kept for an output.
func (s *service) freeOutput(ctx context.Context, output string) error {
	var jobs []id.Job
	err := s.loop.look(func() { jobs = s.loop.scheduler.Resumable(output) })
	for i := 0; err == nil && i < len(jobs); i++ {
		err = s.free(ctx, jobs[i], "another job is to write its output")
	}
	return err
}
