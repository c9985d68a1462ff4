// Package shuffle carries records from maps to reducers. A Sorter orders a
// map's records and writes its output file, a server offers that file, and
// Fetch gathers one partition of every map's output and merges them.
//
// Keys are in byte order. Equal keys keep the order in which they were added,
// and then the order of their maps.
package shuffle

import (
	"math"

	"github.com/mrmini/mrmini/internal/mapred/shuffle/runfile"
)

// A Stream gives records in order of partition and key. Key and Value are valid
// until the next call of Next. Once Next returns false, Err tells whether the
// records were complete.
type Stream interface {
	Next() bool
	Partition() int
	Key() []byte
	Value() []byte
	Err() error
}

// A oneRecord is a Stream of a record that is too large to copy.
type oneRecord struct {
	partition  int
	key, value []byte
	calls      int
}

func (r *oneRecord) Next() bool     { r.calls++; return r.calls == 1 }
func (r *oneRecord) Partition() int { return r.partition }
func (r *oneRecord) Key() []byte    { return r.key }
func (r *oneRecord) Value() []byte  { return r.value }
func (r *oneRecord) Err() error     { return nil }

// HashPartition returns the partition, of n, that Hadoop's HashPartitioner
// gives a Text key.
func HashPartition(key []byte, n int) int {
	if n == 1 {
		return 0
	}
	hash := int32(1)
	// Four steps of hash = 31*hash + byte at once, for a shorter chain.
	for ; len(key) >= 4; key = key[4:] {
		hash = 31*31*31*31*hash + (31*31*31*signed(key[0]) + 31*31*signed(key[1]) + 31*signed(key[2]) + signed(key[3]))
	}
	for _, b := range key {
		hash = 31*hash + signed(b)
	}
	return int(uint32(hash&math.MaxInt32) % uint32(n))
}

func signed(b byte) int32 { return int32(int8(b)) }

// Verify checks that path holds a whole map output, by its trailer and size.
// The records are checked when they are read.
func Verify(path string) error {
	file, err := runfile.Open(path)
	if err != nil {
		return err
	}
	return file.Close()
}
