// Package storage gives jobs one view of local files and hdfsmini.
//
// A path is absolute and clean: "/dir/file" or "hdfs:///dir/file".
package storage

import (
	"context"
	"io"
	"time"

	"github.com/mrmini/mrmini/hdfsmini"
)

// ErrCorrupt means that every replica of a block fails its checksum.
var ErrCorrupt = hdfsmini.ErrCorrupt

// ErrUnavailable means that hdfsmini cannot be reached.
var ErrUnavailable = hdfsmini.ErrUnavailable

// FS is a file system. Its errors match fs.ErrNotExist and fs.ErrExist where
// those apply, and name the path.
type FS interface {
	// Stat follows symbolic links.
	Stat(ctx context.Context, path string) (Info, error)
	// ReadDir returns the entries of a directory in name order.
	ReadDir(ctx context.Context, path string) ([]Info, error)
	Open(ctx context.Context, path string) (io.ReadSeekCloser, error)
	// Create makes a file that does not exist, in a directory that does.
	Create(ctx context.Context, path string) (Writer, error)
	// MkdirAll makes a directory and its parents, durably.
	MkdirAll(ctx context.Context, path string) error
	// Rename moves a file or directory in one step, and never replaces one.
	Rename(ctx context.Context, from, to string) error
	// RemoveAll succeeds if there is nothing at path.
	RemoveAll(ctx context.Context, path string) error
	// SyncDir makes the renames into a directory durable.
	SyncDir(ctx context.Context, path string) error
	// Blocks tells where a file is stored. A local file has none.
	Blocks(ctx context.Context, path string) ([]Block, error)
}

// A Writer is a new file.
type Writer interface {
	io.Writer
	// Close makes the file and its name durable.
	Close() error
	// Abort gives the file up. After Close it does nothing.
	Abort()
}

// Info describes a file or directory.
type Info struct {
	Path     string
	Size     int64
	Modified time.Time
	Dir      bool
	// Unreadable says why a name that exists cannot be read as a file: it is a
	// pipe or a device, permission is lacking, or (from ReadDir) it is a
	// symbolic link that leads nowhere.
	Unreadable error
	// Identity is the same for every path to a local file, and otherwise zero.
	Identity Identity
}

// Identity tells local files apart.
type Identity struct{ device, inode uint64 }

// A Block is a stretch of a file, and the labels of the hosts that store it.
type Block struct {
	Offset, Length int64
	Hosts          []string
}
