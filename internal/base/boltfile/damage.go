package boltfile

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	bolt "go.etcd.io/bbolt"
)

// ErrDamaged marks a file or record that is not as it was written.
var ErrDamaged = errors.New("is damaged")

// CatchDamage calls use, and turns the panics and memory faults with which bbolt
// meets a damaged page into an error.
func CatchDamage(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case runtime.Error:
			err = fmt.Errorf("%w: a page points outside the file, or the disk cannot read it", ErrDamaged)
		default:
			err = fmt.Errorf("%w: %v", ErrDamaged, cause)
		}
	}()
	return use()
}

// CheckPages looks for damage in a bbolt file that some other package will open.
// Only the format's Owner and Remedy are used.
func CheckPages(path string, format Format) error {
	err := inspect(path, func(tx *bolt.Tx) error {
		return CatchDamage(func() error { return verifyKeys(tx.Cursor().Bucket()) })
	})
	if err != nil {
		return explain(path, format, err)
	}
	return nil
}

// inspect opens a file for reading only, and calls look unless the file has lost its
// end. bbolt itself would read past the end, or take an empty file for a new one.
func inspect(path string, look func(*bolt.Tx) error) error {
	const headers = 2 * 4096 // two pages of the smallest size in use
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.Mode().IsRegular() && info.Size() < headers {
		return fmt.Errorf("%w: it is cut short, at %d bytes", ErrDamaged, info.Size())
	}
	db, err := bolt.Open(path, 0o600, &bolt.Options{Timeout: lockWait, ReadOnly: true})
	if err != nil {
		return explainOpen(err)
	}
	defer db.Close()
	info, err = os.Stat(path) // Its last owner may have grown it before letting go.
	if err != nil {
		return err
	}
	return db.View(func(tx *bolt.Tx) error {
		if info.Size() < tx.Size() {
			return fmt.Errorf("%w: it is cut short, at %d of %d bytes", ErrDamaged, info.Size(), tx.Size())
		}
		return look(tx)
	})
}

// verifyKeys checks that the keys are in order, and that a search finds each.
func verifyKeys(bucket *bolt.Bucket) error {
	var previous []byte
	return bucket.ForEach(func(key, value []byte) error {
		found, _ := bucket.Cursor().Seek(key)
		if bytes.Compare(previous, key) >= 0 || !bytes.Equal(found, key) {
			return fmt.Errorf("%w: key %.80q is out of place", ErrDamaged, key)
		}
		previous = key
		if value == nil {
			return verifyKeys(bucket.Bucket(key))
		}
		return nil
	})
}

func verifyRecords(bucket *bolt.Bucket) error {
	return bucket.ForEach(func(key, value []byte) error {
		if value == nil {
			return verifyRecords(bucket.Bucket(key))
		}
		_, err := unseal(key, value)
		return err
	})
}
