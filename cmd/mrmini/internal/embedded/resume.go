package embedded

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/fingerprint"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/jobspec"
	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/commit"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// resume takes up the directory's unfinished job, if that is wanted and safe.
// Otherwise it leaves no daemons running, and notes what the user should know.
func (r *Run) resume(ctx context.Context, s *jobspec.Submission, now fingerprint.Fingerprint) error {
	var last unfinished
	r.dir.read(unfinishedFile, &last)
	switch why := s.WhyRedo(now, last.Fingerprint); {
	case last.Job == "" && s.Resume:
		r.Afresh = "there is no interrupted run for this output to resume"
	case last.Job == "":
	case !s.Resume:
		r.Afresh = "the interrupted " + last.Job + " is discarded, since --resume was not given"
	case why != "":
		r.Afresh = "since " + last.Job + " was interrupted, " + why
	default:
		return r.reopen(ctx, last.Job, s)
	}
	return nil
}

// reopen resumes a job, unless it turns out to have nothing left to build on.
func (r *Run) reopen(ctx context.Context, job string, s *jobspec.Submission) error {
	name, err := id.ParseJob(job)
	if err != nil {
		return err
	}
	output, overwrites := string(s.Spec.Output), config.Overwrites(s.Settings)
	store := storage.New(nil, s.Settings)
	defer store.Close()
	hadOutput := isStored(ctx, store, output) && !overwrites
	if r.daemons, err = startDaemons(ctx, r.dir, Slots(), keepJobs); err != nil {
		return err
	}
	past := &client.Watch{Job: job, Once: true}
	status, err := r.daemons.client.Watch(ctx, past)
	switch {
	case errors.Is(err, client.ErrNotFound):
		r.Afresh = "the journal no longer has " + job
	case err != nil:
		return err
	case !isRunning(status) && status.State != pb.State_SUCCEEDED:
		r.Afresh = "there is nothing to resume, since " + job + " has ended"
	case hadOutput && hasTasksLeft(status):
		return errkind.Errorf(client.ErrOutputExists,
			"the output %s exists, and is not that of the interrupted %s: move it away first", output, job)
	case !isStored(ctx, store, commit.StagingDir(name, output)) && (!isStored(ctx, store, output) || overwrites):
		r.Afresh = "nothing is left of the work of " + job
	default:
		r.Job, r.Resumed, r.PastEvents = status, true, past.NextEvent
		return r.daemons.check(ctx)
	}
	err, r.daemons = r.daemons.stop(), nil
	return err
}

func hasTasksLeft(job *pb.JobStatus) bool {
	last := job.Reduces
	if last.GetTotal() == 0 {
		last = job.Maps
	}
	return isRunning(job) && last.GetDone() < last.GetTotal() // A dropped task counts as done.
}

// isStored is exists for a path of any file system. One that does not answer is taken
// to have the path, so that no work is discarded for an outage.
func isStored(ctx context.Context, store storage.FS, path string) bool {
	if storage.IsLocal(path) {
		return exists(path)
	}
	_, err := store.Stat(ctx, path)
	return !errors.Is(err, fs.ErrNotExist)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
