package e2e

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
)

// A sandbox is a user with an empty working directory and a state directory of
// their own. When the test ends, no process that they started may be left, and
// none may have seen a data race.
type sandbox struct {
	t     testing.TB
	dir   string   // where commands run
	state string   // $XDG_STATE_HOME
	env   []string // added to the environment of commands; tests may append
	// mrmini is the command line that runs the binary.
	mrmini []string
}

func newSandbox(t testing.TB) *sandbox {
	t.Helper()
	check(t, noteSources())
	root := t.TempDir()
	s := &sandbox{t: t, dir: filepath.Join(root, "work"), state: filepath.Join(root, "state"), mrmini: []string{mrminiPath}}
	check(t, os.Mkdir(s.dir, 0o755))
	races := filepath.Join(root, "race")
	s.env = []string{s.marker(), "MRMINI_CLUSTER=", "GORACE=atexit_sleep_ms=0 log_path=" + races}
	t.Cleanup(func() {
		s.checkNoProcesses()
		reports, _ := filepath.Glob(races + ".*")
		for _, path := range reports {
			t.Errorf("data race:\n%s", s.read(path))
		}
	})
	return s
}

// marker is in the environment of every process that descends from the
// sandbox's commands, and of no other.
func (s *sandbox) marker() string { return "XDG_STATE_HOME=" + s.state }

// processes returns the command line of each such process by its pid.
func (s *sandbox) processes() map[int]string {
	found := map[int]string{}
	all, _ := procfs.AllProcs() // macOS has no /proc, so none is found there.
	for _, process := range all {
		environment, _ := process.Environ() // It may have ended, or be another user's.
		if slices.Contains(environment, s.marker()) {
			arguments, _ := process.CmdLine()
			found[process.PID] = strings.TrimSpace(strings.Join(arguments, " "))
		}
	}
	return found
}

func (s *sandbox) checkNoProcesses() {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	if eventually(ctx, func() bool { return len(s.processes()) == 0 }) {
		return
	}
	for pid, commandLine := range s.processes() {
		s.t.Errorf("process %d is left: %s", pid, commandLine)
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}

// path makes a name absolute, from the working directory.
func (s *sandbox) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(s.dir, name)
}

// write creates a file with its directories, and returns its path. The file is
// executable if it begins with "#!".
func (s *sandbox) write(name, content string) string {
	s.t.Helper()
	path, mode := s.path(name), os.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
		// A child forked meanwhile would hold the file open, and make it "busy".
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
	}
	check(s.t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(s.t, os.WriteFile(path, []byte(content), mode))
	return path
}

func (s *sandbox) read(name string) string {
	s.t.Helper()
	content, err := os.ReadFile(s.path(name))
	check(s.t, err)
	return string(content)
}

// list returns the names in a directory, in order.
func (s *sandbox) list(dir string) (names []string) {
	s.t.Helper()
	entries, err := os.ReadDir(s.path(dir))
	check(s.t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func (s *sandbox) exists(name string) bool {
	_, err := os.Lstat(s.path(name))
	return err == nil
}
