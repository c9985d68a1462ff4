package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// A PermissionFS has owners, groups, modes and ACLs, which a directory that replaces
// another must take over. Only the owner may go uncopied. If anything else cannot be
// copied, and that could let more users in, the call fails.
type PermissionFS interface {
	// MkdirPrivate makes a directory that only this user can enter, unless it exists.
	MkdirPrivate(path string) error
	// MkdirLike makes a directory, if need be, and gives it the permissions of model.
	// It fails if this user may not replace model.
	MkdirLike(path, model string) error
	// CopyPermissions gives the tree to the permissions of the tree from. A name that is
	// not in from gets those of the most private data there.
	CopyPermissions(from, to string) error
}

const (
	ownerBits  fs.FileMode = 0o700
	othersBits fs.FileMode = 0o077 // the group's too
)

// permissions say who may use a file or directory.
type permissions struct {
	mode         fs.FileMode // with its type
	owner, group int
	acls         map[string]string // by the name of the extended attribute; nil until withACLs

	path string // of the file that has them
	file Identity
}

func statPermissions(path string) (permissions, error) {
	stat, err := os.Lstat(path)
	if err != nil {
		return permissions{}, err
	}
	raw := stat.Sys().(*syscall.Stat_t)
	return permissions{mode: stat.Mode(), owner: int(raw.Uid), group: int(raw.Gid), path: path, file: identity(stat)}, nil
}

func (p permissions) withACLs() (_ permissions, err error) {
	p.acls, err = readACLs(p.path)
	return p, err
}

func readPermissions(path string) (permissions, error) {
	p, err := statPermissions(path)
	if err != nil {
		return p, err
	}
	return p.withACLs()
}

// groupMatters reports whether another group would change who may do what.
func (p permissions) groupMatters() bool {
	return p.mode>>3&0o7 != p.mode&0o7 || p.mode&fs.ModeSetgid != 0 || len(p.acls) > 0
}

// applyTo makes no needless change, since each one gives a file a new Version.
func (p permissions) applyTo(path string) error {
	had, err := readPermissions(path)
	if err != nil {
		return err
	}
	if had.group != p.group {
		if err := os.Lchown(path, -1, p.group); err != nil && p.groupMatters() {
			return fmt.Errorf("user %d cannot give files to group %d: %w", os.Geteuid(), p.group, err)
		}
	}
	if had.owner != p.owner && os.Lchown(path, p.owner, -1) != nil {
		p.mode |= had.mode & ownerBits // This user stays the owner, and has work to do there.
	}
	if err := changeACLs(path, had.acls, p.acls); err != nil {
		return err
	}
	stat, err := os.Lstat(path)
	if err != nil || stat.Mode() == p.mode {
		return err
	}
	if err := os.Chmod(path, p.mode); err != nil {
		return err
	}
	// Some file systems accept a change of mode, and ignore it.
	if stat, err = os.Lstat(path); err == nil && stat.Mode()&^p.mode&othersBits != 0 {
		return fmt.Errorf("%s has the mode %v, and its file system does not make that %v", path, stat.Mode(), p.mode)
	}
	return err
}

func (local) MkdirPrivate(path string) error { return mkdir(path, ownerBits) }

func (local) MkdirLike(path, model string) error {
	if err := unix.Access(model, unix.W_OK); err != nil { // Even to rename it takes that.
		return fmt.Errorf("user %d may not change it: %w", os.Geteuid(), err)
	}
	want, err := readPermissions(model)
	if err != nil {
		return err
	}
	if err := mkdir(path, want.mode.Perm()|ownerBits); err != nil {
		return err
	}
	return want.applyTo(path)
}

func (local) CopyPermissions(from, to string) error {
	old, strictest, err := readTreePermissions(from)
	if err != nil {
		return err
	}
	top := old["."]
	return walkRelative(to, func(name string, now permissions) error {
		want, found := old[name]
		if found && want.file == now.file { // It is a link to the old file.
			return nil
		}
		if !found || want.mode.Type() != now.mode.Type() {
			if want, found = strictest[now.mode.Type()]; !found {
				want = now
			}
		}
		want, wantErr := want.withACLs()
		now, nowErr := now.withACLs()
		if err := errors.Join(wantErr, nowErr); err != nil {
			return err
		}
		if name == "." {
			return want.applyTo(to)
		}
		// What the directory hands down to new files holds here too.
		want.mode = now.mode&^othersBits | want.mode&othersBits
		if top.mode&fs.ModeSetgid != 0 {
			want.group = top.group
		}
		if len(want.acls) == 0 {
			want.acls = now.acls
		}
		return want.applyTo(filepath.Join(to, name))
	})
}

// readTreePermissions returns the permissions of all in a tree, by relative path, and
// the most private among its data for each type of file.
func readTreePermissions(dir string) (all map[string]permissions, strictest map[fs.FileMode]permissions, err error) {
	all, strictest = map[string]permissions{}, map[fs.FileMode]permissions{}
	err = walkRelative(dir, func(name string, p permissions) error {
		all[name] = p
		if strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") {
			return nil
		}
		if other, found := strictest[p.mode.Type()]; found {
			common := p.mode & other.mode
			if other.mode&othersBits < p.mode&othersBits {
				p = other
			}
			p.mode = common
		}
		strictest[p.mode.Type()] = p
		return nil
	})
	return all, strictest, err
}

// walkRelative visits dir, as ".", and the regular files and directories below it.
func walkRelative(dir string, visit func(name string, p permissions) error) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() && !entry.Type().IsRegular() {
			return err
		}
		name, relErr := filepath.Rel(dir, path)
		p, err := statPermissions(path)
		if err := errors.Join(relErr, err); err != nil {
			return err
		}
		return visit(name, p)
	})
}
