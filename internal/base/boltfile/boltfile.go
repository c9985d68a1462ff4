// Package boltfile opens bbolt files that carry a format version, and stores
// protobuf records in them with checksums, which bbolt's data pages lack.
package boltfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
	"google.golang.org/protobuf/proto"

	"github.com/mrmini/mrmini/internal/durable"
)

// ErrDamaged marks a file or record that is not as it was written.
var ErrDamaged = errors.New("is damaged")

// lockWait is long enough for a killed owner to finish dying.
const lockWait = time.Second

var (
	formatBucket = []byte("format")
	castagnoli   = crc32.MakeTable(crc32.Castagnoli)
)

// A Format describes one kind of file.
type Format struct {
	Owner   string // the daemon that keeps it, such as "JobTracker"
	Version int
	// Init fills a new file, in the transaction that creates it.
	Init func(*bolt.Tx) error
}

// Open opens the file at path, creating it if there is none, and verifies
// every record. All values must have been written by Put.
func Open(path string, format Format) (*bolt.DB, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = create(path, format)
	} else if err == nil && info.Size() == 0 {
		err = fmt.Errorf("%w: it is empty", ErrDamaged)
	}
	var db *bolt.DB
	if err == nil {
		db, err = openVerified(path, format)
	}
	var pathError *fs.PathError
	switch {
	case err == nil || errors.As(err, &pathError):
		return db, err
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, fmt.Errorf("%s is in use: another %s runs on this directory", path, format.Owner)
	case errors.Is(err, ErrDamaged):
		return nil, fmt.Errorf("%s %w; restore it from a backup, or move it away to start empty", path, err)
	}
	return nil, fmt.Errorf("%s: %w", path, err)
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
	err = db.Update(func(tx *bolt.Tx) error {
		bucket, err := tx.CreateBucket(formatBucket)
		if err != nil {
			return err
		}
		return errors.Join(bucket.Put([]byte(format.Owner), []byte(strconv.Itoa(format.Version))), format.Init(tx))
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

// openVerified turns the panics and memory faults with which bbolt meets a
// damaged page into an error.
func openVerified(path string, format Format) (db *bolt.DB, err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", ErrDamaged, cause)
		}
		if err != nil && db != nil {
			db, err = nil, errors.Join(err, db.Close())
		}
	}()
	db, err = bolt.Open(path, 0o600, &bolt.Options{Timeout: lockWait, FreelistType: bolt.FreelistMapType})
	var pathError *fs.PathError
	if errors.Is(err, bolterrors.ErrTimeout) || errors.As(err, &pathError) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return db, db.View(func(tx *bolt.Tx) error {
		if err := checkVersion(tx, format); err != nil {
			return err
		}
		return tx.ForEach(func(name []byte, bucket *bolt.Bucket) error {
			if string(name) == string(formatBucket) {
				return nil
			}
			return verify(bucket)
		})
	})
}

func checkVersion(tx *bolt.Tx, format Format) error {
	var stored []byte
	if bucket := tx.Bucket(formatBucket); bucket != nil {
		stored = bucket.Get([]byte(format.Owner))
	}
	version, err := strconv.Atoi(string(stored))
	if err != nil {
		return fmt.Errorf("%w: it has no %s format version", ErrDamaged, format.Owner)
	}
	if version > format.Version {
		return fmt.Errorf("it has format version %d, and this mrmini reads up to %d; run a newer mrmini", version, format.Version)
	}
	return nil
}

func verify(bucket *bolt.Bucket) error {
	return bucket.ForEach(func(key, value []byte) error {
		if value == nil {
			return verify(bucket.Bucket(key))
		}
		_, err := unseal(key, value)
		return err
	})
}

// Put stores a record under key.
func Put(bucket *bolt.Bucket, key []byte, record proto.Message) error {
	value, err := Encode(key, record)
	if err != nil {
		return err
	}
	return bucket.Put(key, value)
}

// Encode returns the value that Put stores: the record, then a CRC-32C of the
// key and the record.
func Encode(key []byte, record proto.Message) ([]byte, error) {
	body, err := proto.Marshal(record)
	return binary.BigEndian.AppendUint32(body, checksum(key, body)), err
}

// Decode reads a stored value. The record shares no memory with it.
func Decode(key, value []byte, record proto.Message) error {
	body, err := unseal(key, value)
	if err != nil {
		return err
	}
	return proto.Unmarshal(body, record)
}

func unseal(key, value []byte) ([]byte, error) {
	end := len(value) - crc32.Size
	if end < 0 || binary.BigEndian.Uint32(value[end:]) != checksum(key, value[:end]) {
		return nil, fmt.Errorf("%w: record %.80q fails its checksum", ErrDamaged, key)
	}
	return value[:end], nil
}

func checksum(key, body []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, body)
}
