package script

import (
	"bytes"
	"fmt"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/base/procgroup"
	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/worker/internal/badrecord"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

// A shell's exit codes.
const (
	exitCannotRun  = 126
	exitNotFound   = 127
	exitSignalBase = 128 // plus the number of the signal that killed its child
)

const hintMissing = "ship the program with --file (streaming: -file), or install it on every tracker's host"

// succeeded reports whether a job's settings take status for success.
func (o *options) succeeded(status syscall.WaitStatus) bool {
	return status.Exited() && (o.anyExitIsOK || slices.Contains(o.okExitCodes, status.ExitStatus()))
}

// accept is succeeded, with a warning if the status may yet be a crash: Python, for one,
// exits with grep's code for no match. A crash leaves a message.
func (r *runningCommand) accept(status syscall.WaitStatus) bool {
	const linesShown = 3
	stderr := r.stderrFilter.lastLines(linesShown)
	if r.succeeded(status) && status.ExitStatus() != 0 && len(stderr) > 0 {
		setting := config.ExitOK.Name
		if r.anyExitIsOK {
			setting = config.ExitIsFailure.Name
		}
		r.engine.Warn(fmt.Sprintf("%v exited with code %d, which %s makes a success; "+
			"if it crashed, its output is not whole; its stderr ends: %s",
			r.command, status.ExitStatus(), setting, printable.Line(stderr)))
	}
	return r.succeeded(status)
}

// lastWords returns the last line of stderr, if any, to go at the end of an error.
func (r *runningCommand) lastWords() string {
	if line := r.stderrFilter.lastLines(1); len(line) > 0 {
		return ": " + printable.Line(line)
	}
	return ""
}

// fatalSignal returns the signal that killed a process, or that a shell's exit code
// stands for, or 0.
func fatalSignal(status syscall.WaitStatus) syscall.Signal {
	if status.Signaled() {
		return status.Signal()
	}
	signal := syscall.Signal(status.ExitStatus() - exitSignalBase)
	if unix.SignalName(signal) == "" {
		return 0
	}
	return signal
}

// describeExit completes a sentence whose subject is the process.
func describeExit(status syscall.WaitStatus) string {
	signal := fatalSignal(status)
	switch {
	case status.Signaled():
		return fmt.Sprintf("was killed by signal %d (%s)", signal, unix.SignalName(signal))
	case signal != 0:
		return fmt.Sprintf("exited with code %d, a shell's code for %s", status.ExitStatus(), unix.SignalName(signal))
	}
	return fmt.Sprintf("exited with code %d", status.ExitStatus())
}

// exitError explains a status that is not success.
func (r *runningCommand) exitError(status syscall.WaitStatus) error {
	c, lastStderr := r.command, r.stderrFilter.lastLines(1)
	if failure := c.diagnose(); failure != nil {
		return failure
	}
	if fatalSignal(status) == syscall.SIGTERM {
		_ = sleep.For(r.engine.Context(), procgroup.SignalSpread)
	}
	text := describeExit(status)
	var hint string
	code := status.ExitStatus()
	switch {
	case status.Signal() == syscall.SIGKILL:
		hint = "the machine may have run out of memory"
	case code == exitSignalBase+int(syscall.SIGPIPE):
		hint = "if a later command of the pipeline stops reading on purpose, as head does, " +
			c.adviceToAccept("COMMAND", code)
	case bytes.HasPrefix(lastStderr, []byte("BrokenPipeError:")):
		hint = "if a later command of the pipeline stops reading on purpose, begin the script with " +
			"signal.signal(signal.SIGPIPE, signal.SIG_DFL)"
	case code == exitNotFound:
		hint = hintMissing
	case code == 1 && len(lastStderr) == 0:
		text += " and no message; if that only means that grep matched nothing, " +
			c.adviceToAccept("grep PATTERN", code)
	}
	// A program that is missing or cannot run is its host's fault, even if only some records need it.
	cannotRun := code == exitNotFound || code == exitCannotRun
	return &engine.UserError{
		Err: fmt.Errorf("%v %s%s", c, text, r.lastWords()), Hint: hint, Kind: r.kindOf(status),
		FromRecord: !cannotRun, CannotRun: cannotRun,
	}
}

func (r *runningCommand) kindOf(status syscall.WaitStatus) badrecord.Kind {
	return badrecord.KindOf(describeExit(status), string(r.stderrFilter.lastLines(1)))
}

func (r *runningCommand) timeoutError() error {
	return &engine.UserError{
		Err:  fmt.Errorf("%v timed out after %v", r.command, r.commandTimeout),
		Hint: "if it is only slow, raise --timeout", FromRecord: true, Kind: badrecord.Hang,
	}
}

// adviceToAccept says how to accept an exit code from one stage. It does not name
// mrmini.exit.ok, which accepts it from every stage of every command of the job.
func (c command) adviceToAccept(stage string, code int) string {
	advice := fmt.Sprintf("write that stage as { %s || test $? = %d; }", stage, code)
	if !c.isShell {
		advice += " in a shell script"
	}
	return advice
}
