// Package storage gives jobs one view of every file system that they can use.
//
// A path is absolute and clean: "/dir/file" on this host, or with a scheme, as
// in "hdfs:///dir/file". The scheme chooses the file system. To add one,
// follow the steps for a store in docs/architecture.md.
package storage

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/mrmini/mrmini/internal/mapred/storage/fault"
	"github.com/mrmini/mrmini/internal/mapred/storage/s3"
)

// The kinds of error on which callers act, whatever the file system. Each file
// system has its own words for them, so test with errors.Is.
var (
	// ErrCorrupt means that stored data fails its checksum, with no good copy left.
	ErrCorrupt = errors.New("the stored data is corrupt")
	// ErrUnavailable means that a file system did not answer, though the call
	// has already waited for it. A later call may succeed.
	ErrUnavailable = fault.ErrUnavailable
	// ErrNotConfigured means that nothing tells where a scheme's file system is.
	ErrNotConfigured = errors.New("the storage is not configured")
	// ErrRefused means that a file system will not serve this host until someone
	// changes its credentials, its settings or a permission.
	ErrRefused = fault.ErrRefused
)

// WhenWaiting returns a context whose calls may tell observe, from any goroutine,
// why they have been waiting for a while. They tell it nil when that is over.
func WhenWaiting(ctx context.Context, observe func(reason error)) context.Context {
	return fault.WhenWaiting(ctx, observe)
}

// FS is a file system that can hold a job's input. Its errors name the path,
// and match fs.ErrNotExist, fs.ErrExist and this package's where they apply.
type FS interface {
	// Stat follows symbolic links.
	Stat(ctx context.Context, path string) (Info, error)
	// ReadDir returns the entries of a directory in name order.
	ReadDir(ctx context.Context, path string) ([]Info, error)
	Open(ctx context.Context, path string) (File, error)
	// Blocks tells which hosts store a file. A local file has no blocks.
	Blocks(ctx context.Context, path string) ([]Block, error)
}

// RenameFS is an FS that has real directories, and can rename one in a single
// step. That is what it takes to commit output by rename, and what an object
// store lacks.
type RenameFS interface {
	FS
	// Create makes a file that does not exist, in a directory that does.
	Create(ctx context.Context, path string) (Writer, error)
	// MkdirAll makes a directory and its parents, durably.
	MkdirAll(ctx context.Context, path string) error
	// Rename moves a file or directory within this file system, in one step,
	// and never replaces one.
	Rename(ctx context.Context, from, to string) error
	// Replace puts the directory from in the place of the directory to, in one
	// step. The old one ends at aside, which must be free, though a crash may leave
	// it at from. Where no single step can do that, Replace changes nothing, and
	// its error matches errors.ErrUnsupported.
	Replace(ctx context.Context, from, to, aside string) error
	// RemoveAll succeeds if there is nothing at path.
	RemoveAll(ctx context.Context, path string) error
	// SyncDir makes the renames into a directory durable.
	SyncDir(ctx context.Context, path string) error
}

// A RenameFS takes files of an old directory into the one that replaces it in one of two ways.
// Neither changes the old directory while it has its name.
type (
	// A LinkFS gives a file a second name.
	LinkFS interface {
		// Link gives the file at from the free name to as well, or else a copy with its time.
		Link(ctx context.Context, from, to string) error
		// Touch sets a file's modification time to now, by the file system's clock.
		Touch(ctx context.Context, path string) error
	}
	// A MergeFS moves them as it replaces the directory.
	MergeFS interface {
		// Merge is Replace, and in the same step moves some files, by their relative paths,
		// from the old directory into the new.
		Merge(ctx context.Context, from, to, aside string, keep []string) error
	}
)

// UploadFS is an FS that takes files as multipart uploads, which stay invisible until
// someone completes them. That is the other way to commit output.
type UploadFS interface {
	FS
	Uploader() *s3.Client
}

// A File is open for reading. It keeps to the file that was opened, whatever its
// path comes to name.
type File interface {
	io.ReadSeekCloser
	// Info describes the file as it was when opened.
	Info() Info
}

type openFile struct {
	io.ReadSeekCloser
	info Info
}

func (f openFile) Info() Info { return f.info }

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
	// Version is zero for a directory.
	Version Version
	// Unreadable says why a name that exists cannot be read as a file: it is a
	// pipe or a device, permission is lacking, or (from ReadDir) it is a
	// symbolic link that leads nowhere.
	Unreadable error
	// Pinned is set in an open File's Info if a read fails sooner than give bytes of
	// another version. Nothing is then gained by looking at the file again.
	Pinned bool
	// Identity is the same for every path to a local file, and otherwise zero.
	Identity Identity
	// Relative is set for a job's input. It is the path below the directory, or the fixed
	// part of the glob, that found the file; for a file that was named, its name.
	Relative string
}

// A Version tells a file from the others that its path has named, even those of
// the same size and modification time. Each file system makes its own. The zero
// Version says nothing.
type Version struct {
	// Tag is opaque, and changes when the file is replaced or written to.
	Tag string
	// Scope says whose tags can be compared. It is zero where a path means one
	// file to every host. Local paths have a scope for each host, since two hosts
	// may each hold a copy of a file, and the copies' tags differ.
	Scope uint64
}

// Differs reports whether two versions are known not to be the same.
func (v Version) Differs(other Version) bool {
	canCompare := v.Tag != "" && other.Tag != "" && v.Scope == other.Scope
	return canCompare && v.Tag != other.Tag
}

// Identity tells local files apart.
type Identity struct{ device, inode uint64 }

// A Block is a stretch of a file, and the labels of the hosts that store it.
type Block struct {
	Offset, Length int64
	Hosts          []string
}
