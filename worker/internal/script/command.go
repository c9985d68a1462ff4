package script

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/mrmini/mrmini/internal/base/printable"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

// The roles of commands.
const (
	mapper   = "mapper"
	combiner = "combiner"
	reducer  = "reducer"
)

// A command is a program to run, with its part in the job.
type command struct {
	role string
	argv []string
	env  []string // beyond the task's
	file string   // a mapper's input
	// cursor numbers the items of its input. A combiner has none.
	cursor *engine.Cursor
}

func (c command) isPaced() bool {
	if c.cursor == nil {
		return false
	}
	_, paced := c.cursor.PaceFrom()
	return paced
}

func newCommand(role string, spec *pb.Command, env []string) command {
	c := command{role: role, env: env}
	for _, word := range spec.Argv {
		c.argv = append(c.argv, string(word))
	}
	return c
}

func (c command) String() string {
	text, ok := c.shellText()
	if !ok {
		text = strings.Join(c.argv, " ")
	}
	return fmt.Sprintf("the %s `%s`", c.role, printable.Short(text, 80))
}

// start starts the command and returns its pid, for the caller to wait for.
func (c command) start(env []string, jobLog string, stdin, stdout, stderr *os.File) (int, error) {
	holdsNUL := func(word string) bool { return strings.Contains(word, "\x00") }
	if len(c.argv) == 0 || slices.ContainsFunc(c.argv, holdsNUL) {
		return 0, &engine.UserError{Err: fmt.Errorf("%v is empty or holds a NUL", c)}
	}
	path, err := c.find(env)
	if err != nil {
		return 0, c.startError(err)
	}
	start := func(path string, argv []string) (*os.Process, error) {
		child := exec.Cmd{Path: path, Args: argv, Env: slices.Concat(env, c.env)}
		child.Stdin, child.Stdout, child.Stderr = stdin, stdout, stderr
		err := child.Start()
		return child.Process, err
	}
	child, err := start(path, c.argvToRun(jobLog))
	if errors.Is(err, syscall.ENOEXEC) {
		// Shells and Java take a file with no #! line for a shell script.
		child, err = start("/bin/sh", slices.Concat([]string{"sh", path}, c.argv[1:]))
	}
	if err != nil {
		return 0, c.startError(err)
	}
	pid := child.Pid
	_ = child.Release() // It only closes a handle.
	return pid, nil
}

// find looks for the program in the task's directory and then on the PATH: the
// command's own first, and then the worker's.
func (c command) find(env []string) (string, error) {
	name := c.argv[0]
	if strings.Contains(name, "/") {
		return name, nil
	}
	if _, isShell := c.shellText(); !isShell {
		if info, err := os.Stat(name); err == nil && !info.IsDir() {
			return "./" + name, nil
		}
	}
	for _, dir := range filepath.SplitList((&variables{list: env}).get("PATH")) {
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
			Hint: hintMissing,
		}
	case errors.Is(err, syscall.E2BIG):
		return &engine.UserError{
			Err:  fmt.Errorf("%v cannot start: its arguments and environment are too large", c),
			Hint: "ship long scripts and values as files",
		}
	}
	return &engine.UserError{Err: fmt.Errorf("%v cannot start: %w", c, err)}
}
