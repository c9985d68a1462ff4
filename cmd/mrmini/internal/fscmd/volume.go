package fscmd

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/mrmini/mrmini/hdfsmini"
)

// A volume is the store, or this machine's files. Its methods are hdfsmini.Client's.
type volume interface {
	Stat(ctx context.Context, name string) (fs.FileInfo, error)
	ReadDir(ctx context.Context, name string) ([]fs.FileInfo, error)
	MkdirAll(ctx context.Context, name string) error
	Remove(ctx context.Context, name string) error
	RemoveAll(ctx context.Context, name string) error
	Rename(ctx context.Context, from, to string) error
	open(ctx context.Context, name string) (io.ReadSeekCloser, error)
	// write makes a file appear whole or not at all.
	write(ctx context.Context, name string, replace bool, fill func(io.Writer) error) error
}

type storeVolume struct{ *hdfsmini.Client }

func (v storeVolume) open(ctx context.Context, name string) (io.ReadSeekCloser, error) {
	return v.Open(ctx, name)
}

func (v storeVolume) write(ctx context.Context, name string, replace bool, fill func(io.Writer) error) error {
	create := v.Create
	if replace {
		create = v.Replace
	}
	w, err := create(ctx, name)
	if err != nil {
		return err
	}
	defer w.Abort()
	if err := fill(w); err != nil {
		return err
	}
	return w.Close()
}

// localVolume follows symbolic links. It leaves to its caller the check that a
// name is free.
type localVolume struct{}

func (localVolume) Stat(_ context.Context, name string) (fs.FileInfo, error) {
	info, err := os.Stat(name)
	if errors.Is(err, syscall.ENOTDIR) {
		return nil, &fs.PathError{Op: "stat", Path: name, Err: fs.ErrNotExist}
	}
	return info, err
}

func (localVolume) ReadDir(_ context.Context, name string) (infos []fs.FileInfo, err error) {
	entries, err := os.ReadDir(name)
	for _, entry := range entries {
		info, err := os.Stat(filepath.Join(name, entry.Name()))
		if err != nil { // It may be a link that leads nowhere.
			info, err = entry.Info()
		}
		if err != nil {
			return nil, err
		}
		infos = append(infos, info)
	}
	return infos, err
}

func (localVolume) MkdirAll(_ context.Context, name string) error   { return os.MkdirAll(name, 0o777) }
func (localVolume) Remove(_ context.Context, name string) error     { return os.Remove(name) }
func (localVolume) Rename(_ context.Context, from, to string) error { return renameLocal(from, to) }

func renameLocal(from, to string) error {
	if _, err := os.Lstat(to); err == nil {
		return &fs.PathError{Op: "rename to", Path: to, Err: fs.ErrExist}
	}
	return os.Rename(from, to)
}

func (localVolume) RemoveAll(_ context.Context, name string) error {
	if name == "/" {
		return errors.New("cannot remove the root")
	}
	return os.RemoveAll(name)
}

func (localVolume) open(_ context.Context, name string) (io.ReadSeekCloser, error) {
	return os.Open(name)
}

func (localVolume) write(_ context.Context, name string, _ bool, fill func(io.Writer) error) error {
	return writeLocal(name, fill)
}
