package script

import (
	"context"
	"fmt"
	"strings"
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
	limit := config.BackgroundTimeout.Get(r.task.Settings)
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
		r.task.Progress() // This wait has a limit of its own.
		switch {
		case hasWriter(r.stdout.ours):
			if waited >= limit {
				return false, r.stillOpenError("its stdout", limit, holdersOfPipe(r.stdout.ours))
			}
		case gone == nil:
			return false, nil
		case closed < exitGrace:
			closed += pollInterval
		default:
			holders := holdersOfFilesIn(r.sideDir)
			if len(holders) == 0 {
				return true, nil
			}
			if waited >= limit {
				return false, r.stillOpenError("a file in $mapreduce_task_output_dir", limit, holders)
			}
			closed = 0 // The last of them gets its time to exit too.
		}
	}
}

// outputHolders returns the processes that could add to the command's output.
func (r *runningCommand) outputHolders() []int {
	return append(holdersOfPipe(r.stdout.ours), holdersOfFilesIn(r.sideDir)...)
}

// stillOpenError blames no record: with other input the process might only be quicker.
func (r *runningCommand) stillOpenError(output string, limit time.Duration, holders []int) error {
	holder := "a process"
	if len(holders) > 0 {
		// The last is the deepest. Those above it are mostly shells that wait for it.
		pid := holders[len(holders)-1]
		holder = fmt.Sprintf("`%s` (pid %d)", printable.Short(strings.Join(commandLine(pid), " "), 80), pid)
	}
	return &engine.UserError{
		Err: fmt.Errorf("%v exited, but %v later %s still held %s, so the output may not be whole",
			r.command, limit, holder, output),
		Hint: "if that process has more to write, end the command with `wait`, or raise " +
			config.BackgroundTimeout.Name + "; if not, start it with >/dev/null, as in `helper >/dev/null &`",
	}
}
