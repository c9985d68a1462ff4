package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// An outcome is how a command ended.
type outcome struct {
	code           int // -1 after a signal
	stdout, stderr string
}

func (o outcome) String() string {
	return fmt.Sprintf("exit code %d\nstdout: %s\nstderr: %s", o.code, o.stdout, o.stderr)
}

// run runs mrmini, which must succeed, and returns its stdout.
func (s *sandbox) run(args ...string) string {
	s.t.Helper()
	return s.expect(0, args...).stdout
}

// expect runs mrmini, which must exit with the given code.
func (s *sandbox) expect(code int, args ...string) outcome {
	s.t.Helper()
	got := s.try(args...)
	if got.code != code {
		s.t.Fatalf("mrmini %q: want exit code %d, got %v", args, code, got)
	}
	return got
}

// try runs mrmini, which may fail.
func (s *sandbox) try(args ...string) outcome {
	s.t.Helper()
	return s.start(args...).wait()
}

// fsRun runs "mrmini fs" with the words of a line, which must succeed.
func (s *sandbox) fsRun(line string) string {
	s.t.Helper()
	return s.run(append([]string{"fs"}, strings.Fields(line)...)...)
}

// fsFail is fsRun for a line that must exit with 1, and say the given things.
func (s *sandbox) fsFail(line string, said ...string) outcome {
	s.t.Helper()
	got := s.expect(1, append([]string{"fs"}, strings.Fields(line)...)...)
	checkContains(s.t, got.stderr, said...)
	return got
}

// runJSON runs mrmini with --json added, and decodes its stdout into value.
func (s *sandbox) runJSON(value any, args ...string) {
	s.t.Helper()
	decodeJSON(s.t, s.run(append(slices.Clip(args), "--json")...), value)
}

func decodeJSON(t testing.TB, text string, value any) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), value); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
}

// start runs mrmini in the background.
func (s *sandbox) start(args ...string) *background {
	s.t.Helper()
	return s.launch(s.command(s.mrmini[0], slices.Concat(s.mrmini[1:], args)...))
}

// command prepares any program for launch. The caller may set its stdin.
func (s *sandbox) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = s.dir, append(os.Environ(), s.env...)
	return cmd
}

// A background is a command that has started. It is killed when the test ends.
type background struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr transcript
	done           chan struct{}
	err            error // set before done is closed
}

func (s *sandbox) launch(cmd *exec.Cmd) *background {
	s.t.Helper()
	b := &background{t: s.t, cmd: cmd, done: make(chan struct{})}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &b.stdout, &b.stderr, patience/2
	check(s.t, cmd.Start())
	go func() {
		b.err = cmd.Wait()
		close(b.done)
	}()
	s.t.Cleanup(func() {
		_ = cmd.Process.Kill() // it has usually ended
		<-b.done
	})
	return b
}

func (b *background) signal(signal os.Signal) {
	b.t.Helper()
	check(b.t, b.cmd.Process.Signal(signal))
}

func (b *background) ended() bool {
	select {
	case <-b.done:
		return true
	default:
		return false
	}
}

// waitStderr waits until the command has printed the text.
func (b *background) waitStderr(text string) {
	b.t.Helper()
	printed := func() bool { return strings.Contains(b.stderr.String(), text) }
	eventually(b.t.Context(), func() bool { return printed() || b.ended() })
	if !printed() {
		b.t.Fatalf("%q never printed %q; its stderr:\n%s", b.cmd.Args, text, &b.stderr)
	}
}

func (b *background) wait() outcome {
	b.t.Helper()
	select {
	case <-b.done:
	case <-time.After(patience):
		b.t.Fatalf("%q still runs after %v; its stderr:\n%s", b.cmd.Args, patience, &b.stderr)
	}
	if _, exited := errors.AsType[*exec.ExitError](b.err); !exited {
		check(b.t, b.err)
	}
	return outcome{b.cmd.ProcessState.ExitCode(), b.stdout.String(), b.stderr.String()}
}

// A transcript is output that can be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}
