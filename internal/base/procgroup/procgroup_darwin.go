package procgroup

import "syscall"

func attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// killAtOurDeath does nothing on macOS, where a group has to notice that by itself.
func killAtOurDeath(int) (release func(), err error) { return func() {}, nil }

// markStrays does nothing on macOS, where one process cannot read another's limits.
func markStrays(int, string) (kill func()) { return func() {} }
