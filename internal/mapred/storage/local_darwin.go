package storage

import (
	"os"

	"golang.org/x/sys/unix"
)

// renameExclusive gives errors.ErrUnsupported if the file system cannot do it.
func renameExclusive(from, to string) error { return unix.RenamexNp(from, to, unix.RENAME_EXCL) }

// startWriteback does nothing: macOS has no such hint.
func startWriteback(*os.File, int64, int64) {}

func dropCache(*os.File, int64, int64) {}
