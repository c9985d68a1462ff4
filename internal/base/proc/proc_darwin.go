package proc

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// states has SSTOP and SZOMB of sys/proc.h.
var states = map[int8]State{4: Stopped, 5: Zombie}

// Read describes a process. It fails once the process is gone.
func Read(pid int) (Info, error) {
	process, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return Info{}, err
	}
	return describe(process), nil
}

// All describes every process.
func All() ([]Info, error) {
	processes, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	if err != nil {
		return nil, err
	}
	var all []Info
	for i := range processes {
		all = append(all, describe(&processes[i]))
	}
	return all, nil
}

func describe(process *unix.KinfoProc) Info {
	pid, state := int(process.Proc.P_pid), states[process.Proc.P_stat]
	session, _ := unix.Getsid(pid) // A process that has ended has none.
	return Info{
		PID:     pid,
		Parent:  int(process.Eproc.Ppid),
		Session: session,
		Started: fmt.Sprint(process.Proc.P_starttime.Nano()),
		State:   state,
		Exited:  state == Zombie,
	}
}

// Environment returns the variables with which a process of this user was started.
func Environment(pid int) ([]string, error) {
	// The answer is the number of arguments, and then strings that end in NULs: the
	// program's path, padding, the arguments, and the variables up to an empty one.
	raw, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(raw) < 4 {
		return nil, errors.Join(errors.New("the kernel does not show it"), err)
	}
	_, rest, _ := strings.Cut(string(raw[4:]), "\x00")
	texts := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	texts = append(texts[min(int(binary.NativeEndian.Uint32(raw)), len(texts)):], "")
	return texts[:slices.Index(texts, "")], nil
}
