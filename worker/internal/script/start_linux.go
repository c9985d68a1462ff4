package script

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
	"mvdan.cc/sh/v3/syntax"

	"github.com/mrmini/mrmini/internal/base/procgroup"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

// stdio is a process's standard input, output and error.
type stdio [3]*os.File

// start starts the command and returns its pid, for the caller to wait for.
func (c command) start(ofTask variables, jobLog string, files stdio) (pid int, err error) {
	holdsNUL := func(word string) bool { return strings.Contains(word, "\x00") }
	if len(c.argv) == 0 || slices.ContainsFunc(c.argv, holdsNUL) {
		return 0, &engine.UserError{Err: fmt.Errorf("%v is empty or holds a NUL", c)}
	}
	env := maps.Clone(ofTask)
	maps.Copy(env, c.env)
	if pid, ok := c.startSimple(env, files); ok {
		return pid, nil
	}
	path, err := c.find(env["PATH"])
	if err == nil {
		pid, err = spawn(path, c.argvToRun(jobLog), env, files)
	}
	if errors.Is(err, syscall.ENOEXEC) { // Shells and Java take a file with no #! line for a shell script.
		pid, err = spawn("/bin/sh", slices.Concat([]string{"sh", path}, c.argv[1:]), env, files)
	}
	if err != nil {
		return 0, c.startError(err)
	}
	return pid, nil
}

func spawn(path string, argv []string, env variables, files stdio) (pid int, err error) {
	return syscall.ForkExec(path, argv, &syscall.ProcAttr{Env: env.list(), Files: []uintptr{files[0].Fd(), files[1].Fd(), files[2].Fd()}})
}

// find looks for the program in the task's directory and then on the PATH: the
// command's own first, and then the worker's.
func (c command) find(searchPath string) (string, error) {
	name := c.argv[0]
	if strings.Contains(name, "/") {
		return name, nil
	}
	if info, err := os.Stat(name); err == nil && !info.IsDir() && !c.isShell {
		return "./" + name, nil
	}
	for _, dir := range filepath.SplitList(searchPath) {
		path, err := exec.LookPath(filepath.Join(dir, name))
		if err == nil && filepath.IsAbs(dir) {
			return path, nil
		}
	}
	return exec.LookPath(name)
}

// startError tells what is wrong with a command from what is wrong with this
// machine at the moment.
func (c command) startError(err error) error {
	passing := []error{syscall.EAGAIN, syscall.ENOMEM, syscall.EMFILE, syscall.ENFILE, syscall.ETXTBSY, syscall.EIO}
	for _, errno := range passing {
		if errors.Is(err, errno) {
			return fmt.Errorf("start %v: %w", c, err)
		}
	}
	failure := c.diagnose()
	switch {
	case failure != nil:
		return failure
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		return &engine.UserError{
			Err:  fmt.Errorf("%v cannot start: %q was not found", c, c.argv[0]),
			Hint: hintMissing, CannotRun: true,
		}
	case errors.Is(err, syscall.E2BIG):
		return &engine.UserError{
			Err:  fmt.Errorf("%v cannot start: its arguments and environment are too large", c),
			Hint: "ship long scripts and values as files",
		}
	}
	return &engine.UserError{Err: fmt.Errorf("%v cannot start: %w", c, err)}
}

// diagnose looks for a fault in the files that a failed command runs, since the
// kernel and the shell report those as some other file's absence.
func (c command) diagnose() *engine.UserError {
	for _, program := range c.programs() {
		fault, hint := faultOf(program)
		if fault != "" {
			return &engine.UserError{Err: fmt.Errorf("%v cannot start: %q %s", c, program, fault), Hint: hint, CannotRun: true}
		}
	}
	return nil
}

// programs returns the first word of the command, or of each stage at the top level of
// its text, up to an && or ||. Only a shell could tell what else it has run.
func (c command) programs() (programs []string) {
	if c.text == nil {
		return c.argv[:1]
	}
	for _, statement := range c.text.File.Stmts {
		for _, stage := range stagesOf(firstPipeline(statement)) {
			if call, ok := stage.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 {
				programs = append(programs, c.text.Unquoted(call.Args[0]))
			}
		}
	}
	return programs
}

func firstPipeline(statement *syntax.Stmt) *syntax.Stmt {
	if list, ok := statement.Cmd.(*syntax.BinaryCmd); ok && !isPipe(list) {
		return firstPipeline(list.X)
	}
	return statement
}

// faultOf says why the file at path cannot be run, if it is there and cannot.
func faultOf(path string) (fault, hint string) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return "", ""
	}
	const orInterpreter = ", or name its interpreter in the command"
	if procgroup.OnNoexecMount(path) {
		hint = "set " + config.LocalDirs.Name + " to a directory that allows programs"
		if filepath.IsAbs(path) {
			hint = "move it, or ship it with --file"
		}
		return "is on a file system that is mounted noexec", hint + orInterpreter
	}
	if unix.Access(path, unix.X_OK) != nil {
		return "is not executable", "give it chmod +x" + orInterpreter
	}
	shebang, isScript := bytes.CutPrefix(firstLine(path), []byte("#!"))
	words := strings.Fields(string(shebang))
	if !isScript || len(words) == 0 {
		return "", ""
	}
	if bytes.HasSuffix(shebang, []byte("\r")) {
		return "has a #! line that ends in CRLF, a Windows line end", "convert it with dos2unix" + orInterpreter
	}
	if _, err := os.Stat(words[0]); err != nil {
		return fmt.Sprintf("needs the interpreter %q, which was not found", words[0]),
			"correct its #! line, or install that on every tracker's host"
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
