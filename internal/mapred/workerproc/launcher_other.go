//go:build !linux

package workerproc

import "os"

// Launcher returns the command by which mrmini starts itself as a worker.
func Launcher() []string {
	self, _ := os.Executable() // without it, starting a worker fails
	return []string{self, "worker"}
}
