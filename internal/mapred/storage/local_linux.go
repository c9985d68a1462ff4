package storage

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// renameExclusive gives errors.ErrUnsupported if the file system cannot do it.
func renameExclusive(from, to string) error { return renameWith(unix.RENAME_NOREPLACE, from, to) }

// exchange gives errors.ErrUnsupported if the file system cannot do it.
func exchange(a, b string) error { return renameWith(unix.RENAME_EXCHANGE, a, b) }

func renameWith(flags uint, from, to string) error {
	err := unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, flags)
	if errors.Is(err, unix.EINVAL) {
		return errors.ErrUnsupported
	}
	return err
}

// dropCache is only a hint, and passes over pages that are not yet written.
func dropCache(file *os.File, offset, length int64) {
	_ = unix.Fadvise(int(file.Fd()), offset, length, unix.FADV_DONTNEED)
}

func changeTime(stat fs.FileInfo) int64 { return stat.Sys().(*syscall.Stat_t).Ctim.Nano() }

// keepsInodes is false for the file systems that may make up a new inode number
// whenever a file enters the kernel's cache.
func keepsInodes(file *os.File) bool {
	var mounted unix.Statfs_t
	if err := unix.Fstatfs(int(file.Fd()), &mounted); err != nil {
		return false
	}
	switch uint32(mounted.Type) {
	case unix.FUSE_SUPER_MAGIC, unix.MSDOS_SUPER_MAGIC, unix.EXFAT_SUPER_MAGIC,
		unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC:
		return false
	}
	return true
}

// viewOfPaths names this boot of this host, and the process's mount namespace.
func viewOfPaths() (string, error) {
	boot, bootErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	mounts, mountsErr := os.Readlink("/proc/self/ns/mnt")
	return string(boot) + mounts, errors.Join(bootErr, mountsErr)
}

func isMountPoint(path string) bool {
	var stat unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT, 0, &stat)
	if err != nil || stat.Attributes_mask&unix.STATX_ATTR_MOUNT_ROOT == 0 { // before Linux 5.8
		return onOtherDevice(path)
	}
	return stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
}

// aclAttributes are the extended attributes in which ACLs are kept.
var aclAttributes = []string{"system.posix_acl_access", "system.posix_acl_default", "system.nfs4_acl"}

func readACLs(path string) (map[string]string, error) {
	acls := map[string]string{}
	for _, name := range aclAttributes {
		size, err := unix.Lgetxattr(path, name, nil)
		if errors.Is(err, unix.ENODATA) || errors.Is(err, errors.ErrUnsupported) {
			continue
		}
		value := make([]byte, max(size, 0))
		if err == nil {
			size, err = unix.Lgetxattr(path, name, value)
		}
		if err != nil {
			return nil, &fs.PathError{Op: "read the ACL of", Path: path, Err: err}
		}
		acls[name] = string(value[:min(size, len(value))])
	}
	return acls, nil
}

func changeACLs(path string, from, to map[string]string) (err error) {
	for _, name := range aclAttributes {
		switch to[name] {
		case from[name]:
		case "":
			err = unix.Lremovexattr(path, name)
		default:
			err = unix.Lsetxattr(path, name, []byte(to[name]), 0)
		}
		if err != nil {
			return &fs.PathError{Op: "set the ACL of", Path: path, Err: err}
		}
	}
	return nil
}
