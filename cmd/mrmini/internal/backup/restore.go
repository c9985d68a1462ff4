package backup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mrmini/mrmini/hdfsmini/namenode"
	"github.com/mrmini/mrmini/internal/base/durable"
	"github.com/mrmini/mrmini/internal/replicate"
	"github.com/mrmini/mrmini/jobtracker"
)

// A Restore is a master's database, unpacked within its directory and not yet in use.
// It must be closed.
//
// Of three masters, the first gets the state as a lone master's, and the others are
// left empty. At their next start the first founds a new group, and fills them.
type Restore struct {
	Master Master
	Dirs   []string
	// Compared says that a directory had a readable state, in which Losses are what
	// is newer than the backup.
	Compared bool
	Losses   []string

	from    *Archive
	staging string
}

// Prepare unpacks a master's database, and changes nothing that a master reads. It fails
// if one runs, since that holds a lock on its file.
func (a *Archive) Prepare(master Master, dirs ...string) (*Restore, error) {
	if !a.Has(master) {
		return nil, fmt.Errorf("%s has no %s: it is of a cluster without one", a.path, master)
	}
	if err := os.MkdirAll(dirs[0], 0o700); err != nil {
		return nil, err
	}
	staging, err := os.MkdirTemp(dirs[0], ".restore-")
	if err != nil {
		return nil, err
	}
	r := &Restore{Master: master, Dirs: dirs, from: a, staging: staging}
	compare := jobtracker.PrepareRestore
	if master == NameNode {
		compare = namenode.PrepareRestore
	}
	var current []string
	for _, dir := range dirs {
		current = append(current, filepath.Join(dir, master.database()))
	}
	if err = r.unpack(master.database(), staging); err == nil {
		r.Losses, r.Compared, err = compare(filepath.Join(staging, master.database()), current)
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// unpack puts one of the master's files below a directory, whole or not at all.
func (r *Restore) unpack(name, dir string) error {
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(r.staging, "")
	if err != nil {
		return err
	}
	if err := r.from.extract(string(r.Master)+"/"+name, file); err != nil {
		return errors.Join(err, file.Close())
	}
	return durable.Commit(file, path)
}

// Commit puts the state in place. What it replaces stays in its directory, with a
// suffix that is returned if there was any.
//
// The database goes last and in one step, so a crash leaves a lone master the old
// state or the new. A replicated log goes before it, or it would be applied to it.
func (r *Restore) Commit(now time.Time) (suffix string, err error) {
	for name := range r.from.manifest.SHA256 {
		if shipped, isOwn := strings.CutPrefix(name, string(r.Master)+"/"); isOwn && shipped != r.Master.database() {
			if err := r.unpack(shipped, r.Dirs[0]); err != nil {
				return "", err
			}
		}
	}
	keep := func(how func(from, to string) error, path string) error {
		before := ".before-" + now.UTC().Format("20060102T150405.000Z")
		if err := how(path, path+before); errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		suffix = before
		return durable.SyncDir(filepath.Dir(path))
	}
	for i, dir := range r.Dirs {
		database, how := filepath.Join(dir, r.Master.database()), os.Rename
		if i == 0 {
			how = os.Link
		}
		if err := keep(os.Rename, replicate.RaftDir(database)); err != nil {
			return "", err
		}
		if err := keep(how, database); err != nil {
			return "", err
		}
	}
	if err := os.Rename(filepath.Join(r.staging, r.Master.database()), filepath.Join(r.Dirs[0], r.Master.database())); err != nil {
		return "", err
	}
	return suffix, errors.Join(durable.SyncDir(r.Dirs[0]), durable.SyncDir(filepath.Dir(filepath.Clean(r.Dirs[0]))))
}

// Close removes what has not been committed.
func (r *Restore) Close() error { return os.RemoveAll(r.staging) }
