package jobcmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/render"
	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// Status returns what is known about a job now.
func (t *Target) Status(ctx context.Context, job id.Job) (*render.Job, error) {
	return t.gatherAfter(ctx, job, (*client.Client).Status)
}

// Kill ends a job, and returns it once it has ended.
func (t *Target) Kill(ctx context.Context, job id.Job) (*render.Job, error) {
	return t.gatherAfter(ctx, job, (*client.Client).Kill)
}

func (t *Target) gatherAfter(
	ctx context.Context, job id.Job, call func(*client.Client, context.Context, string) (*pb.JobStatus, error),
) (known *render.Job, err error) {
	err = t.withJob(ctx, job.String(), func(c connection) error {
		status, err := call(c.Client, ctx, c.job)
		if err == nil {
			known, err = c.gather(ctx, status)
		}
		return err
	})
	return known, err
}

// gather adds to a status all else that a summary needs.
func (c connection) gather(ctx context.Context, status *pb.JobStatus) (*render.Job, error) {
	if c.interrupted != "" && status.State == pb.State_RUNNING {
		status.Waiting = c.interrupted
	}
	job := &render.Job{Status: status, Flags: c.Flags, Printed: c.printed, Rerun: c.Rerun}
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
	err = t.withJob(ctx, job.String(), func(c connection) error {
		past := &client.Watch{Job: c.job} // It is for "job events" to show.
		if err = c.catchUp(ctx, past); err == nil {
			ended, err = c.wait(ctx, past.NextEvent)
		}
		return c.leaveRunning(err)
	})
	return ended, err
}

// catchUp runs a watch up to the present. It fails for a job that would never end.
func (c connection) catchUp(ctx context.Context, watch *client.Watch) error {
	watch.Once = true
	status, err := c.Watch(ctx, watch)
	watch.Once = false
	if err == nil && c.interrupted != "" && status.State == pb.State_RUNNING {
		return fmt.Errorf("%s was %s", c.job, c.interrupted)
	}
	return err
}

// wait is Wait, from a given event on.
func (c connection) wait(ctx context.Context, nextEvent int64) (*render.Job, error) {
	job, err := c.follow(ctx, nextEvent)
	switch {
	case err != nil && c.piped:
		return nil, c.killAbandoned(ctx, err)
	case err != nil:
		return nil, err
	case c.Quiet && job.IsClean():
		fmt.Fprint(c.Log, job.Stderr())
	default:
		fmt.Fprint(c.Log, job.Summary())
	}
	switch job.Status.State {
	case pb.State_SUCCEEDED:
		return job, nil
	case pb.State_KILLED:
		return job, errkind.Errorf(client.ErrJobFailed, "%s was killed; no output was written", c.job)
	}
	return job, errkind.Errorf(client.ErrJobFailed, "%s failed; no output was written", c.job)
}

// follow shows a job until it ends. It outlasts a cluster's JobTracker, also one that
// goes just after that end.
func (c connection) follow(ctx context.Context, nextEvent int64) (*render.Job, error) {
	var display Display
	if c.NewDisplay != nil {
		display = c.NewDisplay(ctx, c.Client, c.job)
	} else {
		display = render.StartProgress(c.Log, c.job, c.Flags, c.Quiet)
	}
	defer display.Close()
	watch := &client.Watch{Job: c.job, NextEvent: nextEvent, OnEvent: display.Event, OnStatus: display.Status}
	if c.Cluster != nil {
		watch.OnOutage = display.Outage
	}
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
func (c connection) leaveRunning(err error) error {
	if c.piped || !errors.Is(err, client.ErrInterrupted) {
		return err
	}
	return errkind.Errorf(client.ErrInterrupted,
		"interrupted, but the job goes on. To wait for it, or to end it:\n  %s\n  %s",
		c.Flags.Command("job", "wait", c.job), c.Flags.Command("job", "kill", c.job))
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
	watch := &client.Watch{Job: job.String(), OnEvent: show, Once: true}
	return t.withJob(ctx, watch.Job, func(c connection) error {
		if follow {
			if err := c.catchUp(ctx, watch); err != nil {
				return err
			}
			if c.Cluster != nil {
				watch.OnOutage = t.say
			}
		}
		_, err := c.Watch(ctx, watch)
		return err
	})
}
