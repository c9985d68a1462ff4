package boltfile

import (
	"errors"
	"fmt"
	"io/fs"
	"sync"

	bolt "go.etcd.io/bbolt"
)

// ErrNotWritten marks a change that the disk refused, as when it is full. The
// file is as it was, and may be read, and changed again.
var ErrNotWritten = errors.New("cannot be written")

// A File is an open bbolt file, which must be changed only through Update. It is
// safe for concurrent use.
type File struct {
	*bolt.DB

	writing sync.Mutex
	doubt   error               // why nobody can tell whether the last change is on the disk
	commit  func([]Write) error // see Through
}

// Through returns another handle of the file, whose Update only works out a
// change's writes and leaves it to commit to make them. When commit succeeds, they
// must be in the file. Nothing else may change the file while the handle is in use,
// and closing the handle closes the file.
func (f *File) Through(commit func([]Write) error) *File { return &File{DB: f.DB, commit: commit} }

// View calls read with a consistent view of the file.
func (f *File) View(read func(*Tx) error) error {
	return f.DB.View(func(tx *bolt.Tx) error { return read(newTx(tx)) })
}

// Update makes a change whole and synced. If it returns change's own error, or
// ErrNotWritten, nothing has changed. After any other error the change may or
// may not survive a crash, so every later Update fails too.
func (f *File) Update(change func(*Tx) error) error {
	f.writing.Lock()
	defer f.writing.Unlock()
	if f.doubt != nil {
		return f.doubt
	}
	if f.commit != nil {
		return f.updateThrough(change)
	}
	var committing int // the transaction's id, once change has succeeded
	err := f.DB.Update(func(tx *bolt.Tx) error {
		err := change(newTx(tx))
		if err == nil {
			committing = tx.ID()
		}
		return err
	})
	switch {
	case err == nil || committing == 0:
		return err
	case f.precedes(committing):
		return fmt.Errorf("%s %w (%w)", f.Path(), ErrNotWritten, withoutPath(err))
	}
	f.doubt = fmt.Errorf("commit to %s: %w", f.Path(), err)
	return f.doubt
}

func (f *File) updateThrough(change func(*Tx) error) error {
	writes, err := f.listWrites(change)
	if err != nil || len(writes) == 0 {
		return err
	}
	f.doubt = f.commit(writes)
	return f.doubt
}

// listWrites runs a change, and undoes it.
func (f *File) listWrites(change func(*Tx) error) ([]Write, error) {
	inner, err := f.Begin(true)
	if err != nil {
		return nil, err
	}
	defer func() { _ = inner.Rollback() }() // It fails only for a transaction that has ended.
	tx := newTx(inner)
	tx.listed = true
	err = change(tx)
	return tx.writes, err
}

// precedes reports whether the file is readable, and older than a transaction.
// bbolt writes and syncs a transaction's pages beside those in use, and only
// then the header that names them, so up to there a failure leaves no trace.
func (f *File) precedes(transaction int) (older bool) {
	err := f.DB.View(func(tx *bolt.Tx) error {
		older = tx.ID() < transaction
		return nil
	})
	return err == nil && older
}

func withoutPath(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}
