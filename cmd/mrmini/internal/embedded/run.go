package embedded

import (
	"context"
	"errors"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/jobspec"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/remote"
	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/config"
)

// checkInterval is how often a run makes sure that its daemons can work.
const checkInterval = time.Second

// Slots is how many maps, and how many reduces, a run has going at once.
func Slots() int { return runtime.GOMAXPROCS(0) }

// A Run is daemons in this process, for a job with one output. It holds the lock on that.
type Run struct {
	// Interrupted is the job, if any, that an earlier run left running. The daemons kill it or,
	// if it was publishing, let it finish.
	Interrupted string

	dir      stateDir
	output   []byte
	settings config.Settings // of the daemons
	warn     func(text string)
	lock     *os.File
	daemons  *daemons
}

// Start starts the daemons for a job, whose tasks run here unless there are hosts. The
// caller closes the result.
func Start(ctx context.Context, s *jobspec.Submission, hosts []remote.Host, warn func(text string)) (*Run, error) {
	return startIn(ctx, dirOf(s.Spec.Output), s, hosts, warn)
}

func startIn(ctx context.Context, dir stateDir, s *jobspec.Submission, hosts []remote.Host, warn func(text string)) (*Run, error) {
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
	r := &Run{dir: dir, output: s.Spec.Output, warn: warn, lock: lock}
	if err := r.start(ctx, s, hosts); err != nil {
		return nil, errors.Join(err, r.Close(false))
	}
	return r, nil
}

func (r *Run) start(ctx context.Context, s *jobspec.Submission, hosts []remote.Host) (err error) {
	if r.settings, err = r.dir.settingsFor(s.Settings); err != nil {
		return err
	}
	r.makeRoom(ctx, !s.Resume)
	if job := r.dir.workHolder(); job != nil && isRunning(job) {
		r.Interrupted = job.Id
	}
	// From here on there may be something to clean up after a crash.
	err = errors.Join(r.dir.write(unfinishedFile, unfinished{}), r.dir.removeLocalDirs(r.settings))
	if err := errors.Join(err, r.dir.write(settingsFile, r.settings.Bytes())); err != nil {
		return err
	}
	if hosts != nil {
		err = r.startOnHosts(ctx, s, hosts)
	} else if r.daemons, err = startDaemons(ctx, r.dir, loopback, Slots(), killJobs); err == nil {
		err = r.daemons.check(ctx)
	}
	if err != nil {
		return err
	}
	return r.dir.write(addressFile, r.daemons.address)
}

// Record notes that the run has submitted or resumed a job, so that other commands find it.
func (r *Run) Record(ctx context.Context, s *jobspec.Submission) error {
	if r.daemons.hosts != nil {
		r.daemons.hosts.JobRuns(ctx)
	}
	_, err := r.daemons.recordJobs(context.WithoutCancel(ctx))
	return errors.Join(err, r.dir.write(unfinishedFile, unfinished{len(s.ToResume().Doubts()) > 0}))
}

// Monitor calls use with a client of the run's JobTracker. If the daemons
// can no longer work, it ends use's context and returns the reason.
func (r *Run) Monitor(ctx context.Context, use func(context.Context, *client.Client) error) error {
	ctx, cancel := context.WithCancel(ctx)
	var checking sync.WaitGroup
	var trouble error
	checking.Go(func() {
		var madeRoom time.Time
		for trouble == nil && sleep.For(ctx, checkInterval) == nil {
			if r.makeRoom(ctx, false) {
				madeRoom = time.Now()
			}
			// The tracker sees new room only when it next looks at its directories.
			if time.Since(madeRoom) > 2*config.LocalDirCheckInterval.Get(r.settings) {
				trouble = r.daemons.check(ctx)
			}
		}
		cancel()
	})
	err := use(ctx, r.daemons.client)
	cancel()
	checking.Wait()
	if trouble != nil && errors.Is(err, client.ErrInterrupted) {
		return trouble
	}
	return err
}

// Close stops the daemons. A job that has not ended can be resumed, unless forget
// is set, which removes the state directory. So does a first run that made no job.
func (r *Run) Close(forget bool) error {
	err := os.RemoveAll(r.dir.path(addressFile))
	if r.daemons != nil {
		err = errors.Join(err, r.daemons.close())
	}
	if forget || len(r.dir.jobs()) == 0 {
		err = errors.Join(err, r.dir.remove())
	}
	return errors.Join(err, r.lock.Close())
}
