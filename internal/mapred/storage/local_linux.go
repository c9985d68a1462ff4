package storage

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// renameExclusive gives errors.ErrUnsupported if the file system cannot do it.
func renameExclusive(from, to string) error {
	err := unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
	if errors.Is(err, unix.EINVAL) {
		return errors.ErrUnsupported
	}
	return err
}

// startWriteback is only a hint: a write that fails is reported by the sync.
func startWriteback(file *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}

// dropCache is only a hint, and passes over pages that are not yet written.
func dropCache(file *os.File, offset, length int64) {
	_ = unix.Fadvise(int(file.Fd()), offset, length, unix.FADV_DONTNEED)
}
