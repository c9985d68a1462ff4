package storage

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/mrmini/mrmini/internal/base/durable"
)

var (
	errDanglingLink = errors.New("it is a symbolic link to something that does not exist")
	errNotRegular   = errors.New("it is a pipe, socket or device, which a retried task could not read again; " +
		"copy its data to a file")
)

// ReadDir looks at its entries in batches, several at a time.
const statBatch, statsAtOnce = 64, 4

// local is the RenameFS of this host.
type local struct{}

func (local) Stat(_ context.Context, path string) (Info, error) { return StatLocal(path) }

// StatLocal is FS.Stat for a path on this host.
func StatLocal(path string) (Info, error) {
	stat, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		if link, err := os.Lstat(path); err == nil && link.Mode()&fs.ModeSymlink != 0 {
			return Info{}, &fs.PathError{Op: "stat", Path: path, Err: errDanglingLink}
		}
	}
	if err != nil {
		return Info{}, err
	}
	info := localInfo(path, stat)
	if !stat.Mode().IsRegular() {
		return info, nil
	}
	// NFS answers a stat from its cache, and asks the server only at an open.
	file, err := openLocal(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Info{}, err
	}
	if err != nil {
		info.Unreadable = errors.Unwrap(err)
		return info, nil
	}
	return file.Info(), file.Close()
}

func localInfo(path string, stat fs.FileInfo) Info {
	info := Info{Path: path, Modified: stat.ModTime(), Dir: stat.IsDir(), Identity: identity(stat)}
	switch {
	case stat.Mode().IsRegular():
		info.Size = stat.Size()
	case !info.Dir:
		info.Unreadable = errNotRegular
	}
	return info
}

func (l local) ReadDir(ctx context.Context, path string) ([]Info, error) {
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	infos := make([]Info, len(entries))
	var stats errgroup.Group // A listing is nearly all stats, and on NFS each is a round trip.
	stats.SetLimit(statsAtOnce)
	for first := 0; first < len(entries); first += statBatch {
		stats.Go(func() error {
			for i := first; i < min(first+statBatch, len(entries)); i++ {
				child := Join(path, entries[i].Name())
				if info, err := l.Stat(ctx, child); err == nil {
					infos[i] = info
				} else if !errors.Is(err, fs.ErrNotExist) { // It may have been removed since the directory was read.
					infos[i] = Info{Path: child, Unreadable: errors.Unwrap(err)}
				}
			}
			return nil
		})
	}
	err = stats.Wait()
	return slices.DeleteFunc(infos, func(info Info) bool { return info.Path == "" }), err
}

func (local) Open(_ context.Context, path string) (File, error) { return openLocal(path) }

func openLocal(path string) (File, error) {
	// O_NONBLOCK means nothing to a regular file, but saves the four calls in
	// which Go sets and clears it. And a pipe in the file's place cannot hang us.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	stat, err := file.Stat()
	if err != nil {
		_ = file.Close() // it was only opened
		return nil, err
	}
	info := localInfo(path, stat)
	info.Version = localVersion(file, stat)
	return openFile{file, info}, nil
}

func (local) Create(_ context.Context, path string) (Writer, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	return &localWriter{file: file}, nil
}

func (l local) MkdirAll(ctx context.Context, path string) error {
	if isDir(path) {
		return nil
	}
	parent := filepath.Dir(path)
	if _, err := os.Lstat(parent); errors.Is(err, fs.ErrNotExist) {
		if err := l.MkdirAll(ctx, parent); err != nil {
			return err
		}
	}
	return mkdir(path, 0o777)
}

func mkdir(path string, mode fs.FileMode) error {
	// Someone else may be making the same directory.
	if err := os.Mkdir(path, mode); err != nil && !isDir(path) {
		return err
	}
	return durable.SyncDir(filepath.Dir(path))
}

func isDir(path string) bool {
	stat, err := os.Stat(path)
	return err == nil && stat.IsDir()
}

func (local) Rename(_ context.Context, from, to string) error {
	err := renameExclusive(from, to)
	if errors.Is(err, errors.ErrUnsupported) {
		return renameByLink(from, to)
	}
	if err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}

// renameByLink serves file systems, such as NFS, whose rename cannot be told
// not to replace. A hard link never does. What cannot be linked is renamed
// after a look; a directory can then replace only an empty one made meanwhile.
func renameByLink(from, to string) error {
	source, err := os.Lstat(from)
	if err != nil {
		return err
	}
	linkErr := os.Link(from, to)
	target, err := os.Lstat(to)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return os.Rename(from, to)
	case err != nil:
		return err
	case linkErr == nil, from != to && !source.IsDir() && os.SameFile(source, target):
		// The link is ours, or that of a rename that a crash cut short.
		return os.Remove(from)
	}
	return &os.LinkError{Op: "rename", Old: from, New: to, Err: fs.ErrExist}
}

func (l local) Replace(ctx context.Context, from, to, aside string) error {
	if err := exchange(from, to); err != nil {
		return &os.LinkError{Op: "exchange", Old: from, New: to, Err: err}
	}
	return l.Rename(ctx, from, aside)
}

func (local) SyncDir(_ context.Context, path string) error { return durable.SyncDir(path) }

func (local) Blocks(context.Context, string) ([]Block, error) { return nil, nil }
