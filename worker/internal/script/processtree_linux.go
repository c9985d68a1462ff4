package script

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mrmini/mrmini/internal/base/proc"
)

// A processTree is a command and all of its descendants.
//
// They stay in the worker's process group, so that they die with the attempt,
// and so cannot be killed as a group. Instead the worker adopts their orphans,
// which makes the tree exactly the processes below it.
type processTree struct {
	status chan syscall.WaitStatus // the command's own
	gone   chan struct{}           // closed when no process is left

	mu      sync.Mutex
	orphans map[int]orphan // by pid, those that have failed
}

// An orphan is how one has failed.
type orphan struct {
	status syscall.WaitStatus
	// mayBeStopped says that the signal of a script that was done with it can explain its end.
	mayBeStopped bool
}

// newProcessTree takes over a command that this process has started as a subreaper. The
// caller must kill the tree before it starts another.
func newProcessTree(pid int, outputHolders func() []int) *processTree {
	t := &processTree{status: make(chan syscall.WaitStatus, 1), gone: make(chan struct{}), orphans: map[int]orphan{}}
	go t.reap(pid, outputHolders)
	return t
}

// reap collects the status of every child of this process, until none is left.
func (t *processTree) reap(command int, outputHolders func() []int) {
	defer close(t.gone)
	commandReaped := false
	var writers []int // those that the command has left to finish its output, with no signal on its way
	for {
		pid, group, status, err := reapChild()
		signal, leftWriting := fatalSignal(status), slices.Contains(writers, pid)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return
		case !commandReaped && pid == command: // Afterwards another process may get its pid.
			commandReaped = true
			if hasChildren, _ := peek(unix.P_ALL, 0); hasChildren { // Most commands are spared a pass over /proc.
				writers = slices.DeleteFunc(outputHolders(), isSignalled)
			}
			t.status <- status
		case signal == syscall.SIGKILL && group != syscall.Getpgrp() && !leftWriting:
			// `timeout -s KILL` kills its whole group, itself too, and the command judges its status.
		case status != 0:
			// SIGKILL is also the OOM killer's, so it may be a script's only as the command ends.
			_, commandExited := peek(unix.P_PID, command)
			mayBeStopped := asksToStop(signal) || signal == syscall.SIGKILL && (commandReaped || commandExited)
			t.mu.Lock()
			t.orphans[pid] = orphan{status, mayBeStopped && !leftWriting}
			t.mu.Unlock()
		}
	}
}

// failedOrphans returns the orphans that have failed so far, by pid.
func (t *processTree) failedOrphans() map[int]orphan {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.orphans)
}

// kill returns once no process is left.
func (t *processTree) kill() error {
	const patience = 30 * time.Second
	start := time.Now()
	for pause := time.Millisecond; time.Since(start) < patience; pause = min(2*pause, time.Second) {
		select {
		case <-t.gone:
			return nil
		case <-time.After(pause):
		}
		// A process may fork between the listing and the signal; hence the loop.
		processes, err := descendants()
		if err != nil {
			return err
		}
		for _, pid := range processes {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
	return fmt.Errorf("a command's processes are still there %v after SIGKILL", patience)
}

// descendants returns the processes below this one, parents first.
func descendants() ([]int, error) {
	all, err := proc.All()
	if err != nil {
		return nil, err
	}
	children := map[int][]int{} // by parent
	for _, info := range all {
		children[info.Parent] = append(children[info.Parent], info.PID)
	}
	found := children[os.Getpid()]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
	}
	return found, nil
}

// reapChild waits for any child to end. It also returns the process group that it was in.
func reapChild() (pid, group int, status syscall.WaitStatus, err error) {
	var info unix.Siginfo
	if err := unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOWAIT, nil); err != nil {
		return 0, 0, 0, err
	}
	// Siginfo does not name si_pid, which starts a union that is aligned for pointers.
	pid = int((*struct {
		_   [3]int32
		_   [0]uintptr
		pid int32
	})(unsafe.Pointer(&info)).pid)
	if group, err = syscall.Getpgid(pid); err != nil {
		group = syscall.Getpgrp()
	}
	_, err = syscall.Wait4(pid, &status, 0, nil)
	return pid, group, status, err
}

// peek reports whether any child, or one child, is there, and whether it is ready to be reaped.
func peek(which, pid int) (exists, exited bool) {
	var info unix.Siginfo
	err := unix.Waitid(which, pid, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil)
	return !errors.Is(err, unix.ECHILD), info.Signo != 0
}

// isSignalled reports whether a process has been sent a signal to stop that it has yet
// to handle. One that is fatal stays pending until the process is reaped.
func isSignalled(pid int) bool {
	const stopSignals = 1<<(unix.SIGHUP-1) | 1<<(unix.SIGINT-1) | 1<<(unix.SIGKILL-1) | 1<<(unix.SIGTERM-1)
	pending, _ := proc.PendingSignals(pid) // It may have ended.
	return pending&stopSignals != 0
}
