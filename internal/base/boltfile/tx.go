package boltfile

import (
	"fmt"
	"io"
	"slices"

	bolt "go.etcd.io/bbolt"
)

// A Write is one step of a change.
type Write struct {
	Op     Op
	Bucket [][]byte // the names that lead to it from the file's root
	Key    []byte
	Value  []byte
}

// An Op is a kind of Write. Its values are stored in the masters' logs.
type Op int32

// Each Op is named after the method of Bucket that does it.
const (
	OpPut Op = iota + 1
	OpDelete
	OpCreateBucket
	OpDeleteBucket
	OpNextSequence
	OpFillPages
)

// A Tx is a bbolt transaction that can list its writes, which bbolt's own cannot.
// It offers no way to write that the list would miss.
type Tx struct {
	root   // the file's outermost bucket, which holds only buckets
	inner  *bolt.Tx
	listed bool
	writes []Write
}

type root = Bucket // A field of that name would hide the method Bucket.

func newTx(inner *bolt.Tx) *Tx {
	t := &Tx{inner: inner}
	t.root = Bucket{tx: t, bucket: inner.Cursor().Bucket()}
	return t
}

// WriteTo writes a copy of the file as the transaction sees it.
func (t *Tx) WriteTo(w io.Writer) (int64, error) { return t.inner.WriteTo(w) }

// Repeat does the writes that were listed for a file with the same content. Given
// the file's digest, it returns the new one.
func (t *Tx) Repeat(writes []Write, digest Digest) (Digest, error) {
	for _, write := range writes {
		bucket := &t.root
		for _, name := range write.Bucket {
			bucket = bucket.Bucket(name)
			if bucket == nil {
				return 0, fmt.Errorf("%w: it has no bucket %.80q", ErrDamaged, name)
			}
		}
		digest -= bucket.digestOfTarget(write)
		if err := bucket.do(write.Op, write.Key, write.Value); err != nil {
			return 0, err
		}
		digest += bucket.digestOfTarget(write)
	}
	return digest, nil
}

// A Bucket is a bbolt bucket within a Tx. Its methods are bbolt's.
type Bucket struct {
	tx     *Tx
	bucket *bolt.Bucket
	path   [][]byte
}

// do is the one place where a bucket changes.
func (b *Bucket) do(op Op, key, value []byte) (err error) {
	switch op {
	case OpPut:
		err = b.bucket.Put(key, value)
	case OpDelete:
		err = b.bucket.Delete(key)
	case OpCreateBucket:
		_, err = b.bucket.CreateBucket(key)
	case OpDeleteBucket:
		err = b.bucket.DeleteBucket(key)
	case OpNextSequence:
		_, err = b.bucket.NextSequence()
	case OpFillPages:
		b.bucket.FillPercent = 1
	default:
		err = fmt.Errorf("a change has a write of unknown kind %d; run a newer mrmini", op)
	}
	if err == nil && b.tx.listed {
		// Names and values may point into the file, whose pages last only as long as the transaction.
		write := Write{Op: op, Key: slices.Clone(key), Value: slices.Clone(value)}
		for _, name := range b.path {
			write.Bucket = append(write.Bucket, slices.Clone(name))
		}
		b.tx.writes = append(b.tx.writes, write)
	}
	return err
}

// Put sets a key's value.
func (b *Bucket) Put(key, value []byte) error { return b.do(OpPut, key, value) }

// Delete removes a key, if it is there.
func (b *Bucket) Delete(key []byte) error { return b.do(OpDelete, key, nil) }

// CreateBucket makes a bucket within this one.
func (b *Bucket) CreateBucket(name []byte) (*Bucket, error) {
	if err := b.do(OpCreateBucket, name, nil); err != nil {
		return nil, err
	}
	return b.Bucket(name), nil
}

// CreateBucketIfNotExists returns a bucket within this one, which it makes if need be.
func (b *Bucket) CreateBucketIfNotExists(name []byte) (*Bucket, error) {
	if existing := b.Bucket(name); existing != nil {
		return existing, nil
	}
	return b.CreateBucket(name)
}

// DeleteBucket deletes a bucket within this one.
func (b *Bucket) DeleteBucket(name []byte) error { return b.do(OpDeleteBucket, name, nil) }

// NextSequence counts up the bucket's own number, and returns it.
func (b *Bucket) NextSequence() (uint64, error) {
	err := b.do(OpNextSequence, nil, nil)
	return b.bucket.Sequence(), err
}

// FillPages has the transaction leave no room in the bucket's pages, which suits
// keys between which nothing is ever put.
func (b *Bucket) FillPages() { _ = b.do(OpFillPages, nil, nil) } // It cannot fail.

// Bucket returns a bucket within this one, or nil.
func (b *Bucket) Bucket(name []byte) *Bucket {
	inner := b.bucket.Bucket(name)
	if inner == nil {
		return nil
	}
	return &Bucket{tx: b.tx, bucket: inner, path: append(slices.Clip(b.path), name)}
}

// Tx returns the bucket's transaction.
func (b *Bucket) Tx() *Tx { return b.tx }

// Get returns a key's value, or nil. It is valid until the transaction ends.
func (b *Bucket) Get(key []byte) []byte { return b.bucket.Get(key) }

// ForEach visits the keys in order. An inner bucket's value is nil.
func (b *Bucket) ForEach(visit func(key, value []byte) error) error { return b.bucket.ForEach(visit) }

// ForEachBucket visits the names of the inner buckets in order.
func (b *Bucket) ForEachBucket(visit func(name []byte) error) error {
	return b.bucket.ForEachBucket(visit)
}

// Cursor returns a cursor, which only reads.
func (b *Bucket) Cursor() Cursor { return b.bucket.Cursor() }

// A Cursor moves over a bucket's keys in order. Past either end the key is nil.
type Cursor interface {
	First() (key, value []byte)
	Next() (key, value []byte)
	Prev() (key, value []byte)
	Seek(from []byte) (key, value []byte)
}
