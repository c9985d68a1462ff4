package diskspace

import "syscall"

// macOS counts blocks in units of Bsize, and has Iosize for transfers.
func available(volume *syscall.Statfs_t) int64 { return int64(volume.Bavail * uint64(volume.Bsize)) }
