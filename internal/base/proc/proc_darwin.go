package proc

import (
	"fmt"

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
