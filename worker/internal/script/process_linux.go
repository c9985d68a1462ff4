package script

import (
	"errors"
	"io/fs"
	"os"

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

// descendants returns the processes below this one, parents first.
func descendants() ([]process, error) {
	all, err := proc.All()
	if err != nil {
		return nil, err
	}
	self := os.Getpid()
	children := map[int][]process{} // by parent
	for _, info := range all {
		// An orphan that has just ended counts as awake until we have its status.
		unreaped := info.Exited && info.Parent == self
		children[info.Parent] = append(children[info.Parent], process{
			pid:    info.PID,
			parent: info.Parent,
			asleep: info.State == proc.Sleeping || (info.State == proc.Zombie && !unreaped),
			cpu:    info.CPU + info.ChildrenCPU,
		})
	}
	found := children[self]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].pid]...)
	}
	return found, nil
}

// readsOtherPipe reports whether a process's stdin is a pipe, and not this one.
func readsOtherPipe(pid int, pipe *os.File) bool {
	stdin, err := proc.Stdin(pid)
	if err != nil || stdin.Mode().Type() != fs.ModeNamedPipe {
		return false
	}
	known, err := pipe.Stat()
	return err != nil || !os.SameFile(stdin, known)
}

// holdsPipe reports whether a process has an end of a pipe open, or hides its files.
func holdsPipe(pid int, pipe *os.File) bool {
	held, err := proc.HoldsPipe(pid, pipe)
	return held || err != nil
}

// commandLine returns nil for a process that has ended.
func commandLine(pid int) []string {
	argv, _ := proc.CommandLine(pid)
	return argv
}
