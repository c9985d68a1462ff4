package proc

import (
	"bytes"
	"fmt"
	"os"
	"sync"

	"github.com/prometheus/procfs"
)

var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // If it is hidden, the start time must do.
	return string(bytes.TrimSpace(id))
})

// Read describes a process. It fails once the process is gone.
func Read(pid int) (Info, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return Info{}, err
	}
	return describe(process)
}

// All describes every process, but for those that end while it looks.
func All() ([]Info, error) {
	processes, err := procfs.AllProcs()
	if err != nil {
		return nil, err
	}
	var all []Info
	for _, process := range processes {
		info, err := describe(process)
		if err == nil {
			all = append(all, info)
		}
	}
	return all, nil
}

func describe(process procfs.Proc) (Info, error) {
	const dead State = "X"
	stat, err := process.Stat()
	if err != nil {
		return Info{}, err
	}
	state := State(stat.State)
	return Info{
		PID:           stat.PID,
		Parent:        stat.PPID,
		Session:       stat.Session,
		Started:       fmt.Sprintf("%s+%d", bootID(), stat.Starttime),
		State:         state,
		Exited:        state == dead || (state == Zombie && stat.NumThreads == 1),
		ResidentBytes: int64(stat.ResidentMemory()),
	}, nil
}

// PendingSignals returns the signals that wait for a process, with bit 0 for signal 1.
func PendingSignals(pid int) (mask uint64, err error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := bytes.Cut(status, []byte("\nShdPnd:"))
	_, err = fmt.Sscanf(string(rest), "%x", &mask)
	return mask, err
}

// Environment returns the variables with which a process of this user was started.
func Environment(pid int) ([]string, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return nil, err
	}
	return process.Environ()
}
