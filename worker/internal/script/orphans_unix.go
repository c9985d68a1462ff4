//go:build unix

package script

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

// Orphans that fail
//
// An orphan is a process that its parent has not waited for, so the worker is the
// only one to learn how it ended. By then nothing tells whether it carried some of
// the command's output. So an orphan's failure is the command's, but for two ends:
//
//   - SIGPIPE. Its reader wanted no more, and that reader is judged by itself.
//   - The command stopped it, as a script does with `kill $keepalive` on its last
//     line. The kernel does not say who sent a signal. We take it for the command's
//     if it is one that people send, if the orphan died no later than the command,
//     and if it was not seen reading a pipe, as a filter does. As that is a guess,
//     it gets a warning.

// stopGrace is how long a process may take to die of the command's signal.
const stopGrace = 250 * time.Millisecond

const hintOrphan = "if the output does not depend on that process, make the command wait for it and ignore its status"

var stopSignals = []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL, syscall.SIGINT, syscall.SIGHUP}

// An orphanReport says how a command's orphans have ended.
type orphanReport struct {
	stopped  bool                 // one seems to have been stopped by the command
	failures []syscall.WaitStatus // each different one
}

func (o *orphanReport) add(status syscall.WaitStatus, mayBeStopped bool) {
	signal := fatalSignal(status)
	switch {
	case status == 0 || signal == syscall.SIGPIPE:
	case mayBeStopped && slices.Contains(stopSignals, signal):
		o.stopped = true
	case !slices.Contains(o.failures, status):
		o.failures = append(o.failures, status)
	}
}

// judgeBackground judges the orphans of a command that has succeeded, and the
// processes that were left and have been killed.
//
// Those might have failed, given time. So once an orphan has failed in this attempt,
// a run that leaves any is no proof of success: the search for bad records would blame
// a good record that only kept the command running for longer.
func (t *task) judgeBackground(r *runningCommand, orphans orphanReport, processesLeft bool) error {
	earlier := &t.program.orphanFailure
	if err := r.judgeOrphans(orphans); err != nil {
		earlier.attempt, earlier.err = t.engine.Attempt, err
		return &engine.UserError{Err: err, Hint: hintOrphan, FromRecord: true}
	}
	if !processesLeft {
		return nil
	}
	if earlier.err != nil && earlier.attempt == t.engine.Attempt {
		return &engine.UserError{Err: earlier.err, Hint: hintOrphan}
	}
	t.engine.Warn(fmt.Sprintf("%v left processes behind that held none of its output, and they were killed; "+
		"make it wait for them if they had work to finish, and stop them if not", r.command))
	return nil
}

// judgeOrphans returns the first failure that the job's settings do not accept.
func (r *runningCommand) judgeOrphans(report orphanReport) error {
	for _, status := range report.failures {
		if !succeeded(status, r.task.Settings) {
			return r.orphanError(status)
		}
		r.warnOfAcceptedCode(status)
	}
	if report.stopped {
		r.task.Warn(fmt.Sprintf("a background process of %v was killed, probably by the command itself; "+
			"if so, make it wait for what it kills, and if not, its output may not be whole", r.command))
	}
	return nil
}

func (r *runningCommand) orphanError(status syscall.WaitStatus) error {
	text := fmt.Sprintf("a background process of %v %s, so the output may not be whole",
		r.command, describeExit(status))
	if lastLine := r.stderrFilter.lastLines(1); len(lastLine) > 0 {
		text += ": " + printable.Line(lastLine)
	}
	return errors.New(text)
}
