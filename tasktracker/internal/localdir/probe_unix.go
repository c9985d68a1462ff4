//go:build unix

package localdir

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mrmini/mrmini/internal/base/diskspace"
	"github.com/mrmini/mrmini/internal/base/flock"
)

var (
	errInUse    = errors.New("another tracker uses it, or it is listed twice")
	errVanished = errors.New("it has vanished, and is used again once it exists")
	errReplaced = errors.New("it was emptied or replaced")
)

// probe tries the directory out, and returns its free space. A full directory
// has not failed: it has no free space.
func (d *disk) probe() (free int64, err error) {
	free, err = diskspace.Free(d.path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, errVanished
	}
	if err != nil {
		return 0, err
	}
	if err := d.holdLock(); err != nil {
		return 0, err
	}
	probe := filepath.Join(d.path, probeName)
	// Someone who frees space may have removed the logs.
	if err = Mkdir(filepath.Join(d.path, logsName)); err == nil {
		err = os.WriteFile(probe, []byte{0}, 0o600)
		_ = os.Remove(probe) // The next probe overwrites it.
	}
	if diskspace.IsFull(err) {
		return 0, nil
	}
	return free, err
}

// holdLock takes the lock, or makes sure that the directory is still the one
// that was locked.
func (d *disk) holdLock() error {
	if d.lock == nil {
		return d.takeLock()
	}
	for path, before := range d.identities {
		if now, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(before, now) {
			return errReplaced
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (d *disk) takeLock() (err error) {
	if d.lock, err = os.OpenFile(filepath.Join(d.path, lockName), os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return err
	}
	if taken, err := flock.Await(d.lock); !taken {
		return cmp.Or(err, errInUse)
	}
	if err := Mkdir(filepath.Join(d.path, jobsName)); err != nil {
		return err
	}
	d.identities = map[string]fs.FileInfo{}
	for _, name := range []string{lockName, jobsName} {
		path := filepath.Join(d.path, name)
		if d.identities[path], err = os.Stat(path); err != nil {
			return err
		}
	}
	return nil
}

func (d *disk) unlock() {
	if d.lock != nil {
		d.lock.Close()
		d.lock = nil
	}
}
