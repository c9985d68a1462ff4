// Package boltfile opens bbolt files that carry a format version, and stores
// protobuf records in them with checksums, which bbolt's data pages lack.
package boltfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/mrmini/mrmini/internal/base/durable"
)

// lockWait is long enough for a killed owner to finish dying.
const lockWait = time.Second

var formatBucket = []byte("format")

// A Format describes one kind of file.
type Format struct {
	Owner   string // the daemon that keeps it, such as "JobTracker"
	Version int
	// Remedy tells the user what to do about a damaged file, and what that costs.
	Remedy string
	// Init fills a new file, in the transaction that creates it.
	Init func(*Tx) error
	// Upgrade brings a file of an older version to Version, in the transaction
	// that records that.
	Upgrade func(tx *Tx, from int) error
}

// Open opens the file at path, creating it if there is none, verifies every
// record, and upgrades an older format. All values must have been written by Put.
func Open(path string, format Format) (*File, error) {
	file, err := OpenAsItIs(path, format)
	if err != nil {
		return nil, err
	}
	if err := file.Upgrade(format); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Upgrade brings the file to the format's version, if it is older.
func (f *File) Upgrade(format Format) error {
	var version int
	err := f.View(func(tx *Tx) (err error) {
		version, err = readVersion(tx, format)
		return err
	})
	if err == nil && version < format.Version {
		err = f.Update(func(tx *Tx) error { return errors.Join(format.Upgrade(tx, version), putVersion(tx, format)) })
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.Path(), err)
	}
	return nil
}

// OpenAsItIs is Open without the upgrade, for a file that must stay like its
// copies on other hosts.
func OpenAsItIs(path string, format Format) (*File, error) {
	err := inspect(path, func(*bolt.Tx) error { return nil })
	if errors.Is(err, fs.ErrNotExist) {
		err = create(path, format)
	}
	var db *bolt.DB
	if err == nil {
		db, err = openVerified(path, format)
	}
	if err != nil {
		return nil, explain(path, format, err)
	}
	return &File{DB: db}, nil
}

// explain words the failure to open a file.
func explain(path string, format Format, err error) error {
	switch {
	case errors.As(err, new(*fs.PathError)):
		return err
	case errors.Is(err, bolterrors.ErrTimeout):
		return fmt.Errorf("%s is in use: another %s runs on this directory", path, format.Owner)
	case errors.Is(err, ErrDamaged):
		return fmt.Errorf("%s %w; %s", path, err, format.Remedy)
	}
	return fmt.Errorf("%s: %w", path, err)
}

// explainOpen calls a failure of bolt.Open damage only if it comes from the
// file's content. A refusal by the system says nothing about that.
func explainOpen(err error) error {
	switch {
	case errors.Is(err, bolterrors.ErrInvalid), errors.Is(err, bolterrors.ErrChecksum),
		errors.Is(err, bolterrors.ErrVersionMismatch):
		return fmt.Errorf("%w: its headers are unreadable: %w", ErrDamaged, err)
	case errors.As(err, new(*fs.PathError)):
		return err
	case errors.As(err, new(syscall.Errno)):
		return fmt.Errorf("the system would not lock it or map it into memory: %w; keep the file as it is, "+
			"and check that its file system has flock and mmap, and that `ulimit -v` leaves room", err)
	}
	return err
}

// create builds the file under another name, so that a crash leaves no half of one.
func create(path string, format Format) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	db, err := bolt.Open(file.Name(), 0o600, &bolt.Options{NoSync: true, NoGrowSync: true})
	if err != nil {
		return err
	}
	err = db.Update(func(inner *bolt.Tx) error {
		tx := newTx(inner)
		if _, err := tx.CreateBucket(formatBucket); err != nil {
			return err
		}
		return errors.Join(putVersion(tx, format), format.Init(tx))
	})
	if err := errors.Join(err, db.Close(), file.Sync()); err != nil {
		return err
	}
	// Unlike a rename, a link cannot replace a file that a rival has just made.
	if err := os.Link(file.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return durable.SyncDir(filepath.Dir(path))
}

func openVerified(path string, format Format) (db *bolt.DB, err error) {
	err = CatchDamage(func() (err error) {
		db, err = bolt.Open(path, 0o600, &bolt.Options{Timeout: lockWait, FreelistType: bolt.FreelistMapType})
		if err != nil {
			return explainOpen(err)
		}
		return db.View(func(tx *bolt.Tx) error {
			if _, err := readVersion(newTx(tx), format); err != nil {
				return err
			}
			return tx.ForEach(func(name []byte, bucket *bolt.Bucket) error {
				if string(name) == string(formatBucket) {
					return nil
				}
				return verifyRecords(bucket)
			})
		})
	})
	if err != nil && db != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, err
}

func putVersion(tx *Tx, format Format) error {
	return tx.Bucket(formatBucket).Put([]byte(format.Owner), []byte(strconv.Itoa(format.Version)))
}

func readVersion(tx *Tx, format Format) (int, error) {
	var stored []byte
	if bucket := tx.Bucket(formatBucket); bucket != nil {
		stored = bucket.Get([]byte(format.Owner))
	}
	version, err := strconv.Atoi(string(stored))
	if err != nil || version < 1 {
		return 0, fmt.Errorf("%w: it has no %s format version", ErrDamaged, format.Owner)
	}
	if version > format.Version {
		return 0, fmt.Errorf("it has format version %d, and this mrmini reads up to %d; run a newer mrmini",
			version, format.Version)
	}
	return version, nil
}
