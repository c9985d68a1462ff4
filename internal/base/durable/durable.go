// Package durable writes local files so that they survive a power cut.
package durable

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

// WriteFile replaces the file at path in one step. Only its owner can read it.
func WriteFile(path string, data []byte) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	if _, err := file.Write(data); err != nil {
		return errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	return Commit(file, path)
}

// Commit syncs and closes a temporary file, and renames it to path. On failure
// the temporary file is removed.
func Commit(file *os.File, path string) error {
	err := errors.Join(file.Sync(), file.Close())
	if err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return SyncDir(filepath.Dir(path))
}

// SyncDir makes the names in a directory durable, where that can be done at all.
//
// A drop box cannot be opened, and some network shares cannot sync a directory.
// Neither is an error, by the same rule as PostgreSQL's: the user could do
// nothing about it. Any other failure is reported.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if errors.Is(err, syscall.EACCES) || errors.Is(err, syscall.EISDIR) {
		return nil
	}
	if err != nil {
		return err
	}
	err = dir.Sync()
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.EBADF) {
		err = nil
	}
	return errors.Join(err, dir.Close())
}
