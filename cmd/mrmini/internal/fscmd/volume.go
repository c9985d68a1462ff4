package fscmd

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/mrmini/mrmini/hdfsmini"
	"github.com/mrmini/mrmini/internal/base/durable"
)

// A volume is the store, or this machine's files. Its exported methods are
// hdfsmini.Client's. Unlike a job's storage.FS it shows modes and owners, takes
// pipes and devices, and can replace a file.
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
	// root is what goes before a path to make it a URI.
	root() string
	space(ctx context.Context, name string) (used, free int64, err error)
}

type storeVolume struct {
	*hdfsmini.Client
	nameNode string
}

func (v storeVolume) root() string { return scheme + v.nameNode }

func (v storeVolume) space(ctx context.Context, _ string) (used, free int64, err error) {
	report, err := v.Report(ctx)
	if err != nil {
		return 0, 0, err
	}
	for _, datanode := range report.Datanodes {
		if datanode.State == hdfsmini.Live {
			used, free = used+datanode.UsedBytes, free+datanode.FreeBytes
		}
	}
	return used, free, nil
}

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

func (localVolume) root() string { return "file://" }

func (localVolume) space(_ context.Context, name string) (used, free int64, err error) {
	var disk unix.Statfs_t
	err = unix.Statfs(name, &disk)
	blockSize := uint64(disk.Bsize)
	return int64((disk.Blocks - disk.Bfree) * blockSize), int64(disk.Bfree * blockSize), err
}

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

func (localVolume) MkdirAll(_ context.Context, name string) error { return os.MkdirAll(name, 0o777) }
func (localVolume) Remove(_ context.Context, name string) error   { return os.Remove(name) }

func (localVolume) Rename(_ context.Context, from, to string) error {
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

// write lets a file that it replaces keep its permissions and the symbolic links
// to it. A pipe or device is written in place, and so is whatever a name like
// /dev/stdout stands for.
func (localVolume) write(_ context.Context, name string, _ bool, fill func(io.Writer) error) error {
	old, err := os.Stat(name)
	if err == nil {
		if !old.Mode().IsRegular() || descriptorName.MatchString(name) {
			return writeInPlace(name, fill)
		}
		if name, err = filepath.EvalSymlinks(name); err != nil {
			return err
		}
	} else if _, absent := os.Lstat(name); absent == nil { // a link that leads nowhere
		return err
	}
	file, err := os.Create(filepath.Join(filepath.Dir(name), ".mrmini-"+rand.Text()))
	if err != nil {
		return err
	}
	if old != nil {
		_ = file.Chmod(old.Mode().Perm()) // Some file systems have no permissions.
	}
	if err := fill(file); err != nil {
		return errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	return durable.Commit(file, name)
}

var descriptorName = regexp.MustCompile(`^/(dev/(stdout$|stderr$|fd/)|proc/)`)

func writeInPlace(name string, fill func(io.Writer) error) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	return errors.Join(fill(file), file.Close())
}
