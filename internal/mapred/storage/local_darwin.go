package storage

import (
	"io/fs"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// renameExclusive gives errors.ErrUnsupported if the file system cannot do it.
func renameExclusive(from, to string) error { return unix.RenamexNp(from, to, unix.RENAME_EXCL) }

// exchange gives errors.ErrUnsupported if the file system cannot do it.
func exchange(a, b string) error { return unix.RenamexNp(a, b, unix.RENAME_SWAP) }

// dropCache does nothing: macOS has no such hint.
func dropCache(*os.File, int64, int64) {}

func changeTime(stat fs.FileInfo) int64 { return stat.Sys().(*syscall.Stat_t).Ctimespec.Nano() }

// keepsInodes is true for the file systems that are known to store inode numbers.
func keepsInodes(file *os.File) bool {
	var mounted unix.Statfs_t
	if err := unix.Fstatfs(int(file.Fd()), &mounted); err != nil {
		return false
	}
	return slices.Contains([]string{"apfs", "hfs", "nfs"}, unix.ByteSliceToString(mounted.Fstypename[:]))
}

// viewOfPaths names this boot of this host.
func viewOfPaths() (string, error) { return unix.Sysctl("kern.bootsessionuuid") }

func isMountPoint(path string) bool { return onOtherDevice(path) }

// readACLs finds none: macOS shows them only through its C library.
func readACLs(string) (map[string]string, error) { return nil, nil }

func changeACLs(string, map[string]string, map[string]string) error { return nil }
