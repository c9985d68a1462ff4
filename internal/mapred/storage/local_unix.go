//go:build unix

package storage

import (
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

func identity(stat fs.FileInfo) Identity {
	raw := stat.Sys().(*syscall.Stat_t)
	return Identity{device: uint64(raw.Dev), inode: raw.Ino} //nolint:unconvert // Dev is narrower on macOS
}

// checkReadable asks the kernel only about files that are not open to all.
func checkReadable(path string, stat fs.FileInfo) error {
	const readableByAll = 0o444
	if stat.Mode()&readableByAll == readableByAll {
		return nil
	}
	return unix.Access(path, unix.R_OK)
}
