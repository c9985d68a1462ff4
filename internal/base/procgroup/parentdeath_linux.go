package procgroup

import (
	"cmp"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// attributes have the kernel kill the leader when the thread that started it ends. That
// covers the moment before killAtOurDeath.
func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// killAtOurDeath has the kernel kill a whole group if this process dies before release.
// It needs no help from the group, which may be frozen, or from a shell, which an image
// may lack.
//
// We hold both ends of a pipe, each set to announce I/O by sending SIGKILL to the group.
// The only I/O is the closing of one end, which the other announces.
func killAtOurDeath(group int) (release func(), err error) {
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		return func() {}, os.NewSyscallError("pipe2", err)
	}
	for _, end := range pipe {
		_, whom := unix.FcntlInt(uintptr(end), unix.F_SETOWN, -group)
		_, with := unix.FcntlInt(uintptr(end), unix.F_SETSIG, int(unix.SIGKILL))
		_, fromNow := unix.FcntlInt(uintptr(end), unix.F_SETFL, unix.O_ASYNC)
		err = cmp.Or(err, whom, with, fromNow)
	}
	return func() { _, _ = unix.Close(pipe[0]), unix.Close(pipe[1]) }, os.NewSyscallError("fcntl", err)
}
