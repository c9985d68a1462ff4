package jobcmd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/cluster"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/embedded"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/render"
	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// ErrUpToDate is what Submit and Run return when --if-changed finds nothing to do.
var ErrUpToDate = errors.New("the output is up to date")

// Submit gives a job to the cluster, which t must have.
func (t *Target) Submit(ctx context.Context, job client.Job) (status *pb.JobStatus, err error) {
	t.note("Running on the cluster in %s", t.Cluster.Dir)
	job.OnOtherHosts = t.Cluster.Local == nil
	err = t.onceOnCluster(func(c *client.Client) error {
		// A cluster that is down is an error now, where later it is waited for.
		var trackers []*pb.TrackerStatus
		err := c.AcrossFailover(ctx, func() (err error) {
			trackers, err = c.Trackers(ctx)
			return err
		})
		if err != nil {
			return err
		}
		if config.Overwrites(job.Settings.Over(t.Cluster.Settings)) {
			t.describeTrackers(trackers, &job)
		}
		submission, err := t.prepare(ctx, job, t.Cluster.Access(), t.Cluster.Settings)
		if err != nil {
			return err
		}
		defer submission.Close()
		if submission.Resume {
			t.note("Starting afresh: only an embedded run is resumed, since a cluster's jobs go on by themselves")
		}
		slow := t.announceSlowSubmit()
		defer slow.Stop()
		status, err = c.Submit(ctx, submission, func(line string) {
			slow.Stop() // It would give the wrong reason.
			t.say("%s", line)
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	t.note("%s", render.Started(status))
	if t.Cluster.Dashboard != "" {
		// The token stays out of logs and cron mail.
		t.note("Watch it at %s", t.Cluster.DashboardURL(status.Id, render.IsTerminal(t.Log)))
	}
	return status, nil
}

// Run runs a job to its end, like Wait. resume is the command that would
// continue an embedded run.
func (t *Target) Run(ctx context.Context, job client.Job, resume []string) (ended *render.Job, err error) {
	if t.Cluster == nil {
		return t.runEmbedded(ctx, job, resume)
	}
	status, err := t.Submit(ctx, job)
	if err != nil {
		return nil, err
	}
	err = t.onceOnCluster(func(c *client.Client) error {
		ended, err = connection{Client: c, Target: t, job: status.Id}.wait(ctx, &client.Watch{})
		if ended == nil && t.lifetime != lasting {
			return killAbandoned(ctx, c, status.Id, err)
		}
		return err
	})
	if t.lifetime != lasting {
		return ended, err
	}
	return ended, t.leaveRunning(status.Id, err)
}

func (t *Target) runEmbedded(ctx context.Context, job client.Job, resume []string) (ended *render.Job, err error) {
	t.note("Running embedded, without a cluster (slots: %d map, %[1]d reduce)", embedded.Slots())
	submission, err := t.prepare(ctx, job, &pb.Access{}, nil)
	if err != nil {
		return nil, err
	}
	defer submission.Close()
	slow := t.announceSlowSubmit()
	run, err := embedded.Start(ctx, submission)
	slow.Stop()
	if err != nil && ctx.Err() != nil {
		return nil, errkind.Errorf(client.ErrInterrupted, "interrupted while starting")
	} else if err != nil {
		return nil, err
	}
	defer func() {
		// Only the logs of a job that failed are worth keeping.
		run.Forget = t.lifetime == boundToOutput && !errors.Is(err, client.ErrJobFailed)
		if err := run.Close(); err != nil {
			t.say("warning: cannot tidy up after the run: %v", err)
		}
	}()
	t.announceRun(run)
	err = run.Attend(ctx, func(ctx context.Context, c *client.Client) error {
		watch := &client.Watch{NextEvent: run.PastEvents}
		ended, err = connection{Client: c, Target: t, job: run.Job.Id}.wait(ctx, watch)
		if ended == nil && t.lifetime != lasting {
			return killAbandoned(ctx, c, run.Job.Id, err)
		}
		return err
	})
	if err != nil && ended == nil && t.lifetime == lasting {
		advice := "; to continue"
		if len(run.Doubts) > 0 {
			advice = ", but --resume alone would discard it, as " + run.Doubts[0] + ". To continue if nothing has changed"
			resume = append(slices.Clip(resume), "-D", client.Trust)
		}
		err = fmt.Errorf("%w. Finished work is kept%s, run this in the same directory:\n  %s",
			err, advice, render.CommandLine(resume...))
	}
	return ended, err
}

func (t *Target) prepare(
	ctx context.Context, job client.Job, access *pb.Access, defaults config.Settings,
) (*client.Submission, error) {
	job.StateDirs = []string{cluster.StateDir()}
	if t.Cluster != nil {
		job.StateDirs = append(job.StateDirs, t.Cluster.Dir)
	}
	submission, err := client.Prepare(ctx, job, access, defaults)
	if err != nil {
		return nil, err
	}
	for _, warning := range submission.Warnings {
		t.say("warning: %s", warning)
	}
	if submission.UpToDate {
		submission.Close()
		t.note("Nothing to do: this same job made %s from this same input", submission.Spec.Output)
		return nil, ErrUpToDate
	}
	if submission.Outdated != "" {
		t.note("Making the output again: %s", submission.Outdated)
	}
	if submission.SkipsRecords() {
		t.note("Skipping bad records, within a budget of %d (%s)",
			config.SkipBudget.Get(submission.Settings), config.SkipBudget.Name)
	}
	return submission, nil
}

// announceSlowSubmit says why nothing seems to happen, unless it is stopped first.
func (t *Target) announceSlowSubmit() *time.Timer {
	const quietWait = 10 * time.Second
	return time.AfterFunc(quietWait, func() {
		t.note("Still submitting: the input is listed and cut into splits, which may mean reading it; Ctrl-C ends that")
	})
}

func (t *Target) announceRun(run *embedded.Run) {
	if run.Afresh != "" {
		t.note("Starting afresh: %s", run.Afresh)
	}
	if run.Resumed {
		t.note("%s", render.Resumed(run.Job))
	} else {
		t.note("%s", render.Started(run.Job))
	}
}
