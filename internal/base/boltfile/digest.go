package boltfile

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"
)

// A Digest stands for what a file holds, however bbolt has laid it out. It is the sum
// of a hash of each record and each bucket, so a change need only rehash what it
// touches. The masters' logs store digests, so the hashes must stay as they are.
type Digest uint64

// Digest returns the bucket's share of its file's digest. A nil bucket has none.
func (b *Bucket) Digest() Digest {
	if b == nil {
		return 0
	}
	sum := b.digestOfSequence()
	cursor := b.Cursor()
	for key, _ := cursor.First(); key != nil; key, _ = cursor.Next() {
		sum += b.digestOfKey(key)
	}
	return sum
}

// digestOfTarget returns the share of whatever a write may change.
func (b *Bucket) digestOfTarget(write Write) Digest {
	if len(write.Key) == 0 {
		return b.digestOfSequence()
	}
	return b.digestOfKey(write.Key)
}

func (b *Bucket) digestOfKey(key []byte) Digest {
	if value := b.Get(key); value != nil {
		return b.hash(key, value)
	}
	return b.Bucket(key).Digest()
}

// digestOfSequence also stands for the bucket's existence. No record has an empty key.
func (b *Bucket) digestOfSequence() Digest {
	return b.hash(nil, binary.BigEndian.AppendUint64(nil, b.bucket.Sequence()))
}

func (b *Bucket) hash(key, value []byte) Digest {
	sum := xxhash.New()
	for _, parts := range [][][]byte{b.path, {key, value}} {
		for _, part := range parts {
			_, _ = sum.Write(binary.AppendUvarint(nil, uint64(len(part)))) // A hash's Write cannot fail.
			_, _ = sum.Write(part)
		}
	}
	return Digest(sum.Sum64())
}
