package script

import (
	"context"
	"fmt"
	"time"

	"github.com/mrmini/mrmini/internal/attempt"
	"github.com/mrmini/mrmini/internal/config"
)

const (
	firstLook  = 20 * time.Millisecond // Most commands leave nothing, and need no look.
	idleWindow = time.Second
	idleCPU    = 30 * time.Millisecond // what a process may use in a window and be idle
)

// A process is what the kernel tells of one of a command's descendants.
type process struct {
	pid    int
	asleep bool
	cpu    time.Duration // with that of the children it has waited for
}

// activity is a look at the processes that a command has left behind.
type activity struct {
	outputSteps uint64
	cpu         time.Duration
	busy        bool
}

// waitForBackground waits until the processes that outlive a command have
// ended or are idle, and may be killed.
//
// Some are part of the command's work, like the sort in `exec > >(sort)`, and
// killing those would cut the output short. Others would never end, like a
// loop that prints a status every minute. So they are waited for while they
// write, compute, or have a pipe from one another as their input. If that goes
// on past the limit the attempt fails, since its output is not whole.
func (r *running) waitForBackground(ctx context.Context) error {
	limit := config.BackgroundTimeout.Get(r.task.Settings)
	start := time.Now()
	var before *activity
	for pause := firstLook; ; pause = idleWindow {
		select {
		case <-r.family.gone:
			if r.family.orphanFailed {
				r.task.Warn(fmt.Sprintf("%v left a process behind that failed; if the output depends on it, put it in a pipeline or wait for it", r.command))
			}
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
		now, err := r.look()
		switch {
		case err != nil:
			return err
		case before == nil:
		case !now.busy && now.outputSteps == before.outputSteps && (now.cpu-before.cpu).Abs() <= idleCPU:
			r.task.Warn(fmt.Sprintf("%v left idle processes behind, which were killed; if they had more to write, make it wait for them", r.command))
			return nil
		case time.Since(start) > limit:
			return &attempt.UserError{
				Err:  fmt.Errorf("%v left processes behind that were still at work %v later, so its output may not be whole", r.command, limit),
				Hint: "make the command wait for them or stop them, or raise " + config.BackgroundTimeout.Name,
			}
		}
		before = &now
	}
}

func (r *running) look() (activity, error) {
	processes, err := descendants()
	var now activity
	for _, p := range processes {
		now.cpu += p.cpu
		now.busy = now.busy || !p.asleep || readsOtherPipe(p.pid, r.stdin.theirs)
	}
	// Read last, so that it includes what a process wrote before it fell asleep.
	now.outputSteps = r.outputSteps.Load()
	now.busy = now.busy || now.outputSteps%2 == 1 || hasUnreadBytes(r.stdout.ours)
	return now, err
}
