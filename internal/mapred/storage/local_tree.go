package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/mrmini/mrmini/internal/base/printable"
)

// A LocalTree is all that would be lost with a directory of this host. It knows its
// files by device and inode, so no other path to one of them can hide it.
type LocalTree struct {
	members map[Identity]bool
	held    map[string]bool // the answers so far
}

// ReadLocalTree fails for a directory that cannot be removed without harm, as
// something is mounted on it or in it.
func ReadLocalTree(dir string) (*LocalTree, error) {
	tree := &LocalTree{members: map[Identity]bool{}, held: map[string]bool{}}
	return tree, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		stat, err := entry.Info()
		if err != nil {
			return err
		}
		if isMountPoint(path) {
			return fmt.Errorf("something is mounted on %s", printable.Line(path))
		}
		if stat.IsDir() || stat.Sys().(*syscall.Stat_t).Nlink == 1 { // Another link keeps a file.
			tree.members[identity(stat)] = true
		}
		return nil
	})
}

// Holds reports whether a clean, absolute path leads into the tree or through it.
func (t *LocalTree) Holds(path string) bool {
	if held, asked := t.held[path]; asked {
		return held
	}
	t.held[path] = false // This ends the climb at the root, and a loop of links.
	parent := filepath.Dir(path)
	held := t.Holds(parent)
	stat, err := os.Lstat(path)
	if err == nil && !held {
		held = t.members[identity(stat)]
	}
	if err == nil && !held && stat.Mode()&fs.ModeSymlink != 0 {
		target, _ := os.Readlink(path) // If it has just gone, that leads to the parent.
		if !filepath.IsAbs(target) {
			target = Join(parent, target)
		}
		held = t.Holds(cleanLocal(target))
	}
	t.held[path] = held
	return held
}

// onOtherDevice finds every mount point but that of a bind mount within a file system.
func onOtherDevice(path string) bool {
	stat, err := os.Lstat(path)
	parent, parentErr := os.Stat(filepath.Dir(path))
	return err == nil && parentErr == nil && identity(stat).device != identity(parent).device
}

// RemoveAll never enters a mount, as os.RemoveAll does. It removes all else, and
// then fails with EBUSY.
func (local) RemoveAll(_ context.Context, path string) error {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	parent, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer parent.Close()
	return removeTree(parent, filepath.Base(path))
}

// removeTree enters a directory only when told that it is not empty. For a mount
// point of any kind the kernel's answer is EBUSY.
func removeTree(parent *os.Root, name string) error {
	err := parent.Remove(name)
	if errors.Is(err, fs.ErrExist) { // which "directory not empty" matches
		if err := removeEntries(parent, name); err != nil {
			return err
		}
		err = parent.Remove(name)
	}
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return &fs.PathError{Op: "remove", Path: filepath.Join(parent.Name(), name), Err: errors.Unwrap(err)}
}

func removeEntries(parent *os.Root, name string) error {
	dir, err := parent.OpenRoot(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer dir.Close()
	entries, err := os.ReadDir(dir.Name()) // An fs.FS would refuse names that are not UTF-8.
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if failure := removeTree(dir, entry.Name()); err == nil {
			err = failure
		}
	}
	return err
}
