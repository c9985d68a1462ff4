package procgroup

import "golang.org/x/sys/unix"

// OnNoexecMount reports whether a file's mount forbids running it, whatever its mode.
func OnNoexecMount(path string) bool {
	var mount unix.Statfs_t
	return unix.Statfs(path, &mount) == nil && mount.Flags&unix.ST_NOEXEC != 0
}
