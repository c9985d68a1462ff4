// Package flock locks files and directories against other processes.
package flock

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"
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

// Await is Try with a wait of a second, in which an owner that has just been killed
// finishes dying.
func Await(file *os.File) (taken bool, err error) {
	for deadline := time.Now().Add(time.Second); ; time.Sleep(20 * time.Millisecond) {
		if taken, err := Try(file); taken || err != nil || time.Now().After(deadline) {
			return taken, err
		}
	}
}
