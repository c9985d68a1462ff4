package jobcmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/embedded"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/jobspec"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/render"
	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// Run runs a job to its end, like Wait, or with t.Detach until the cluster has it.
func (t *Target) Run(ctx context.Context, job jobspec.Job) (result *render.Job, err error) {
	if t.Cluster == nil {
		return t.runEmbedded(ctx, job)
	}
	t.note("Running on the cluster in %s", t.Cluster.Dir)
	err = t.onceOnCluster(func(c *client.Client) error {
		if _, err := t.lookAtCluster(ctx, c, &job); err != nil {
			return err
		}
		s, err := t.prepare(ctx, job)
		if err != nil {
			return err
		}
		started, err := t.submit(ctx, c, s, nil)
		if s.Close(); err != nil {
			return err
		}
		if t.Cluster.Dashboard != "" {
			// The token stays out of logs and cron mail.
			t.note("Watch it at %s", t.Cluster.DashboardURL(started.Id, render.IsTerminal(t.Log)))
		}
		if t.Detach {
			result = &render.Job{Status: started.JobStatus}
			return nil
		}
		running := connection{Client: c, Target: t, job: started.Id}
		result, err = running.wait(ctx, started.pastEvents)
		return running.leaveRunning(err)
	})
	return result, err
}

// lookAtCluster tells a job of the trackers, and returns them. A cluster that is down is an
// error now, where later it is waited for.
func (t *Target) lookAtCluster(ctx context.Context, c *client.Client, job *jobspec.Job) (trackers []*pb.TrackerStatus, err error) {
	err = c.AcrossFailover(ctx, func() (err error) {
		trackers, err = c.Trackers(ctx)
		return err
	})
	job.OnOtherHosts, job.Trackers = !t.Cluster.IsOnThisMachine(), t.describeTrackers(trackers)
	return trackers, err
}

func (t *Target) runEmbedded(ctx context.Context, job jobspec.Job) (ended *render.Job, err error) {
	var run *embedded.Run
	defer func() {
		if run == nil {
			return
		}
		// Of a printed job, only the logs of a failure are worth keeping.
		if err := run.Close(t.printed && !errors.Is(err, client.ErrJobFailed)); err != nil {
			t.warn("cannot tidy up after the run: " + err.Error())
		}
	}()
	start := func(ctx context.Context, s *jobspec.Submission) (err error) {
		if run == nil {
			run, err = embedded.Start(ctx, s, t.Hosts, t.warn)
		}
		return err
	}
	if t.Hosts == nil {
		t.note("Running embedded, without a cluster (slots: %d map, %[1]d reduce)", embedded.Slots())
	} else { // Only they can tell whether their programs have changed, so they start sooner.
		t.note("Starting a tracker on %s", printable.Count(len(t.Hosts), "host"))
		job.OnOtherHosts, job.AskHosts = true, func(ctx context.Context, s *jobspec.Submission) error {
			if err := start(ctx, s); err != nil {
				return err
			}
			_, err := run.AwaitHosts(ctx, s)
			return err
		}
	}
	s, err := t.prepare(ctx, job)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	if err := start(ctx, s); err != nil {
		return nil, interruptedOr(ctx, err)
	}
	var started *startedJob
	err = run.Monitor(ctx, func(ctx context.Context, c *client.Client) (err error) {
		if started, err = t.submitEmbedded(ctx, c, job, s, run); err != nil {
			return interruptedOr(ctx, err)
		}
		ended, err = connection{Client: c, Target: t, job: started.Id}.wait(ctx, started.pastEvents)
		return err
	})
	if started != nil && ended == nil && !t.piped && config.ResumeRetention.Get(s.Settings) > 0 {
		return nil, fmt.Errorf("%w. %s", err, t.Rerun.AfterInterruption())
	}
	return ended, err
}

// submitEmbedded first lets an interrupted job end. If that has published the output, it is either
// the job to resume, or else the new one must be checked against what is there now.
func (t *Target) submitEmbedded(ctx context.Context, c *client.Client, job jobspec.Job, s *jobspec.Submission, run *embedded.Run,
) (*startedJob, error) {
	last, err := c.LastJob(ctx, s.Spec.Output)
	if err != nil {
		return nil, err
	}
	if last.Status == nil || !isRunning(last) && last.Status.Id != run.Interrupted {
		return t.submit(ctx, c, s, run)
	}
	ending, past := connection{Client: c, Target: t, job: last.Status.Id}, &client.Watch{Job: last.Status.Id}
	if err := ending.catchUp(ctx, past); err != nil {
		return nil, err
	}
	ended, err := ending.follow(ctx, past.NextEvent)
	switch {
	case err != nil:
		return nil, err
	case ended.Status.State != pb.State_SUCCEEDED:
		run.Interrupted = ending.job // Its run may have died before it was recorded.
		return t.submit(ctx, c, s, run)
	case s.Resume && s.WhyNotResume(last.ResumeKey) == "":
		t.note("%s", render.Resumed(ended.Status))
		return &startedJob{ended.Status, past.NextEvent}, nil
	}
	t.note("The interrupted %s had done all its tasks, and has now published its output", ending.job)
	if s, err = t.prepare(ctx, job); err != nil {
		return nil, err
	}
	defer s.Close()
	run.Interrupted = ""
	return t.submit(ctx, c, s, run)
}

func interruptedOr(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return errkind.Errorf(client.ErrInterrupted, "interrupted")
	}
	return err
}
