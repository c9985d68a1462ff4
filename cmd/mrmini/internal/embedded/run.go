package embedded

import (
	"context"
	"errors"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/fingerprint"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/jobspec"
	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/base/sleep"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// checkInterval is how often a run makes sure that its daemons can work.
const checkInterval = time.Second

// Slots is how many maps, and how many reduces, a run has going at once.
func Slots() int { return runtime.GOMAXPROCS(0) }

// A Run is a job on daemons in this process. It holds the lock on its output.
type Run struct {
	Job *pb.JobStatus // as it stood at the start
	// Resumed is set if the job is an earlier run's. Otherwise Afresh may say
	// why it is not.
	Resumed bool
	Afresh  string
	// Doubts say why --resume would not continue this run.
	Doubts []string
	// PastEvents is how many events the job had when it was resumed.
	PastEvents int64

	dir     stateDir
	lock    *os.File
	daemons *daemons
}

// Start resumes the last run for the same output, if s asks for that and nothing
// has changed. Otherwise it discards that run and submits s. The caller closes
// the result.
func Start(ctx context.Context, s *jobspec.Submission) (*Run, error) {
	dir := dirOf(s.Spec.Output)
	lock, _, err := dir.acquire(ctx)
	if err != nil {
		return nil, err
	}
	if lock == nil {
		return nil, errkind.Errorf(client.ErrOutputExists,
			"another run is writing %s: wait for it, or choose another output ('mrmini job list --local' shows it)",
			s.Spec.Output)
	}
	expire(ctx)
	r := &Run{dir: dir, lock: lock}
	if err := r.start(ctx, s); err != nil {
		// A directory in which no job was ever accepted is removed.
		return nil, errors.Join(err, r.Close(r.Job == nil && len(dir.jobs()) == 0))
	}
	return r, nil
}

func (r *Run) start(ctx context.Context, s *jobspec.Submission) error {
	now := s.ToResume()
	if !s.TrustsUnseen {
		r.Doubts = now.Doubts()
	}
	if err := r.resume(ctx, s, now); err != nil {
		return err
	}
	if !r.Resumed {
		if err := r.submit(ctx, s, now); err != nil {
			return err
		}
	}
	if err := r.dir.write(addressFile, r.daemons.jobTracker.Addr()); err != nil {
		return err
	}
	_, err := r.daemons.recordJobs(ctx)
	return err
}

func (r *Run) submit(ctx context.Context, s *jobspec.Submission, now fingerprint.Fingerprint) error {
	settings, err := r.dir.settingsFor(s.Settings)
	if err != nil {
		return err
	}
	// From here on the last job cannot be resumed, and there may be something to
	// clean up after a crash.
	err = errors.Join(r.dir.write(unfinishedFile, unfinished{}), r.dir.removeLocalDirs(settings))
	if err := errors.Join(err, r.dir.write(settingsFile, settings.Bytes())); err != nil {
		return err
	}
	if r.daemons, err = startDaemons(ctx, r.dir, Slots(), killJobs); err != nil {
		return err
	}
	if err := r.daemons.check(ctx); err != nil {
		return err
	}
	if r.Job, err = r.daemons.client.Submit(ctx, s.Spec, s.Parcels, func(string) {}); err != nil {
		return err
	}
	return r.dir.write(unfinishedFile, unfinished{r.Job.Id, now})
}

// Monitor calls follow with a client of the run's JobTracker. If the daemons
// can no longer work, it ends follow's context and returns the reason.
func (r *Run) Monitor(ctx context.Context, follow func(context.Context, *client.Client) error) error {
	ctx, cancel := context.WithCancel(ctx)
	var checking sync.WaitGroup
	var trouble error
	checking.Go(func() {
		for trouble == nil && sleep.For(ctx, checkInterval) == nil {
			trouble = r.daemons.check(ctx)
		}
		cancel()
	})
	err := follow(ctx, r.daemons.client)
	cancel()
	checking.Wait()
	if trouble != nil && errors.Is(err, client.ErrInterrupted) {
		return trouble
	}
	return err
}

// Close stops the daemons. A job that has not ended can be resumed, unless forget
// is set, which removes the state directory.
func (r *Run) Close(forget bool) error {
	err := os.RemoveAll(r.dir.path(addressFile))
	if r.daemons != nil {
		err = errors.Join(err, r.daemons.close())
	}
	if forget {
		err = errors.Join(err, r.dir.remove())
	}
	return errors.Join(err, r.lock.Close())
}
