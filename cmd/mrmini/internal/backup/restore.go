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

// A Restore is a master's state, unpacked within its directory and not yet in use.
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

	staging string
	files   []string // relative to staging and Dirs[0]; the database is not among them
}

// Prepare unpacks a master's state, and changes nothing that a master reads.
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
	r := &Restore{Master: master, Dirs: dirs, staging: staging}
	err = r.unpack(a)
	if err == nil {
		err = r.compare()
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *Restore) unpack(from *Archive) error {
	for name := range from.manifest.SHA256 {
		relative, ours := strings.CutPrefix(name, string(r.Master)+"/")
		if !ours {
			continue
		}
		path := filepath.Join(r.staging, relative)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		if err := errors.Join(from.extract(name, file), file.Sync(), file.Close()); err != nil {
			return err
		}
		if relative != r.Master.database() {
			r.files = append(r.files, relative)
		}
	}
	return nil
}

// compare also fails if a master runs, since that holds a lock on its file.
func (r *Restore) compare() (err error) {
	prepare := jobtracker.PrepareRestore
	if r.Master == NameNode {
		prepare = namenode.PrepareRestore
	}
	var current []string
	for _, dir := range r.Dirs {
		current = append(current, filepath.Join(dir, r.Master.database()))
	}
	r.Losses, r.Compared, err = prepare(filepath.Join(r.staging, r.Master.database()), current)
	return err
}

// Commit puts the state in place. What it replaces stays in its directory, with a
// suffix that is returned if there was any.
//
// The database goes last and in one step, so a crash leaves a lone master the old
// state or the new. A replicated log goes before it, or it would be applied to it.
func (r *Restore) Commit(now time.Time) (suffix string, err error) {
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
	for _, name := range append(r.files, r.Master.database()) {
		if err := r.moveIn(name); err != nil {
			return "", err
		}
	}
	return suffix, durable.SyncDir(filepath.Dir(filepath.Clean(r.Dirs[0])))
}

func (r *Restore) moveIn(name string) error {
	target := filepath.Join(r.Dirs[0], name)
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(r.staging, name), target); err != nil {
		return err
	}
	return durable.SyncDir(filepath.Dir(target))
}

// Close removes what has not been committed.
func (r *Restore) Close() error { return os.RemoveAll(r.staging) }
