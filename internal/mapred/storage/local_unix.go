//go:build unix

package storage

import (
	"encoding/binary"
	"hash/fnv"
	"io/fs"
	"math/rand/v2"
	"os"
	"sync"
	"syscall"
)

func identity(stat fs.FileInfo) Identity {
	raw := stat.Sys().(*syscall.Stat_t)
	return Identity{device: uint64(raw.Dev), inode: raw.Ino} //nolint:unconvert // Dev is narrower on macOS
}

// localVersion is made of the inode, which a replacement changes, and the status
// change time, which a write changes and no program can set back. The device is
// left out, since its number can change whenever it is mounted.
func localVersion(file *os.File, stat fs.FileInfo) Version {
	where := identity(stat)
	keeps, known := devicesKeepInodes.Load(where.device)
	if !known {
		keeps = keepsInodes(file)
		devicesKeepInodes.Store(where.device, keeps)
	}
	if !keeps.(bool) {
		return Version{}
	}
	tag := binary.BigEndian.AppendUint64(nil, where.inode)
	tag = binary.BigEndian.AppendUint64(tag, uint64(changeTime(stat)))
	return Version{Tag: string(tag), Scope: localScope()}
}

// devicesKeepInodes caches keepsInodes, which costs a round trip on NFS.
var devicesKeepInodes sync.Map

// localScope is shared by the processes to which a path surely means one file.
var localScope = sync.OnceValue(func() uint64 {
	view, err := viewOfPaths()
	if err != nil {
		return rand.Uint64() // only this process is sure to be among them
	}
	hash := fnv.New64a()
	hash.Write([]byte(view))
	return hash.Sum64()
})
