// Package steps carries out the slow steps that the scheduler asks for, and tells
// it what their errors mean. The JobTracker and the simulator share it.
package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mrmini/mrmini/internal/base/diskspace"
	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/mapred/commit"
	"github.com/mrmini/mrmini/internal/mapred/input"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/jobtracker/internal/scheduler"
)

// Run carries out a step. The job's input and output are in files.
func Run(ctx context.Context, work scheduler.Work, committer commit.Committer, files storage.FS) error {
	switch work.Step {
	case scheduler.Prepare:
		if err := checkOldOutput(ctx, work, files); err != nil {
			return err
		}
		return committer.Prepare(ctx)
	case scheduler.Inspect, scheduler.Retain:
		return committer.Check(ctx)
	case scheduler.Publish:
		return publish(ctx, work, committer, files)
	case scheduler.CleanUp:
		return committer.CleanUp(ctx)
	}
	return fmt.Errorf("unknown step %q", work.Step)
}

// publish makes its checks first, unless the output may be in place already.
func publish(ctx context.Context, work scheduler.Work, committer commit.Committer, files storage.FS) error {
	committer = committer.With(work.Plan.Splits, work.Plan.Kept)
	err := committer.Check(ctx)
	stagingGone := errors.Is(err, commit.ErrStagingGone)
	switch {
	case err == nil:
		if err := checkPublishable(ctx, work, committer, files); err != nil {
			return err
		}
	case !stagingGone:
		return fmt.Errorf("%w: %w", commit.ErrInDoubt, err)
	}
	if len(work.Dropped) > 0 {
		report, err := reportDropped(ctx, work, committer, stagingGone)
		if err != nil {
			return err
		}
		work.Winners = append(slices.Clip(work.Winners), report)
	}
	return committer.Publish(ctx, work.Winners)
}

func checkPublishable(ctx context.Context, work scheduler.Work, committer commit.Committer, files storage.FS) error {
	if err := committer.Verify(ctx, work.Winners, work.Recovered); err != nil {
		return err
	}
	if err := input.CheckVersions(ctx, files, work.Plan.Splits); err != nil {
		return err
	}
	return checkOldOutput(ctx, work, files)
}

// checkOldOutput keeps a job that a backup has revived from replacing a newer output, and
// one that keeps partitions from removing any that it does not know of.
func checkOldOutput(ctx context.Context, work scheduler.Work, files storage.FS) error {
	if options := commit.OptionsOf(work.Plan.Job); !options.KeepsPartitions && (!work.Recovered || !options.Overwrite) {
		return nil
	}
	output := string(work.Plan.Job.Spec.Output)
	return commit.CheckUnchanged(ctx, files, output, work.Plan.SeenOutput, time.UnixMilli(work.Plan.SubmittedMs))
}

// Report gives the scheduler what Run returned.
func Report(s *scheduler.Scheduler, work scheduler.Work, err error) {
	switch {
	case (work.Step == scheduler.Inspect || work.Step == scheduler.Retain) && !errors.Is(err, commit.ErrStagingGone):
		s.WorkDone(work.Job, nil) // any other trouble is for the attempts to report
	case errors.Is(err, commit.ErrNotSynced) && !errors.Is(err, storage.ErrUnavailable):
		s.Warn(work.Job, err)
		s.WorkDone(work.Job, nil)
	case errors.Is(err, commit.ErrOutOfReach):
		s.PublishNotBegun(work.Job, err)
	case errors.Is(err, commit.ErrInTheWay):
		s.WorkDone(work.Job, errkind.Mark(scheduler.ErrWorkIntact, err))
	case diskspace.IsFull(err):
		s.WorkWaitsForStorage(work.Job, errkind.Mark(scheduler.ErrDiskFull, err))
	case errors.Is(err, storage.ErrUnavailable), errors.Is(err, commit.ErrInDoubt):
		s.WorkWaitsForStorage(work.Job, err)
	default:
		s.WorkDone(work.Job, err)
	}
}
