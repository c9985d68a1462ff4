package jobfiles

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/mrmini/mrmini/internal/mapred/unpack"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// laidMode makes every shipped file executable, as Hadoop does.
const laidMode = 0o755

const tempMode = 0o700

// laidTime is long ago, so that a write changes it however coarse the clock is.
var laidTime = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// ErrBadFile means that no tracker could unpack a shipped file.
var ErrBadFile = errors.New("cannot be unpacked")

func badFile(file *pb.ShippedFile, cause error) error {
	return fmt.Errorf("shipped file %q %w: %w", file.Name, ErrBadFile, cause)
}

// A Workspace is a private copy of a job's files, for one attempt at a time.
type Workspace struct {
	Dir    string // the attempt's working directory
	Binary string // the job's compiled program, if it has one
	Temp   string // a private directory for temporary files, which may be removed after an attempt

	root string
	left *allowance
	laid map[string]fs.FileInfo // by path
}

// Lay makes a workspace under root, which must be absolute, and empty or absent.
// The caller removes root in the end, also after an error. It holds one shipped file
// open at a time, since each slot may be laying thousands.
func (c *Cache) Lay(ctx context.Context, spec *pb.JobSpec, root string) (*Workspace, error) {
	w, err := newWorkspace(root)
	if err != nil {
		return nil, err
	}
	if binary := spec.GetProgram().GetBinary(); binary != nil {
		w.Binary = filepath.Join(root, "program")
		if err := c.layFile(ctx, w, binary, root, "program"); err != nil {
			return nil, err
		}
	}
	for _, file := range spec.GetFiles() {
		if err := c.layFile(ctx, w, file, w.Dir, string(file.Name)); err != nil {
			return nil, err
		}
	}
	err = filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if path != w.Temp {
			w.laid[path] = info
		}
		return err
	})
	return w, err
}

// LayParcels is Lay for files that have not been uploaded, and for one use.
func LayParcels(ctx context.Context, parcels []*Parcel, root string) (*Workspace, error) {
	w, err := newWorkspace(root)
	if err != nil {
		return nil, err
	}
	for _, parcel := range parcels {
		if err := w.lay(ctx, parcel.content, parcel.File, w.Dir, string(parcel.File.Name)); err != nil {
			return nil, err
		}
	}
	return w, nil
}

func newWorkspace(root string) (*Workspace, error) {
	w := &Workspace{
		Dir: filepath.Join(root, "work"), Temp: filepath.Join(root, "tmp"),
		root: root, left: newAllowance(), laid: map[string]fs.FileInfo{},
	}
	if err := os.MkdirAll(w.Dir, laidMode); err != nil {
		return nil, err
	}
	return w, os.Mkdir(w.Temp, tempMode)
}

// Reset removes what an attempt has added, and reports whether the workspace is
// then as it was laid. If so, it can serve the job's next attempt, which saves
// copying large files for every task.
func (w *Workspace) Reset() bool {
	intact := 0
	err := filepath.Walk(w.root, func(path string, info fs.FileInfo, err error) error {
		laid := w.laid[path]
		switch {
		case err != nil:
			return err
		case laid == nil && info.IsDir():
			if err := os.RemoveAll(path); err != nil {
				return err
			}
			return filepath.SkipDir
		case laid == nil:
			return os.Remove(path)
		case unchanged(laid, info):
			intact++
		}
		return nil
	})
	return err == nil && intact == len(w.laid) && os.Mkdir(w.Temp, tempMode) == nil
}

func unchanged(before, now fs.FileInfo) bool {
	return os.SameFile(before, now) && before.Mode() == now.Mode() &&
		(now.IsDir() || before.Size() == now.Size() && before.ModTime().Equal(now.ModTime()))
}

func (c *Cache) layFile(ctx context.Context, w *Workspace, file *pb.ShippedFile, dir, name string) error {
	content, err := c.open(ctx, file)
	if err != nil {
		return err
	}
	defer content.Close()
	return w.lay(ctx, content, file, dir, name)
}

func (w *Workspace) lay(ctx context.Context, content io.ReaderAt, file *pb.ShippedFile, dir, name string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	err = extract(ctx, content, file, root, name, w.left)
	if err != nil && ctx.Err() == nil && !isLocalTrouble(err) {
		return badFile(file, err)
	}
	return err
}

// isLocalTrouble tells a failure of this machine from one that the file causes.
func isLocalTrouble(err error) bool {
	var errno syscall.Errno
	causedByFile := []syscall.Errno{
		syscall.EEXIST, syscall.EISDIR, syscall.ENOTDIR, syscall.ELOOP, syscall.ENAMETOOLONG, syscall.EINVAL,
	}
	return errors.As(err, &errno) && !slices.Contains(causedByFile, errno)
}

// extract writes through an os.Root, so no name or link leads outside.
func extract(
	ctx context.Context, content io.ReaderAt, file *pb.ShippedFile, root *os.Root, name string, left *allowance,
) error {
	if err := checkName(name); err != nil {
		return err
	}
	if file.Packing != pb.ShippedFile_PLAIN {
		if err := root.MkdirAll(name, laidMode); err != nil {
			return err
		}
		own, err := root.OpenRoot(name)
		if err != nil {
			return err
		}
		defer own.Close()
		root, name = own, "."
	}
	return readEntries(content, file, left, func(entry unpack.Member, content io.Reader) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return create(root, filepath.Join(name, entry.Name), entry, content)
	})
}

func create(root *os.Root, name string, entry unpack.Member, content io.Reader) error {
	if entry.Type == tar.TypeDir {
		return root.MkdirAll(name, laidMode)
	}
	if err := root.MkdirAll(filepath.Dir(name), laidMode); err != nil {
		return err
	}
	_ = root.Remove(name) // As in tar, a later entry replaces an earlier one.
	switch entry.Type {
	case tar.TypeSymlink:
		const longestTarget = 4096
		inZip, err := io.ReadAll(io.LimitReader(content, longestTarget))
		if err != nil {
			return err
		}
		return root.Symlink(cmp.Or(entry.Target, string(inZip)), name)
	case tar.TypeLink:
		if _, err := root.Lstat(entry.Target); errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("its entry %q is a hard link to %q, which it lacks", entry.Name, entry.Target)
		}
		return root.Link(entry.Target, name)
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, laidMode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return root.Chtimes(name, laidTime, laidTime)
}
