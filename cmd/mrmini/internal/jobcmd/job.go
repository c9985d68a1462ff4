package jobcmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/embedded"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/render"
	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// Status returns what is known about a job now.
func (t *Target) Status(ctx context.Context, job id.Job) (known *render.Job, err error) {
	err = t.withJob(ctx, job.String(), func(c connection) error {
		status, err := c.Client.Status(ctx, c.job)
		if err == nil {
			known, err = c.gather(ctx, status)
		}
		return err
	})
	return known, err
}

func (c connection) gather(ctx context.Context, status *pb.JobStatus) (*render.Job, error) {
	if c.idle && status.State == pb.State_RUNNING {
		status.Waiting = embedded.Interrupted(c.job)
	}
	job := &render.Job{Status: status, Flags: c.Flags}
	err := c.AddDropped(ctx, status)
	if err == nil {
		job.Attempts, err = c.Attempts(ctx, c.job)
	}
	if err == nil && status.FailedAttempt != "" {
		job.Culprit, err = c.Attempt(ctx, status.FailedAttempt)
	}
	return job, err
}

// Wait shows a job's progress and then its summary. If the job ends, Wait
// returns it, with client.ErrJobFailed unless it succeeded.
func (t *Target) Wait(ctx context.Context, job id.Job) (ended *render.Job, err error) {
	var watch client.Watch
	found := t
	err = t.withJob(ctx, job.String(), func(c connection) error {
		found = c.Target
		// What went before is for "job events" to tell.
		watch.Job, watch.Once, watch.OnEvent, watch.OnStatus = c.job, true, nil, nil
		status, err := c.Watch(ctx, &watch)
		if err != nil {
			return err
		}
		if c.idle && status.State == pb.State_RUNNING {
			return fmt.Errorf("%s was %s", c.job, embedded.Interrupted(c.job))
		}
		ended, err = c.wait(ctx, &watch)
		return err
	})
	return ended, found.leaveRunning(job.String(), err)
}

// wait follows the job from watch.NextEvent on.
func (c connection) wait(ctx context.Context, watch *client.Watch) (*render.Job, error) {
	progress := c.startDisplay(ctx)
	*watch = client.Watch{Job: c.job, NextEvent: watch.NextEvent, OnEvent: progress.Event, OnStatus: progress.Status}
	if c.Cluster != nil {
		watch.OnOutage = progress.Outage
	}
	job, err := c.follow(ctx, watch)
	progress.Close()
	if err != nil {
		return nil, err
	}
	job.Printed = c.lifetime == boundToOutput
	write := job.WriteSummary
	if c.Quiet && job.IsClean() {
		write = job.WriteStderr
	}
	_ = write(c.Log) // A summary that cannot be shown does not change how the job ended.
	switch job.Status.State {
	case pb.State_SUCCEEDED:
		return job, nil
	case pb.State_KILLED:
		return job, errkind.Errorf(client.ErrJobFailed, "%s was killed; no output was written", c.job)
	}
	return job, errkind.Errorf(client.ErrJobFailed, "%s failed; no output was written", c.job)
}

func (c connection) startDisplay(ctx context.Context) Display {
	if c.NewDisplay != nil {
		return c.NewDisplay(ctx, c.Client, c.job)
	}
	if c.Quiet {
		return render.Quiet{Log: c.Log}
	}
	return render.StartProgress(c.Log, c.job, c.Flags)
}

// follow also outlasts a JobTracker that goes just after the job has ended.
func (c connection) follow(ctx context.Context, watch *client.Watch) (*render.Job, error) {
	for {
		status, err := c.Watch(ctx, watch)
		if err != nil {
			return nil, err
		}
		job, err := c.gather(ctx, status)
		if c.Cluster == nil || !errors.Is(err, client.ErrUnavailable) {
			return job, err
		}
	}
}

// leaveRunning adds to the error of an interrupted wait what can be done next.
func (t *Target) leaveRunning(job string, err error) error {
	if !errors.Is(err, client.ErrInterrupted) {
		return err
	}
	return errkind.Errorf(client.ErrInterrupted,
		"interrupted, but the job goes on. To wait for it, or to end it:\n  %s\n  %s",
		render.JobCommand(t.Flags, "wait", job), render.JobCommand(t.Flags, "kill", job))
}

// Kill ends a job, and returns it once its processes and files are gone.
func (t *Target) Kill(ctx context.Context, job id.Job) (killed *render.Job, err error) {
	err = t.withJob(ctx, job.String(), func(c connection) error {
		status, err := c.Client.Kill(ctx, c.job)
		if err == nil {
			killed, err = c.gather(ctx, status)
		}
		return err
	})
	return killed, err
}

// Remove takes a job that has ended out of the history. Its output stays.
func (t *Target) Remove(ctx context.Context, job id.Job) error {
	var unanswered bool // an earlier try may have removed it
	return t.withJob(ctx, job.String(), func(c connection) error {
		err := c.Client.Remove(ctx, c.job)
		if unanswered && errors.Is(err, client.ErrNotFound) {
			return nil
		}
		unanswered = unanswered || errors.Is(err, client.ErrUnavailable)
		return err
	})
}

// Events hands each event of a job to show: those so far, or with follow all
// until the job ends.
func (t *Target) Events(ctx context.Context, job id.Job, follow bool, show func(*pb.Event)) error {
	watch := &client.Watch{Job: job.String(), OnEvent: show}
	return t.withJob(ctx, watch.Job, func(c connection) error {
		watch.Once = true
		status, err := c.Watch(ctx, watch)
		switch {
		case err != nil || !follow || status.State != pb.State_RUNNING:
			return err
		case c.idle:
			return fmt.Errorf("%s was %s", c.job, embedded.Interrupted(c.job))
		case c.Cluster != nil:
			watch.OnOutage = func(line string) { t.say("%s", line) }
		}
		watch.Once = false
		_, err = c.Watch(ctx, watch)
		return err
	})
}
