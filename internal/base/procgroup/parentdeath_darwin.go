package procgroup

import "syscall"

// A deadMansSwitch does nothing on macOS, whose kernel cannot kill a group on
// our behalf. There a group has to notice by itself that its parent is gone.
type deadMansSwitch struct{}

func newDeadMansSwitch() (*deadMansSwitch, error) { return &deadMansSwitch{}, nil }

func (*deadMansSwitch) arm(int) error { return nil }

func (*deadMansSwitch) release() {}

func attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func ownNiceness() (int, error) { return syscall.Getpriority(syscall.PRIO_PROCESS, 0) }
