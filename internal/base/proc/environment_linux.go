package proc

import "github.com/prometheus/procfs"

// Environment returns the variables with which a process of this user was started.
func Environment(pid int) ([]string, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return nil, err
	}
	return process.Environ()
}
