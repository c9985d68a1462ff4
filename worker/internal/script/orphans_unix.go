//go:build unix

package script

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"syscall"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

// Background processes that fail
//
// The job log says how the jobs in the command's own text have ended. Of the processes
// that its programs start we see only the orphans, which their parents have not waited
// for. A failure of either kind is the command's, but for two ends:
//
//   - SIGPIPE. Its reader wanted no more, and that reader is judged by itself.
//   - The command stopped it. The job log knows that of a kill in the command's text.
//     But a script too may end with `kill $keepalive`, and the kernel does not say who
//     sent a signal. So an orphan that may have died of that gets only a warning.

const hintOrphan = "if that status is harmless, accept it, as in `helper || true &` or `<(grep x f || test $? = 1)`; " +
	"a script should wait for what it kills"

// An orphan is how one has ended.
type orphan struct {
	status syscall.WaitStatus
	// leftWriting says that it held the output when the command exited, with no signal on its way.
	leftWriting   bool
	beforeCommand bool // it ended while the command ran
	ownGroup      bool // it had left the command's process group
}

// mayBeStopped reports whether the signal of a script that was done with it can explain
// an orphan's end. SIGKILL is also the OOM killer's, so it passes only as the command ends.
func (o orphan) mayBeStopped() bool {
	signal := fatalSignal(o.status)
	return !o.leftWriting && (asksToStop(signal) || signal == syscall.SIGKILL && !o.beforeCommand)
}

// killedWithGroup reports whether an orphan has ended as the child of `timeout -s KILL`
// does. That kills its whole group, itself too, and the command judges its status.
func (o orphan) killedWithGroup() bool {
	return o.ownGroup && !o.leftWriting && fatalSignal(o.status) == syscall.SIGKILL
}

func asksToStop(signal syscall.Signal) bool {
	return signal == syscall.SIGTERM || signal == syscall.SIGINT || signal == syscall.SIGHUP
}

// A backgroundReport says how a command's background processes have ended.
type backgroundReport struct {
	stopped  bool                 // an orphan may have been stopped by a script
	failures []syscall.WaitStatus // each different one, in order
}

func (r *runningCommand) backgroundReport() (backgroundReport, error) {
	orphans := r.tree.failedOrphans() // first, since a wrapper writes to the log before it exits
	log, err := io.ReadAll(r.jobLog)
	text, _ := r.command.shellText()
	report := backgroundReport{failures: failedJobs(text, log, orphans)}
	for _, orphan := range orphans {
		switch {
		case orphan.killedWithGroup():
		case orphan.mayBeStopped():
			report.stopped = true
		default:
			report.failures = append(report.failures, orphan.status)
		}
	}
	slices.Sort(report.failures)
	report.failures = slices.DeleteFunc(slices.Compact(report.failures), func(status syscall.WaitStatus) bool {
		return fatalSignal(status) == syscall.SIGPIPE
	})
	return report, err
}

// judgeBackground judges the background processes of a command that has succeeded: those
// that have ended, and those that were left and have been killed.
//
// The latter might have failed, given time. So once one has failed in this attempt,
// a run that leaves any is no proof of success: the search for bad records would blame
// a good record that only kept the command running for longer.
func (t *task) judgeBackground(r *runningCommand, report backgroundReport, processesLeft bool) error {
	earlier := &t.program.orphanFailure
	if err := r.judgeOrphans(report); err != nil {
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
func (r *runningCommand) judgeOrphans(report backgroundReport) error {
	for _, status := range report.failures {
		if !succeeded(status, r.task.Settings) {
			return r.orphanError(status)
		}
		r.warnOfAcceptedCode(status)
	}
	if report.stopped {
		r.task.Warn(fmt.Sprintf("a background process of %v was killed, probably by the script that started it; "+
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
