package engine

import (
	"os"

	"golang.org/x/sys/unix"
)

// maxrssUnit is the bytes in a unit of Rusage.Maxrss.
const maxrssUnit = 1024

// namelessFile returns an empty file that vanishes with its last user.
func namelessFile() (*os.File, error) {
	fd, err := unix.MemfdCreate("gauge", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	return os.NewFile(uintptr(fd), "gauge"), nil
}
