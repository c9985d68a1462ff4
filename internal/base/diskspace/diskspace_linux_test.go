package diskspace

import (
	"syscall"
	"testing"
)

func TestBlocksAreCountedInFragments(t *testing.T) {
	volume := &syscall.Statfs_t{Bsize: 1 << 20, Frsize: 4096, Bfree: 300, Bavail: 256}
	if got := available(volume); got != 1<<20 {
		t.Errorf("256 blocks of 4 KiB came to %d bytes", got)
	}
}
