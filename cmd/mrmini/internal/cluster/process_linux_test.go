package cluster

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/mrmini/mrmini/internal/base/proc"
)

// startFamily runs a script as a daemon, and waits until it has so many members.
func startFamily(t *testing.T, script string, members int) (process, family) {
	t.Helper()
	cmd := exec.Command("bash", "-c", script+"\n: >ready; wait")
	cmd.Dir = t.TempDir()
	p, err := startDetached(cmd)
	check(t, err)
	var f family
	t.Cleanup(func() { check(t, append(f, p.family()...).kill(context.Background())) })
	check(t, poll(t.Context(), signalTimeout, func(context.Context) (string, error) {
		_, err := os.Stat(filepath.Join(cmd.Dir, "ready"))
		if f = p.family(); err != nil || len(f) < members {
			return "the family to start", nil
		}
		return "", nil
	}))
	return p, f
}

// scattered has a child, a child in another session, and an orphan.
const scattered = "sleep 600 & setsid sleep 600 & (sleep 600 &)"

func TestAReusedPIDIsNotSignalled(t *testing.T) {
	p, _ := startFamily(t, "sleep 600 &", 2)
	for _, stale := range []process{{p.PID, "an earlier start"}, {}} {
		check(t, stale.signal(syscall.SIGKILL))
		check(t, stale.terminate(t.Context()))
	}
	// Signals arrive in order, so a process that stops was not killed before.
	check(t, p.freeze(t.Context()))
	if !p.alive() {
		t.Error("the process was killed")
	}
}

func TestFreezeStopsAFamilyThatKeepsForking(t *testing.T) {
	p, _ := startFamily(t, scattered+"; while :; do sleep 0 | cat; done &", 5)
	for range 10 {
		check(t, p.freeze(t.Context()))
		frozen := p.family()
		if len(frozen) < 5 {
			t.Fatalf("the family is only %+v", frozen)
		}
		// One that was in the kernel stops on its way out.
		check(t, poll(t.Context(), signalTimeout, func(context.Context) (string, error) {
			for _, member := range frozen {
				if state, alive := member.state(); alive && state != proc.Stopped && state != proc.Blocked {
					return fmt.Sprintf("%+v to stop", member), nil
				}
			}
			return "", nil
		}))
		check(t, p.thaw())
		for _, member := range p.family() {
			if member.paused() {
				t.Fatalf("%+v is still stopped", member)
			}
		}
	}
	check(t, p.freeze(t.Context())) // so that the clean-up finds them all
}

func TestTerminateEndsAFrozenFamily(t *testing.T) {
	p, members := startFamily(t, scattered, 4)
	check(t, p.freeze(t.Context()))
	check(t, p.terminate(t.Context()))
	for _, member := range members {
		if member.alive() {
			t.Errorf("%+v is left", member)
		}
	}
}

func TestKillAloneLeavesTheFamilyRunning(t *testing.T) {
	p, members := startFamily(t, scattered, 4)
	check(t, p.freeze(t.Context()))
	check(t, p.killAlone(t.Context()))
	for _, member := range members {
		if member.alive() != (member != p) || member.paused() {
			t.Errorf("%+v: alive is %v, stopped is %v", member, member.alive(), member.paused())
		}
	}
}

func TestInspectReadsPastAnOddName(t *testing.T) {
	p, _ := startFamily(t, `sleep 600 & printf 'a) Z 1 (b' >/proc/$$/comm`, 2)
	info, err := proc.Read(p.PID)
	if alive := err == nil && p.alive(); !alive || info.Parent != os.Getpid() || info.Session != p.PID {
		t.Errorf("got %+v, %v", info, alive)
	}
}

func TestNoDaemonStartsBesideOneOfAnotherProtocol(t *testing.T) {
	c := &Cluster{Local: &Local{Shape: Shape{Trackers: 1, LocalDirs: 1}, FirstPort: lowestPort}}
	check(t, c.createKeys(t.TempDir()))
	check(t, c.save())
	p, _ := startFamily(t, "sleep 600 &", 2)
	check(t, os.Mkdir(filepath.Join(c.Dir, pidDir), 0o700))
	record := fmt.Appendf(nil, `{"pid": %d, "started": %q}`, p.PID, p.Started)
	check(t, os.WriteFile(filepath.Join(c.Dir, pidDir, "jobtracker"), record, 0o600))

	_, started := Start(t.Context(), c.Dir, StartOptions{})
	_, restarted := Act(t.Context(), c.Dir, Restart, "jobtracker", nil)
	status, err := c.Status(t.Context())
	check(t, err)
	for _, said := range []any{started, restarted, status.Problems} {
		if !strings.Contains(fmt.Sprint(said), "another version of mrmini runs as jobtracker:") {
			t.Errorf("got %v", said)
		}
	}
	if running := c.running(); len(running) != 1 || !p.alive() {
		t.Errorf("%v run, want only the daemon that did", running)
	}
	check(t, Stop(t.Context(), c.Dir))
	if p.alive() {
		t.Error("Stop left the daemon running")
	}
}
