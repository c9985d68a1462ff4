package procgroup

import (
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// A tether has the kernel kill a whole group when this process dies, however it
// dies and whatever the group is doing.
//
// It is a pipe of which we hold both ends, each set to announce I/O by sending
// SIGKILL to the group. Nothing is ever written. The only I/O is the closing of
// one end, which the other announces. Pdeathsig, which reaches the leader alone,
// covers the moment between the start of the group and tie.
type tether [2]int

// newTether locks the goroutine to its thread until release, because Pdeathsig
// fires when the thread that forked ends.
func newTether() (*tether, error) {
	var t tether
	if err := unix.Pipe2(t[:], unix.O_CLOEXEC); err != nil {
		return nil, os.NewSyscallError("pipe2", err)
	}
	runtime.LockOSThread()
	return &t, nil
}

func (t *tether) tie(group int) error {
	steps := [][2]int{{unix.F_SETOWN, -group}, {unix.F_SETSIG, int(unix.SIGKILL)}, {unix.F_SETFL, unix.O_ASYNC}}
	for _, end := range t {
		for _, step := range steps {
			if _, err := unix.FcntlInt(uintptr(end), step[0], step[1]); err != nil {
				return os.NewSyscallError("fcntl", err)
			}
		}
	}
	return nil
}

func (t *tether) release() {
	unix.Close(t[0])
	unix.Close(t[1])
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
