//go:build unix

package script

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/mrmini/mrmini/internal/attempt"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/printable"
)

// A shell's exit codes.
const (
	exitNotFound   = 127
	exitSignalBase = 128 // plus the number of the signal that killed its child
)

const hintMissing = "ship the program with --file (streaming: -file), or install it on every tracker's host"

// succeeded reports whether a job's settings take status for success.
func succeeded(status syscall.WaitStatus, settings config.Settings) bool {
	return status.Exited() && (!config.ExitIsFailure.Get(settings) || slices.Contains(config.ExitOK.Get(settings), status.ExitStatus()))
}

// exitError explains a status that is not success.
func (c command) exitError(status syscall.WaitStatus, lastStderr []byte) error {
	if failure := c.diagnose(); failure != nil {
		return failure
	}
	code := status.ExitStatus()
	text, hint := fmt.Sprintf("exited with code %d", code), ""
	switch signal := unix.SignalName(syscall.Signal(code - exitSignalBase)); {
	case status.Signaled():
		text = fmt.Sprintf("was killed by signal %d (%s)", status.Signal(), unix.SignalName(status.Signal()))
		if status.Signal() == syscall.SIGKILL {
			hint = "the machine may have run out of memory"
		}
	case signal != "":
		text += ", a shell's code for " + signal
		if signal == "SIGPIPE" {
			hint = fmt.Sprintf("if a later command of the pipeline stops reading on purpose, as head does, set -D %s=0,%d", config.ExitOK.Name, code)
		}
	case code == exitNotFound:
		hint = hintMissing
	case code == 1 && len(lastStderr) == 0:
		text += fmt.Sprintf(" and no message; if that only means that nothing matched, as with grep, set -D %s=0,1", config.ExitOK.Name)
	}
	if len(lastStderr) > 0 {
		text += ": " + printable.Line(lastStderr)
	}
	return &attempt.UserError{Err: fmt.Errorf("%v %s", c, text), Hint: hint, FromRecord: true}
}

// diagnose looks for a fault in the files that a failed command runs, since the
// kernel and the shell report those as some other file's absence.
func (c command) diagnose() *attempt.UserError {
	for _, program := range c.programs() {
		if fault, hint := faultOf(program); fault != "" {
			return &attempt.UserError{Err: fmt.Errorf("%v cannot start: %q %s", c, program, fault), Hint: hint}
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
	if unix.Access(path, unix.X_OK) != nil {
		return "is not executable", "give it chmod +x, or name its interpreter in the command"
	}
	shebang, isScript := bytes.CutPrefix(firstLine(path), []byte("#!"))
	words := strings.Fields(string(shebang))
	if !isScript || len(words) == 0 {
		return "", ""
	}
	if bytes.HasSuffix(shebang, []byte("\r")) {
		return "has a #! line that ends in CRLF, a Windows line end", "convert it with dos2unix, or name its interpreter in the command"
	}
	if _, err := os.Stat(words[0]); err != nil {
		return fmt.Sprintf("needs the interpreter %q, which was not found", words[0]), "correct its #! line, or install that on every tracker's host"
	}
	return "", ""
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
