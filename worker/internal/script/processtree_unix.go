//go:build unix

package script

import (
	"errors"
	"fmt"
	"maps"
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
	orphans map[int]orphan // by pid, those that have failed
}

// startProcessTree calls start, which returns the pid of a child. The caller must kill
// the tree before it starts another.
func startProcessTree(outputHolders func() []int, start func() (pid int, err error)) (*processTree, error) {
	if err := adoptOrphans(); err != nil {
		return nil, fmt.Errorf("adopt a command's orphans: %w", err)
	}
	pid, err := start()
	if err != nil {
		return nil, err
	}
	t := &processTree{status: make(chan syscall.WaitStatus, 1), gone: make(chan struct{}), orphans: map[int]orphan{}}
	go t.reap(pid, outputHolders)
	return t, nil
}

// reap collects the status of every child of this process, until none is left.
func (t *processTree) reap(command int, outputHolders func() []int) {
	defer close(t.gone)
	commandReaped := false
	var writers []int // those that the command has left to finish its output
	for {
		pid, group, status, err := reapChild()
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if err != nil {
			return
		}
		if !commandReaped && pid == command { // Afterwards another process may get its pid.
			commandReaped = true
			if hasChildren() { // Most commands are spared a pass over /proc.
				writers = slices.DeleteFunc(outputHolders(), isSignalled)
			}
			t.status <- status
			continue
		}
		if status != 0 {
			commandRuns := !commandReaped && !hasExited(command)
			t.mu.Lock()
			t.orphans[pid] = orphan{status, slices.Contains(writers, pid), commandRuns, group != syscall.Getpgrp()}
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
