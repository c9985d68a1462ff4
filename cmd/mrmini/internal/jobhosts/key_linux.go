package jobhosts

import (
	"os"

	"golang.org/x/sys/unix"
)

// holdInMemory returns a file with no name, which goes with this process however that ends.
// The user's other processes can open it under /proc.
func holdInMemory(key []byte) (*os.File, error) {
	descriptor, err := unix.MemfdCreate("mrmini", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	file := os.NewFile(uintptr(descriptor), "the key")
	_, err = file.Write(key)
	return file, err
}
