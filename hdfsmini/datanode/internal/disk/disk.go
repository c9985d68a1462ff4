// Package disk is the seam between a datanode and its file system, where tests
// put one that fails.
package disk

import (
	"io"
	"os"

	"github.com/mrmini/mrmini/internal/base/durable"
)

// FS is the part of a file system that a datanode uses. A file's data lasts
// through a power cut only after Sync, and a name only after SyncDir.
type FS interface {
	Create(path string) (Output, error)
	Open(path string) (Input, error)
	Size(path string) (int64, error)
	Rename(from, to string) error
	Remove(path string) error
	List(dir string) ([]string, error)
	MkdirAll(dir string) error
	SyncDir(dir string) error
}

// An Output is a file being written.
type Output interface {
	io.WriteCloser
	Sync() error
}

// An Input is a file being read.
type Input interface {
	io.ReaderAt
	io.Closer
}

// OS is the real file system.
var OS FS = system{}

type system struct{}

func (system) Open(path string) (Input, error) { return os.Open(path) }
func (system) Rename(from, to string) error    { return os.Rename(from, to) }
func (system) Remove(path string) error        { return os.Remove(path) }
func (system) MkdirAll(dir string) error       { return os.MkdirAll(dir, 0o700) }
func (system) SyncDir(dir string) error        { return durable.SyncDir(dir) }

func (system) Create(path string) (Output, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
}

func (system) Size(path string) (int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (system) List(dir string) ([]string, error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Readdirnames(0)
}
