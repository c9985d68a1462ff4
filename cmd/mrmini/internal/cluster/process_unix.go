package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/mrmini/mrmini/internal/base/proc"
)

// A process is identified by more than its pid, which the kernel reuses.
type process struct {
	PID     int    `json:"pid"`
	Started string `json:"started"` // when, in a form that differs between boots
}

// state returns what the process is doing, unless it has ended.
func (p process) state() (_ proc.State, alive bool) {
	info, err := proc.Read(p.PID)
	if err != nil || info.Exited || info.Started != p.Started {
		return "", false
	}
	return info.State, true
}

func (p process) alive() bool {
	_, alive := p.state()
	return alive
}

func (p process) paused() bool {
	state, _ := p.state()
	return state == proc.Stopped
}

// signal does nothing to a process that has ended.
func (p process) signal(signal syscall.Signal) error {
	if p.PID <= 0 {
		return nil
	}
	// Where it can, FindProcess takes a handle that stays with the process. So
	// the check that follows leaves no moment for the pid to be reused.
	handle, err := os.FindProcess(p.PID)
	if err != nil {
		return err
	}
	defer func() { _ = handle.Release() }() // it cannot fail on Unix
	if !p.alive() {
		return nil
	}
	if err := handle.Signal(signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return fmt.Errorf("signal process %d: %w", p.PID, err)
	}
	return nil
}

// A family is a daemon, then what it started: its descendants, and the orphans
// that remain in its session.
type family []process

// family is empty once p has ended.
func (p process) family() family {
	if !p.alive() {
		return nil
	}
	members := family{p}
	outsiders := map[int]family{} // by parent
	all, _ := proc.All()          // Without the list, the daemon itself can still be signalled.
	for _, other := range all {
		switch {
		case other.Exited || other.PID == p.PID:
		case other.Session == p.PID:
			members = append(members, process{other.PID, other.Started})
		default:
			outsiders[other.Parent] = append(outsiders[other.Parent], process{other.PID, other.Started})
		}
	}
	for i := 0; i < len(members); i++ {
		members = append(members, outsiders[members[i].PID]...)
	}
	return members
}

func (f family) signal(signal syscall.Signal) error {
	var errs []error
	for _, member := range f {
		errs = append(errs, member.signal(signal))
	}
	return errors.Join(errs...)
}

// signalTimeout bounds the wait for a signal that cannot be caught to act.
const signalTimeout = 30 * time.Second

// kill ends every member, and waits until they have let go of ports and locks.
func (f family) kill(ctx context.Context) error {
	if err := f.signal(syscall.SIGKILL); err != nil {
		return err
	}
	return f.awaitEnd(ctx, signalTimeout)
}

func (f family) awaitEnd(ctx context.Context, limit time.Duration) error {
	return poll(ctx, limit, func(context.Context) (string, error) {
		if i := slices.IndexFunc(f, process.alive); i >= 0 {
			return fmt.Sprintf("process %d to die", f[i].PID), nil
		}
		return "", nil
	})
}

// killAlone kills p but not its family, which is left running so that it
// notices.
func (p process) killAlone(ctx context.Context) error {
	members := p.family()
	return errors.Join(family{p}.kill(ctx), members.signal(syscall.SIGCONT))
}

// freeze stops p and its family. Members may be forking meanwhile, so it goes
// on until a look at all processes finds only those that had halted before it.
func (p process) freeze(ctx context.Context) error {
	// A member that stays in the kernel, such as one whose child was stopped
	// between vfork and exec, will stop before it runs again.
	const longestBlock = time.Second
	halted, began := map[process]bool{}, time.Now()
	return poll(ctx, signalTimeout, func(context.Context) (awaited string, _ error) {
		for _, member := range p.family() {
			state, _ := member.state()
			before := halted[member]
			halted[member] = state == proc.Stopped || state == proc.Blocked && time.Since(began) > longestBlock
			if before && halted[member] {
				continue
			}
			awaited = fmt.Sprintf("process %d to stop", member.PID)
			if err := member.signal(syscall.SIGSTOP); err != nil {
				return "", err
			}
		}
		return awaited, nil
	})
}

func (p process) thaw() error { return p.family().signal(syscall.SIGCONT) }

// stopGrace is how long a daemon has to stop by itself.
const stopGrace = 15 * time.Second

// terminate asks p to stop, even if it is frozen, and then kills whatever is
// left of it and its family.
func (p process) terminate(ctx context.Context) error { return p.terminateWith(ctx, p.family) }

// terminateAlone spares p's family.
func (p process) terminateAlone(ctx context.Context) error {
	return p.terminateWith(ctx, func() family { return family{p} })
}

func (p process) terminateWith(ctx context.Context, members func() family) error {
	before := members()
	if err := errors.Join(p.signal(syscall.SIGTERM), before.signal(syscall.SIGCONT)); err != nil {
		return err
	}
	_ = family{p}.awaitEnd(ctx, stopGrace)
	return append(before, members()...).kill(context.WithoutCancel(ctx))
}

// processOf returns a process that is never alive, if that is already gone.
func processOf(pid int) process {
	info, _ := proc.Read(pid)
	return process{pid, info.Started}
}

// startDetached starts a command in a session of its own, which a terminal's
// Ctrl-C and hangup do not reach.
func startDetached(cmd *exec.Cmd) (process, error) {
	if err := withholdDescriptors(); err != nil {
		return process{}, err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return process{}, err
	}
	return processOf(cmd.Process.Pid), nil
}

// withholdDescriptors keeps the files that this process inherited from its
// children. A daemon would hold its starter's lock or pipe for as long as it runs.
func withholdDescriptors() error {
	open, err := os.ReadDir("/dev/fd")
	if err != nil {
		return fmt.Errorf("list the open files: %w", err)
	}
	for _, entry := range open {
		descriptor, err := strconv.Atoi(entry.Name())
		if err == nil && descriptor > syscall.Stderr {
			syscall.CloseOnExec(descriptor)
		}
	}
	return nil
}
