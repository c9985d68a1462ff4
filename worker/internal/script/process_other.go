//go:build !linux

package script

import (
	"errors"
	"os"
	"syscall"
)

var errNeedsLinux = errors.New("script jobs run only on Linux")

func adoptOrphans() error { return errNeedsLinux }

func enlargePipe(*os.File) {}

func shrinkPipe(*os.File) error { return errNeedsLinux }

func unreadBytesOf(uintptr) (int64, error) { return 0, errNeedsLinux }

func descendants() ([]int, error) { return nil, errNeedsLinux }

func hasExited(int) bool { return false }

func isSignalled(int) bool { return false }

func newMemoryFile() (*os.File, error) { return nil, errNeedsLinux }

func hasChildren() bool { return false }

func hasWriter(*os.File) bool { return false }

func holdersOfPipe(*os.File) []int { return nil }

func holdersOfFilesIn(string) []int { return nil }

func commandLine(int) []string { return nil }

func reapChild() (pid, group int, status syscall.WaitStatus, err error) {
	return 0, 0, 0, errNeedsLinux
}
