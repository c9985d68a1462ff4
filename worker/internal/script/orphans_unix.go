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

var stopSignals = []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL, syscall.SIGINT, syscall.SIGHUP}

// An orphanReport says how a command's orphans have ended.
type orphanReport struct {
	ended    int
	stopped  bool                 // one seems to have been stopped by the command
	failures []syscall.WaitStatus // each different one
}

func (o *orphanReport) add(status syscall.WaitStatus, mayBeStopped bool) {
	o.ended++
	signal := fatalSignal(status)
	switch {
	case status == 0 || signal == syscall.SIGPIPE:
	case mayBeStopped && slices.Contains(stopSignals, signal):
		o.stopped = true
	case !slices.Contains(o.failures, status):
		o.failures = append(o.failures, status)
	}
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
	return &engine.UserError{
		Err:        errors.New(text),
		Hint:       "if the output does not depend on that process, make the command wait for it and ignore its status",
		FromRecord: true,
	}
}
