// Package diskspace tells how much room a file system has.
package diskspace

import (
	"errors"
	"os"
	"syscall"
)

// Free returns the bytes that a user without privileges may still write to the file
// system of a path.
func Free(path string) (int64, error) {
	var volume syscall.Statfs_t
	if err := syscall.Statfs(path, &volume); err != nil {
		return 0, os.NewSyscallError("statfs", err)
	}
	return available(&volume), nil
}

// IsFull reports whether an error comes of a disk or a quota that has no room left.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }
