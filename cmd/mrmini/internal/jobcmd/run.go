package jobshell

import (
	"context"
	"fmt"

	"github.com/mrmini/mrmini/internal/client"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/embedded"
	"github.com/mrmini/mrmini/internal/report"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// Submit gives a job to the cluster, which t must have.
func (t *Target) Submit(ctx context.Context, job client.Job) (status *pb.JobStatus, err error) {
	t.say("Running on the cluster in %s", t.Cluster.Dir)
	err = t.OnCluster(func(c *client.Client) error {
		// A cluster that is down is an error now, where later it is waited for.
		if _, err := c.Trackers(ctx); err != nil {
			return err
		}
		submission, err := t.prepare(ctx, job, t.Cluster.Access(), t.Cluster.Settings)
		if err != nil {
			return err
		}
		defer submission.Close()
		if submission.Resume {
			t.say("Starting afresh: only an embedded run is resumed, since a cluster's jobs go on by themselves")
		}
		status, err = c.Submit(ctx, submission, func() { t.say("The JobTracker does not answer; trying again") })
		return err
	})
	if err != nil {
		return nil, err
	}
	t.say("%s", report.Started(status))
	if t.Cluster.Dashboard != "" {
		t.say("Watch it at %s", t.Cluster.DashboardURL(status.Id))
	}
	return status, nil
}

// Run runs a job to its end, like Wait. resume is the command that would
// continue an embedded run.
func (t *Target) Run(ctx context.Context, job client.Job, resume []string) (ended *report.Job, err error) {
	if t.Cluster == nil {
		return t.runEmbedded(ctx, job, resume)
	}
	status, err := t.Submit(ctx, job)
	if err != nil {
		return nil, err
	}
	err = t.OnCluster(func(c *client.Client) error {
		ended, err = connection{Client: c, Target: t, job: status.Id}.wait(ctx, &client.Watch{})
		return err
	})
	return ended, t.leaveRunning(status.Id, err)
}

func (t *Target) runEmbedded(ctx context.Context, job client.Job, resume []string) (ended *report.Job, err error) {
	t.say("Running embedded, without a cluster (slots: %d map, %[1]d reduce)", embedded.Slots())
	submission, err := t.prepare(ctx, job, &pb.Access{}, nil)
	if err != nil {
		return nil, err
	}
	defer submission.Close()
	run, err := embedded.Start(ctx, submission)
	if err != nil && ctx.Err() != nil {
		return nil, client.Errorf(client.ErrInterrupted, "interrupted while starting")
	} else if err != nil {
		return nil, err
	}
	defer func() {
		if err := run.Close(); err != nil {
			t.say("warning: cannot tidy up after the run: %v", err)
		}
	}()
	t.announceRun(run)
	err = run.Attend(ctx, func(ctx context.Context, c *client.Client) error {
		ended, err = connection{Client: c, Target: t, job: run.Job.Id}.wait(ctx, &client.Watch{NextEvent: run.PastEvents})
		return err
	})
	if err != nil && ended == nil {
		err = fmt.Errorf("%w. Finished work is kept; to continue, run this in the same directory:\n  %s", err, report.CommandLine(resume...))
	}
	return ended, err
}

func (t *Target) prepare(ctx context.Context, job client.Job, access *pb.Access, defaults config.Settings) (*client.Submission, error) {
	submission, err := client.Prepare(ctx, job, access, defaults)
	if err != nil {
		return nil, err
	}
	for _, warning := range submission.Warnings {
		t.say("warning: %s", warning)
	}
	if settings := submission.Settings; config.SkipMapRecords.Get(settings) > 0 || config.SkipReduceGroups.Get(settings) > 0 {
		t.say("Skipping bad records, within a budget of %d (%s)", config.SkipBudget.Get(settings), config.SkipBudget.Name)
	}
	return submission, nil
}

func (t *Target) announceRun(run *embedded.Run) {
	if run.Afresh != "" {
		t.say("Starting afresh: %s", run.Afresh)
	}
	if run.Resumed {
		t.say("%s", report.Resumed(run.Job))
	} else {
		t.say("%s", report.Started(run.Job))
	}
}
