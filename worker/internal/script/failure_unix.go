//go:build unix

package script

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/base/procgroup"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

// A shell's exit codes.
const (
	exitNotFound   = 127
	exitSignalBase = 128 // plus the number of the signal that killed its child
)

const hintMissing = "ship the program with --file (streaming: -file), or install it on every tracker's host"

// succeeded reports whether a job's settings take status for success.
func succeeded(status syscall.WaitStatus, settings config.Settings) bool {
	if !status.Exited() {
		return false
	}
	return !config.ExitIsFailure.Get(settings) || slices.Contains(config.ExitOK.Get(settings), status.ExitStatus())
}

// warnOfAcceptedCode warns if a status that the settings take for success may be a
// crash: Python, for one, exits with grep's code for no match. A crash leaves a message.
func (r *runningCommand) warnOfAcceptedCode(status syscall.WaitStatus) {
	const linesShown = 3
	stderr := r.stderrFilter.lastLines(linesShown)
	if status.ExitStatus() == 0 || len(stderr) == 0 {
		return
	}
	setting := config.ExitOK.Name
	if !config.ExitIsFailure.Get(r.task.Settings) {
		setting = config.ExitIsFailure.Name
	}
	r.task.Warn(fmt.Sprintf("%v exited with code %d, which %s makes a success; "+
		"if it crashed, its output is not whole; its stderr ends: %s",
		r.command, status.ExitStatus(), setting, printable.Line(stderr)))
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
func (c command) exitError(status syscall.WaitStatus, lastStderr []byte) error {
	if failure := c.diagnose(); failure != nil {
		return failure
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
	if len(lastStderr) > 0 {
		text += ": " + printable.Line(lastStderr)
	}
	return &engine.UserError{Err: fmt.Errorf("%v %s", c, text), Hint: hint, FromRecord: true}
}

// adviceToAccept says how to accept an exit code from one stage. It does not name
// mrmini.exit.ok, which accepts it from every stage of every command of the job.
func (c command) adviceToAccept(stage string, code int) string {
	advice := fmt.Sprintf("write that stage as { %s || test $? = %d; }", stage, code)
	if _, isShell := c.shellText(); !isShell {
		advice += " in a shell script"
	}
	return advice
}

// diagnose looks for a fault in the files that a failed command runs, since the
// kernel and the shell report those as some other file's absence.
func (c command) diagnose() *engine.UserError {
	for _, program := range c.programs() {
		fault, hint := faultOf(program)
		if fault != "" {
			return &engine.UserError{Err: fmt.Errorf("%v cannot start: %q %s", c, program, fault), Hint: hint}
		}
	}
	return nil
}

// programs returns the first word of the command, or of each stage of a plain
// pipeline. Only a shell could tell what other shell text runs.
func (c command) programs() []string {
	text, isShell := c.shellText()
	if !isShell {
		return c.argv[:1]
	}
	var programs []string
	for stage := range strings.SplitSeq(text, "|") {
		if words := strings.Fields(stage); len(words) > 0 {
			programs = append(programs, words[0])
		}
		if strings.ContainsAny(stage, `'"\`) {
			break
		}
	}
	return programs
}

// faultOf says why the file at path cannot be run, if it is there and cannot.
func faultOf(path string) (fault, hint string) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return "", ""
	}
	if procgroup.OnNoexecMount(path) {
		return "is on a file system that is mounted noexec", noexecHint(path)
	}
	if unix.Access(path, unix.X_OK) != nil {
		return "is not executable", "give it chmod +x, or name its interpreter in the command"
	}
	shebang, isScript := bytes.CutPrefix(firstLine(path), []byte("#!"))
	words := strings.Fields(string(shebang))
	if !isScript || len(words) == 0 {
		return "", ""
	}
	if bytes.HasSuffix(shebang, []byte("\r")) {
		return "has a #! line that ends in CRLF, a Windows line end",
			"convert it with dos2unix, or name its interpreter in the command"
	}
	if _, err := os.Stat(words[0]); err != nil {
		return fmt.Sprintf("needs the interpreter %q, which was not found", words[0]),
			"correct its #! line, or install that on every tracker's host"
	}
	return "", ""
}

func noexecHint(path string) string {
	const orInterpreter = ", or name its interpreter in the command"
	if filepath.IsAbs(path) {
		return "move it, or ship it with --file" + orInterpreter
	}
	return "set " + config.LocalDirs.Name + " to a directory that allows programs" + orInterpreter
}

// firstLine returns as much of a file's first line as the kernel reads.
func firstLine(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 256))
	line, _, _ := bytes.Cut(start, []byte("\n"))
	return line
}
