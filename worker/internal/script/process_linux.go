package script

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mrmini/mrmini/internal/base/proc"
)

func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// enlargePipe lets a command and the worker each do several batches in a turn.
// A pipe takes memory only as it fills, and works if the kernel refuses.
func enlargePipe(end *os.File) { _, _ = unix.FcntlInt(end.Fd(), unix.F_SETPIPE_SZ, 4*batchSize) }

// hasChildren reports whether this process has a child, alive or not yet reaped.
func hasChildren() bool {
	var info unix.Siginfo
	err := unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil)
	return !errors.Is(err, unix.ECHILD)
}

// shrinkPipe leaves a pipe one buffer.
func shrinkPipe(end *os.File) error {
	_, err := unix.FcntlInt(end.Fd(), unix.F_SETPIPE_SZ, os.Getpagesize())
	return err
}

// unreadBytesOf takes either end of a pipe.
func unreadBytesOf(fd uintptr) (int64, error) {
	unread, err := unix.IoctlGetUint32(int(fd), unix.TIOCINQ)
	return int64(unread), err
}

// hasWriter reports whether any process holds the other end of a pipe that we read.
func hasWriter(pipe *os.File) bool {
	events := []unix.PollFd{{}}
	if raw, err := pipe.SyscallConn(); err == nil {
		// After an error, such as EINTR, the caller asks again.
		_ = raw.Control(func(fd uintptr) {
			events[0].Fd = int32(fd)
			_, _ = unix.Poll(events, 0)
		})
	}
	return events[0].Revents&unix.POLLHUP == 0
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

// hasExited reports whether a child is ready to be reaped.
func hasExited(pid int) bool {
	var info unix.Siginfo
	err := unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil)
	return err == nil && info.Signo != 0
}

// isSignalled reports whether a process has been sent a signal to stop that it has yet
// to handle. One that is fatal stays pending until the process is reaped.
func isSignalled(pid int) bool {
	const stopSignals = 1<<(unix.SIGHUP-1) | 1<<(unix.SIGINT-1) | 1<<(unix.SIGKILL-1) | 1<<(unix.SIGTERM-1)
	pending, _ := proc.PendingSignals(pid) // It may have ended.
	return pending&stopSignals != 0
}

// newMemoryFile returns a file that has no name, and needs no room on a disk.
func newMemoryFile() (*os.File, error) {
	fd, err := unix.MemfdCreate("mrmini", unix.MFD_CLOEXEC)
	return os.NewFile(uintptr(fd), "memory"), os.NewSyscallError("memfd_create", err)
}

// holdersOfPipe returns the descendants that have an end of a pipe open, parents first.
func holdersOfPipe(pipe *os.File) []int {
	info, err := pipe.Stat()
	if err != nil {
		return nil
	}
	name := fmt.Sprintf("pipe:[%d]", info.Sys().(*syscall.Stat_t).Ino)
	return holders(func(file string) bool { return file == name })
}

// holdersOfFilesIn returns the descendants that have a file below dir open, parents first.
func holdersOfFilesIn(dir string) []int {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil // A command may remove the directory.
	}
	return holders(func(file string) bool { return strings.HasPrefix(file, dir+"/") })
}

func holders(matches func(file string) bool) []int {
	processes, _ := descendants() // If this fails, so does killing them.
	return slices.DeleteFunc(processes, func(pid int) bool {
		files, _ := proc.OpenFiles(pid) // It may have ended.
		return !slices.ContainsFunc(files, matches)
	})
}

// commandLine returns nil for a process that has ended.
func commandLine(pid int) []string {
	argv, _ := proc.CommandLine(pid)
	return argv
}
