package script

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

// Waiting for background processes
//
// A command may end and leave processes behind. Some are part of its work, like
// the sort in `exec > >(sort)`, and killing those would cut the output short.
// Others never end, like a keep-alive loop that prints a status every minute. To
// wait for stdout to close would not do, since both kinds inherit it. So we sample
// the processes each second, and compare each sample with the one before:
//
//   - They are working if one computes, writes, or has a pipe from another as its
//     input, or if output has come from one that is still there. We wait. At
//     mrmini.background.timeout the attempt fails, since its output is not whole.
//   - They are idle but may yet write if one holds stdout, like `curl URL &` before
//     the answer comes. We wait as long, and then kill them with a warning.
//   - Otherwise they are idle for good, and are killed at once with that warning.
//
// A keep-alive holds stdout too. It is spared the wait by either of two signs: it
// prints reporter lines, or it is in a `sleep` that outlasts the timeout.

const (
	firstPause = 20 * time.Millisecond // Most commands leave nothing, and need no sample.
	idleWindow = time.Second
	idleCPU    = 30 * time.Millisecond // what a process may use in a window and be idle
)

// A process is what the kernel tells of one of a command's descendants.
type process struct {
	pid, parent int
	asleep      bool
	cpu         time.Duration // with that of the children it has waited for
}

// A sample is the state of the processes that a command has left behind.
type sample struct {
	busy     bool // one is running, or reads a pipe from another
	mayWrite bool // one holds stdout, and could wake up in time to use it
	backlog  bool // we have yet to take some of their output

	// Totals so far.
	cpu           time.Duration
	outputSteps   uint64
	reporterLines uint64
	orphansEnded  int
}

// A backgroundWatch draws conclusions from a series of samples.
type backgroundWatch struct {
	last        sample
	writerAlive bool // output has come since a process last ended
	keepAlive   bool // a reporter line has come
}

// observe takes the next sample, and reports whether the processes are working.
func (w *backgroundWatch) observe(now sample) (working bool) {
	before := w.last
	w.last = now
	wrote := now.outputSteps != before.outputSteps
	computed := (now.cpu - before.cpu).Abs() > idleCPU
	if now.orphansEnded != before.orphansEnded {
		w.writerAlive = false
	} else if wrote && !before.backlog { // A backlog may be the command's own.
		w.writerAlive = true
	}
	if now.reporterLines != before.reporterLines {
		w.keepAlive = true
	}
	return now.busy || now.backlog || wrote || computed || w.writerAlive
}

// waitForBackground returns nil once the processes that outlive a command have
// ended, or may be killed.
func (r *runningCommand) waitForBackground(ctx context.Context) error {
	limit := config.BackgroundTimeout.Get(r.task.Settings)
	start := time.Now()
	var watch *backgroundWatch
	for pause := firstPause; ; pause = idleWindow {
		select {
		case <-r.tree.gone:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
		r.task.Progress() // This wait has a limit of its own.
		now, err := r.takeSample(limit)
		if err != nil {
			return err
		}
		if watch == nil {
			watch = &backgroundWatch{last: now}
			continue
		}
		working := watch.observe(now)
		overdue := time.Since(start) > limit
		switch {
		case working && overdue:
			return r.stillWorkingError(limit)
		case working:
			continue
		case overdue || !now.mayWrite || watch.keepAlive:
			r.task.Warn(fmt.Sprintf("%v left idle processes behind, which were killed; "+
				"make it wait for them if they had more to write, and stop them if not", r.command))
			return nil
		}
	}
}

func (r *runningCommand) stillWorkingError(limit time.Duration) error {
	return &engine.UserError{
		Err: fmt.Errorf("%v left processes behind that were still at work %v later, so its output may not be whole",
			r.command, limit),
		Hint: "make the command wait for them or stop them, or raise " + config.BackgroundTimeout.Name,
	}
}

func (r *runningCommand) takeSample(limit time.Duration) (sample, error) {
	processes, err := descendants()
	if err != nil {
		return sample{}, err
	}
	var now sample
	for _, p := range processes {
		now.cpu += p.cpu
		now.busy = now.busy || !p.asleep || readsOtherPipe(p.pid, r.stdin.theirs)
	}
	now.mayWrite = r.mayWriteWithin(limit, processes)
	// These are read last, to include what a process did before it fell asleep.
	now.backlog = hasUnreadBytes(r.stdout.ours)
	now.outputSteps = r.outputSteps.Load()
	now.backlog = now.backlog || now.outputSteps%2 == 1
	now.reporterLines = r.stderrFilter.reporterLines.Load()
	now.orphansEnded = r.tree.orphanReport().ended
	return now, nil
}

// mayWriteWithin reports whether a process holds stdout, other than a `sleep` and
// a shell that waits for a sleep of at least that long.
func (r *runningCommand) mayWriteWithin(limit time.Duration, processes []process) bool {
	silent := map[int]bool{}
	for _, p := range processes {
		length, isSleep := sleepLength(commandLine(p.pid))
		if isSleep {
			silent[p.pid] = true
		}
		if isSleep && length >= limit.Seconds() {
			silent[p.parent] = true
		}
	}
	for _, p := range processes {
		if !silent[p.pid] && holdsPipe(p.pid, r.stdout.ours) {
			return true
		}
	}
	return false
}

// sleepLength returns the seconds of a command such as `sleep 60` or `sleep 5m`.
func sleepLength(argv []string) (seconds float64, isSleep bool) {
	if len(argv) != 2 || filepath.Base(argv[0]) != "sleep" {
		return 0, false
	}
	units := map[string]float64{"": 1, "s": 1, "m": 60, "h": 60 * 60, "d": 24 * 60 * 60}
	number := strings.TrimRight(argv[1], "smhd")
	count, err := strconv.ParseFloat(number, 64) // It takes "infinity", as sleep does.
	if err != nil {
		return 0, false
	}
	return count * units[argv[1][len(number):]], true
}
