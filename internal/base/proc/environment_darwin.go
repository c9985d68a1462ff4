package proc

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Environment returns the variables with which a process of this user was started.
func Environment(pid int) ([]string, error) {
	// The answer is the number of arguments, and then strings that end in NULs: the
	// program's path, padding, the arguments, and the variables up to an empty one.
	raw, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(raw) < 4 {
		return nil, errors.Join(errors.New("the kernel does not show it"), err)
	}
	_, rest, _ := strings.Cut(string(raw[4:]), "\x00")
	texts := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	texts = append(texts[min(int(binary.NativeEndian.Uint32(raw)), len(texts)):], "")
	return texts[:slices.Index(texts, "")], nil
}
