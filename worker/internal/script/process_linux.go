package script

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// enlargePipe lets a command and the worker each do several batches in a turn.
// A pipe takes memory only as it fills, and works if the kernel refuses.
func enlargePipe(end *os.File) { _, _ = unix.FcntlInt(end.Fd(), unix.F_SETPIPE_SZ, 4*batchSize) }

// descendants returns the processes below this one, parents first.
func descendants() ([]process, error) {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	children := map[int][]process{}
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, parent, ok := readProcess(pid); ok {
				children[parent] = append(children[parent], p)
			}
		}
	}
	found := children[os.Getpid()]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].pid]...)
	}
	return found, nil
}

// readProcess reads /proc/PID/stat, unless the process has ended.
func readProcess(pid int) (p process, parent int, ok bool) {
	// Fields count from the one after the name, which may hold any bytes.
	const state, parentPID, firstTime, lastTime = 0, 1, 11, 14
	const tick = 10 * time.Millisecond
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= lastTime {
		return process{}, 0, false
	}
	p = process{pid: pid, asleep: fields[state] == "S" || fields[state] == "Z"}
	for _, field := range fields[firstTime : lastTime+1] {
		ticks, _ := strconv.Atoi(field)
		p.cpu += time.Duration(ticks) * tick
	}
	parent, _ = strconv.Atoi(fields[parentPID])
	return p, parent, true
}

// readsOtherPipe reports whether a process's stdin is a pipe, and not this one.
func readsOtherPipe(pid int, pipe *os.File) bool {
	stdin, err := os.Stat(fmt.Sprintf("/proc/%d/fd/0", pid))
	if err != nil || stdin.Mode().Type() != fs.ModeNamedPipe {
		return false
	}
	known, err := pipe.Stat()
	return err != nil || !os.SameFile(stdin, known)
}
