//go:build unix

package script

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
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
	orphans orphanReport
}

// startProcessTree calls start, which returns the pid of a child that reads stdin.
// The caller must kill the tree before it starts another.
func startProcessTree(stdin *os.File, start func() (pid int, err error)) (*processTree, error) {
	if err := adoptOrphans(); err != nil {
		return nil, fmt.Errorf("adopt a command's orphans: %w", err)
	}
	pid, err := start()
	if err != nil {
		return nil, err
	}
	t := &processTree{status: make(chan syscall.WaitStatus, 1), gone: make(chan struct{})}
	go t.reap(pid, stdin)
	return t, nil
}

// reap collects the status of every child of this process, until none is left.
func (t *processTree) reap(command int, stdin *os.File) {
	defer close(t.gone)
	var commandEnded time.Time
	var filters []int
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if err != nil {
			return
		}
		commandRuns := commandEnded.IsZero()
		if commandRuns && pid == command { // Afterwards another process may get its pid.
			filters = findFilters(stdin)
			commandEnded = time.Now()
			t.status <- status
			continue
		}
		diedWithCommand := commandRuns || time.Since(commandEnded) < stopGrace
		t.mu.Lock()
		t.orphans.add(status, diedWithCommand && !slices.Contains(filters, pid))
		t.mu.Unlock()
	}
}

// findFilters returns the processes that read a pipe other than the command's stdin.
func findFilters(stdin *os.File) []int {
	if !hasChildren() {
		return nil // Most commands are spared a pass over /proc.
	}
	processes, _ := descendants() // If this fails, so does killing them.
	return slices.DeleteFunc(processes, func(pid int) bool { return !readsOtherPipe(pid, stdin) })
}

// orphanReport says how the orphans have ended so far.
func (t *processTree) orphanReport() orphanReport {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.orphans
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
