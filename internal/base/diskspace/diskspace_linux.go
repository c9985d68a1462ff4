package diskspace

import "syscall"

// Linux counts blocks in units of Frsize. Bsize is the best size for a transfer,
// which on FUSE and virtiofs may be hundreds of times as large.
func available(volume *syscall.Statfs_t) int64 { return int64(volume.Bavail * uint64(volume.Frsize)) }
