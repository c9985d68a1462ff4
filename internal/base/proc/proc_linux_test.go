package proc

import (
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// readAfter signals a child, and describes it once the kernel reports the event.
func readAfter(t *testing.T, child *os.Process, signal syscall.Signal, event int) Info {
	t.Helper()
	check(t, child.Signal(signal))
	check(t, unix.Waitid(unix.P_PID, child.Pid, new(unix.Siginfo), event|unix.WNOWAIT, nil))
	info, err := Read(child.Pid)
	check(t, err)
	return info
}

func TestAProcessIsFollowedToItsEnd(t *testing.T) {
	child := exec.CommandContext(t.Context(), "sleep", "600")
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	check(t, child.Start())
	pid := child.Process.Pid

	stopped := readAfter(t, child.Process, syscall.SIGSTOP, unix.WSTOPPED)
	if stopped.State != Stopped || stopped.Exited || stopped.Parent != os.Getpid() || stopped.Session != pid {
		t.Errorf("got %+v, want a stopped child of %d that leads a session", stopped, os.Getpid())
	}
	all, err := All()
	check(t, err)
	if !slices.ContainsFunc(all, func(info Info) bool { return info.PID == pid }) {
		t.Errorf("All lacks process %d", pid)
	}

	killed := readAfter(t, child.Process, syscall.SIGKILL, unix.WEXITED)
	if killed.State != Zombie || !killed.Exited || killed.Started != stopped.Started {
		t.Errorf("got %+v, want a zombie that started at %s", killed, stopped.Started)
	}
	_ = child.Wait() // It reports the kill.
	if info, err := Read(pid); err == nil {
		t.Errorf("got %+v for a process that is gone", info)
	}
}
