//go:build unix

// Package procgroup runs a program as the leader of a process group that does not
// outlive the leader or, on Linux, the process that started it.
package procgroup

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// SignalSpread is how long to wait before blaming a child that has died of SIGTERM. Slurm and
// systemd send that to every process in turn, so the parent's own may be on its way.
const SignalSpread = 250 * time.Millisecond

// Command is a program to run. Its standard input is empty.
type Command struct {
	Argv []string
	Dir  string
	Env  []string // NAME=value pairs, added to this process's environment
	// Nil discards. One writer given for both gets them in the order written.
	Stdout, Stderr io.Writer
	Files          []*os.File // descriptors 3 and up
	Nice           int        // how far below this process's its CPU priority is
	// KillStrays makes the descendants that leave the group end with it, on Linux.
	KillStrays bool
	// TempFile is a file to remove when the group has ended, or could not start. With
	// KillStrays, that holds even if this process is killed.
	TempFile string
}

// A Group is a started command with its descendants. Without KillStrays, one that
// makes a group or session of its own gets away.
type Group struct {
	leader         *exec.Cmd
	stdout, stderr *relay // which may be the same
	done           chan struct{}
	reaped         atomic.Bool // the group's id may now be another's
}

// Start starts a command.
func Start(command Command) (*Group, error) {
	g := &Group{done: make(chan struct{})}
	started := make(chan error, 1)
	go func() {
		defer close(g.done)
		defer os.Remove(command.TempFile)
		if err := g.run(command, started); err != nil {
			started <- err
		}
	}()
	if err := <-started; err != nil {
		<-g.done
		return nil, err
	}
	return g, nil
}

// run is the group's whole life. It returns an error if that has not begun, and otherwise tells started.
func (g *Group) run(command Command, started chan<- error) (err error) {
	runtime.LockOSThread() // The leader dies with the thread that starts it.
	defer runtime.UnlockOSThread()
	if g.stdout, err = newRelay(command.Stdout); err != nil {
		return err
	}
	defer g.stdout.close()
	if g.stderr = g.stdout; command.Stderr != command.Stdout {
		if g.stderr, err = newRelay(command.Stderr); err != nil {
			return err
		}
		defer g.stderr.close()
	}
	if g.leader, err = spawn(command, g.stdout.theirs, g.stderr.theirs); err != nil {
		return err
	}
	release, err := killAtOurDeath(g.leader.Process.Pid)
	defer release()
	if err != nil {
		g.Signal(syscall.SIGKILL)
	}
	if command.KillStrays {
		defer markStrays(g.leader.Process.Pid, command.TempFile)()
	}
	lowerPriority(g.leader.Process.Pid, command.Nice)
	started <- err

	_ = g.leader.Wait() // ProcessState says how it ended.
	g.Signal(syscall.SIGKILL)
	g.reaped.Store(true)
	return nil
}

// spawn retries a program that was written a moment ago: another child of ours
// may still hold the descriptor that wrote it, between its fork and its exec.
func spawn(command Command, stdout, stderr *os.File) (*exec.Cmd, error) {
	const longestPause = 2 * time.Second
	for pause := time.Millisecond; ; pause *= 2 {
		cmd := exec.Command(command.Argv[0], command.Argv[1:]...)
		cmd.Dir = command.Dir
		cmd.Env = append(cmd.Environ(), command.Env...)
		cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = stdout, stderr, command.Files
		cmd.SysProcAttr = attributes()
		if err := cmd.Start(); !errors.Is(err, syscall.ETXTBSY) || pause > longestPause {
			return cmd, err
		}
		time.Sleep(pause)
	}
}

// Redirect delivers all that the group has printed so far, and sends what it
// prints from now on, on either stream, to w. Nil discards.
func (g *Group) Redirect(w io.Writer) {
	g.stdout.redirect(w)
	g.stderr.redirect(w)
}

// Signal signals every process of the group, unless the group has ended.
func (g *Group) Signal(signal syscall.Signal) {
	if !g.reaped.Load() {
		_ = syscall.Kill(-g.leader.Process.Pid, signal) // It fails when none is left.
	}
}

// Wait returns once the leader has ended, the rest of the group has been
// killed, and its output has been delivered. It may be called more than once.
func (g *Group) Wait() Exit {
	<-g.done
	return ExitOf(g.leader.ProcessState)
}

// ExitOf says how a process has ended.
func ExitOf(state *os.ProcessState) Exit {
	status := state.Sys().(syscall.WaitStatus)
	if status.Signaled() {
		return Exit{Code: -1, Signal: status.Signal()}
	}
	return Exit{Code: status.ExitStatus()}
}

// Exit is how a group's leader ended. The zero value is success.
type Exit struct {
	Code   int            // -1 after a signal
	Signal syscall.Signal // 0 after an exit
}

// String completes a sentence whose subject is the process.
func (e Exit) String() string {
	if e.Signal != 0 {
		return fmt.Sprintf("died of signal %d (%s)", int(e.Signal), unix.SignalName(e.Signal))
	}
	return fmt.Sprintf("exited with code %d", e.Code)
}

// lowerPriority does what it can: the group may have ended already.
func lowerPriority(group, by int) {
	own, err := syscall.Getpriority(syscall.PRIO_PROCESS, 0)
	if runtime.GOOS == "linux" {
		own = 20 - own // That is how its system call encodes the niceness.
	}
	if err == nil && by > 0 {
		_ = syscall.Setpriority(syscall.PRIO_PGRP, group, own+by)
	}
}
