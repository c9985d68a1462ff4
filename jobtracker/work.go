package jobtracker

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/commit"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/jobtracker/internal/scheduler"
	"github.com/mrmini/mrmini/jobtracker/internal/steps"
)

// probeInterval is how often the storage of a step that takes long is probed.
const probeInterval = time.Second

// perform carries out a slow step outside the loop, and reports back. A step
// that a stop interrupts is not a failure: the next start repeats it.
func (l *loop) perform(ctx context.Context, work scheduler.Work) {
	failure := l.runStep(ctx, work)
	if ctx.Err() == nil {
		_ = l.do(func() { steps.Report(l.scheduler, work, failure) })
	}
}

// runStep gives a step up as soon as its storage is found to be down. The step
// itself would wait in silence, where the scheduler says why the job waits.
func (l *loop) runStep(ctx context.Context, work scheduler.Work) error {
	settings, err := config.Check(work.Plan.Job.Spec.Settings)
	if err != nil {
		return err
	}
	store := l.files.ForJob(settings)
	defer store.Close()
	committer, err := commit.For(store, work.Plan.Job)
	if err != nil {
		return err
	}
	if l.fence != nil {
		committer = committer.Fenced(l.fence)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	var prober sync.WaitGroup
	defer prober.Wait()
	defer cancel(nil)
	prober.Go(func() {
		for sleep.For(ctx, probeInterval) == nil {
			err := store.Probe(ctx, []string{string(work.Plan.Job.Spec.Output)})
			if err != nil {
				cancel(fmt.Errorf("%w: %w", storage.ErrUnavailable, err))
			}
		}
	})
	observed := storage.WhenWaiting(ctx, func(reason error) {
		if reason != nil {
			cancel(reason)
		}
	})
	err = steps.Run(observed, work, committer, store)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
