// Package pid1 does the duty of a container's first process, which inherits every
// orphan and must wait for it, or else leave a zombie.
//
// A process cannot wait for any child while os/exec waits for particular ones: it
// would take their exit statuses. So the program runs again as a child, and the first
// process does nothing but wait and pass on signals.
package pid1

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

var forwarded = []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT}

// Supervise runs this program again with the same arguments, and returns its exit
// code. As in a shell, that is 128 plus the number of a signal that killed it.
func Supervise() (int, error) {
	signals := make(chan os.Signal, len(forwarded))
	signal.Notify(signals, forwarded...)
	child, err := startSelf()
	if err != nil {
		return 0, fmt.Errorf("start under an init process: %w", err)
	}
	go func() { // until the process exits
		for received := range signals {
			_ = child.Signal(received) // It fails only if the child has ended.
		}
	}()
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return 0, os.NewSyscallError("wait4", err)
		case pid == child.Pid && status.Signaled():
			return 128 + int(status.Signal()), nil
		case pid == child.Pid:
			return status.ExitStatus(), nil
		}
	}
}

// startSelf gives the child a process group of its own, with the terminal if there
// is one. In a shared group it would get Ctrl-C twice, which means "end at once".
func startSelf() (*os.Process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	foreground, err := unix.IoctlGetInt(syscall.Stdin, unix.TIOCGPGRP)
	hasTerminal := err == nil && foreground == syscall.Getpgrp()
	return os.StartProcess(self, os.Args, &os.ProcAttr{
		Files: []*os.File{os.Stdin, os.Stdout, os.Stderr},
		Sys:   &syscall.SysProcAttr{Setpgid: true, Foreground: hasTerminal, Ctty: syscall.Stdin},
	})
}
