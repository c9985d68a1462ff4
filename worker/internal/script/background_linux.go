package script

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

// When a command has ended
//
// A command has ended when it has exited and its output is closed: its stdout, and
// any file in $mapreduce_task_output_dir. Until then more may come, as from the sort in
// `exec > >(sort)`, so we wait. If a process still holds the output at
// mrmini.background.timeout, the attempt fails. What the process does meanwhile is
// never asked, since one that looks idle may yet write.

const (
	pollInterval = 10 * time.Millisecond
	// exitGrace is how long the processes that are left get to exit. One that fails
	// closes its output first, and its status must still be seen.
	exitGrace = time.Second
)

// waitForBackground follows a command's exit, and returns nil once it has ended.
// It reports whether processes are left, which the caller kills.
func (r *runningCommand) waitForBackground(ctx context.Context) (left bool, err error) {
	// Time is counted in pauses, so that it stands still while the attempt is frozen.
	var waited, closed time.Duration
	for gone := r.tree.gone; ; waited += pollInterval {
		select {
		case <-gone:
			gone = nil // A process outside the tree may have been given stdout.
		case <-ctx.Done():
			return false, context.Cause(ctx)
		case <-time.After(pollInterval):
		}
		r.engine.Progress() // This wait has a limit of its own.
		switch {
		case hasWriter(r.stdout.ours):
			if waited >= r.backgroundTimeout {
				return false, r.stillOpenError("its stdout")
			}
		case gone == nil:
			return false, nil
		case closed < exitGrace:
			closed += pollInterval
		case len(r.outputHolders()) == 0:
			return true, nil
		case waited >= r.backgroundTimeout:
			return false, r.stillOpenError("a file in $mapreduce_task_output_dir")
		default:
			closed = 0 // The last of them gets its time to exit too.
		}
	}
}

// outputHolders returns the processes that could add to the command's output, parents first.
func (r *runningCommand) outputHolders() []int {
	sideDir, noSideDir := filepath.EvalSymlinks(r.sideDir) // A command may remove it.
	stdout, noStdout := r.stdout.ours.Stat()
	isOutput := func(descriptor string) bool {
		file, _ := os.Readlink(descriptor) // It may have been closed.
		return noSideDir == nil && strings.HasPrefix(file, sideDir+"/") ||
			noStdout == nil && file == fmt.Sprintf("pipe:[%d]", stdout.Sys().(*syscall.Stat_t).Ino)
	}
	processes, _ := descendants() // If this fails, so does killing them.
	return slices.DeleteFunc(processes, func(pid int) bool {
		return !slices.ContainsFunc(entriesOf(fmt.Sprintf("/proc/%d/fd", pid)), isOutput)
	})
}

// stillOpenError blames no record: with other input the process might only be quicker.
func (r *runningCommand) stillOpenError(output string) error {
	holder := "a process"
	if holders := r.outputHolders(); len(holders) > 0 {
		// The last is the deepest. Those above it are mostly shells that wait for it.
		pid := holders[len(holders)-1]
		argv, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)) // It may have ended.
		line := strings.ReplaceAll(strings.TrimSuffix(string(argv), "\x00"), "\x00", " ")
		holder = fmt.Sprintf("`%s` (pid %d)", printable.Short(line, 80), pid)
	}
	return &engine.UserError{
		Err: fmt.Errorf("%v exited, but %v later %s still held %s, so the output may not be whole",
			r.command, r.backgroundTimeout, holder, output),
		Hint: "if that process has more to write, end the command with `wait`, or raise " +
			config.BackgroundTimeout.Name + "; if not, start it with >/dev/null, as in `helper >/dev/null &`",
	}
}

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

const hintBackground = "if that status is harmless, accept it, as in `helper || true &` or " +
	"`<(grep x f || test $? = 1)`; a script should wait for what it kills"

// backgroundFailures returns how the command's background processes have failed so far,
// and whether one may have been stopped by a script.
func (r *runningCommand) backgroundFailures() (failures []syscall.WaitStatus, stopped bool, err error) {
	orphans := r.tree.failedOrphans() // first, since a wrapper writes to the log before it exits
	log, err := io.ReadAll(r.jobLog)
	failedJobs := map[int]syscall.WaitStatus{}
	returned := map[syscall.WaitStatus]int{} // by wait -n, which does not say whose
	seenTo := map[int]bool{}                 // by the command's wait or kill
	for line := range strings.Lines(string(log)) {
		var event string
		var pid, code int
		_, _ = fmt.Sscan(line, &event, &pid, &code) // A word that is no pid reads as 0.
		switch status := syscall.WaitStatus(code << 8); event {
		case "failed":
			failedJobs[pid] = status
		case "next":
			returned[status]++
		default:
			seenTo[pid] = true
		}
	}
	for pid, status := range failedJobs {
		switch signal := fatalSignal(status); {
		case seenTo[pid], asksToStop(signal), signal == syscall.SIGKILL && sendsKill(r.command.text):
		case returned[status] > 0 && checksWaitNext(r.command.text):
			returned[status]--
		default:
			failures = append(failures, status)
		}
	}
	for pid, orphan := range orphans {
		switch {
		case seenTo[pid]:
		case orphan.mayBeStopped:
			stopped = true
		default:
			failures = append(failures, orphan.status)
		}
	}
	slices.Sort(failures)
	return slices.Compact(failures), stopped, err
}

func asksToStop(signal syscall.Signal) bool {
	return signal == syscall.SIGTERM || signal == syscall.SIGINT || signal == syscall.SIGHUP
}

// judgeBackground judges the background processes of a command that has succeeded: those
// that have ended, and those that were left and have been killed.
//
// The latter might have failed, given time. So once one has failed in this attempt,
// a run that leaves any is no proof of success: the search for bad records would blame
// a good record that only kept the command running for longer.
func (r *runningCommand) judgeBackground(failures []syscall.WaitStatus, stopped, processesLeft bool) error {
	earlier := &r.backgroundFailure
	for _, status := range failures {
		if fatalSignal(status) != syscall.SIGPIPE && !r.accept(status) {
			earlier.attempt = r.engine.Attempt
			earlier.err = fmt.Errorf("a background process of %v %s, so the output may not be whole%s",
				r.command, describeExit(status), r.lastWords())
			return &engine.UserError{Err: earlier.err, Hint: hintBackground, FromRecord: true, Kind: r.kindOf(status)}
		}
	}
	if stopped {
		r.engine.Warn(fmt.Sprintf("a background process of %v was killed, probably by the script that started it; "+
			"if so, make it wait for what it kills, and if not, its output may not be whole", r.command))
	}
	if !processesLeft {
		return nil
	}
	if earlier.err != nil && earlier.attempt == r.engine.Attempt {
		return &engine.UserError{Err: earlier.err, Hint: hintBackground}
	}
	r.engine.Warn(fmt.Sprintf("%v left processes behind that held none of its output, and they were killed; "+
		"make it wait for them if they had work to finish, and stop them if not", r.command))
	return nil
}
