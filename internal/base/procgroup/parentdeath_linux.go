package procgroup

import (
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// A deadMansSwitch has the kernel kill a whole group when this process dies,
// however it dies and whatever the group is doing.
//
// It is a pipe of which we hold both ends, each set to announce I/O by sending
// SIGKILL to the group. Nothing is ever written. The only I/O is the closing of
// one end as we die, which the other announces. Pdeathsig, which reaches the
// leader alone, covers the moment between the start of the group and arm.
type deadMansSwitch [2]int

// newDeadMansSwitch locks the goroutine to its thread until release, because
// Pdeathsig fires when the thread that forked ends.
func newDeadMansSwitch() (*deadMansSwitch, error) {
	var s deadMansSwitch
	if err := unix.Pipe2(s[:], unix.O_CLOEXEC); err != nil {
		return nil, os.NewSyscallError("pipe2", err)
	}
	runtime.LockOSThread()
	return &s, nil
}

func (s *deadMansSwitch) arm(group int) error {
	steps := []struct{ command, argument int }{
		{unix.F_SETOWN, -group},            // whom to signal
		{unix.F_SETSIG, int(unix.SIGKILL)}, // with what
		{unix.F_SETFL, unix.O_ASYNC},       // from now on
	}
	for _, end := range s {
		for _, step := range steps {
			if _, err := unix.FcntlInt(uintptr(end), step.command, step.argument); err != nil {
				return os.NewSyscallError("fcntl", err)
			}
		}
	}
	return nil
}

func (s *deadMansSwitch) release() {
	unix.Close(s[0])
	unix.Close(s[1])
	runtime.UnlockOSThread()
}

func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// ownNiceness undoes the system call's encoding, which is 20 minus the value.
func ownNiceness() (int, error) {
	priority, err := unix.Getpriority(unix.PRIO_PROCESS, 0)
	return 20 - priority, err
}
