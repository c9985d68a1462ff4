// Package flock locks files and directories against other processes.
package flock

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// Try takes an exclusive lock, unless another holds one. It lasts until the
// file is closed or the process ends.
func Try(file *os.File) (taken bool, err error) {
	switch err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); {
	case errors.Is(err, syscall.EWOULDBLOCK):
		return false, nil
	case err != nil:
		return false, &fs.PathError{Op: "lock", Path: file.Name(), Err: err}
	}
	return true, nil
}
