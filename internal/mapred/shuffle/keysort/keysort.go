// Package keysort sorts an index of records by partition and key, stably.
//
// An index entry caches seven bytes of its key, so most of the work is a radix
// sort that never looks at a record. Only entries that tie go back to their
// keys, for the next seven bytes that can tell them apart.
package keysort

import (
	"encoding/binary"
	"math/bits"

	"github.com/mrmini/mrmini/internal/base/offheap"
	"github.com/mrmini/mrmini/internal/mapred/shuffle/prefetch"
)

// An Entry stands for one record.
type Entry struct {
	Prefix    uint64 // the key's Prefix; Sort overwrites it
	Ref       uint32 // the caller's name for the record
	Partition uint32
}

// BytesPerEntry is the memory that an Entry takes while it is sorted.
const BytesPerEntry = 2 * 16

const (
	prefixBytes = 7
	continues   = prefixBytes + 1 // the low byte of the Prefix of a longer key
)

// Prefix returns the key's first seven bytes, padded with zeros, followed by
// its length capped at eight. Keys with different prefixes are in the order of
// their prefixes.
func Prefix(key []byte) uint64 {
	if len(key) > prefixBytes {
		return binary.BigEndian.Uint64(key)&^0xff | continues
	}
	prefix := uint64(len(key))
	for i, b := range key {
		prefix |= uint64(b) << ((56 - 8*i) & 63)
	}
	return prefix
}

// Whole reports whether a prefix holds all of its key, so that keys which
// share it are equal.
func Whole(prefix uint64) bool { return prefix&0xff != continues }

// Sort orders entries by partition, then by the bytes of key(Ref). Equal keys
// keep their order. records serves only to Prefetch.
func Sort(entries []Entry, partitions int, records []byte, key func(ref uint32) []byte) error {
	scratch, err := offheap.New[Entry](len(entries))
	if err != nil {
		return err
	}
	defer scratch.Free()
	s := sorter{records: records, key: key, scratch: scratch.Items}
	start := uint32(0)
	for _, end := range s.groupByPartition(entries, partitions) {
		s.sortByKey(entries[start:end], 0)
		start = end
	}
	return nil
}

// Prefetch loads the records of n entries, at most a prefetch.Group, from the offset Ref
// to reach bytes on. In key order they lie all over the buffer.
func Prefetch(records []byte, entries []Entry, first, n, reach int) {
	var refs [prefetch.Group]uint32
	entries = entries[min(first, len(entries)):min(first+n, len(entries))]
	for i := range entries {
		refs[i] = entries[i].Ref
	}
	prefetch.Items(records, refs[:len(entries)], reach)
}

type sorter struct {
	records []byte
	key     func(ref uint32) []byte
	scratch []Entry
	counts  []uint32 // a stack of bucket tables, one for each level of recursion
}

// groupByPartition returns where each partition ends.
func (s *sorter) groupByPartition(entries []Entry, partitions int) []uint32 {
	if partitions == 1 {
		return []uint32{uint32(len(entries))}
	}
	next := make([]uint32, partitions)
	for i := range entries {
		next[entries[i].Partition]++
	}
	countsToStarts(next)
	for _, e := range entries {
		s.scratch[next[e.Partition]] = e
		next[e.Partition]++
	}
	copy(entries, s.scratch)
	return next
}

// sortByKey sorts entries whose keys agree before depth, and whose prefixes
// were taken there. It recurses only into ties of at most half the entries, so
// no set of keys makes the stack deep.
func (s *sorter) sortByKey(entries []Entry, depth int) {
	for len(entries) > 1 {
		s.sortByPrefix(entries)
		var majority []Entry
		prefetched := 0
		for start, end := 0, 1; start < len(entries); start, end = end, end+1 {
			prefix := entries[start].Prefix
			for end < len(entries) && entries[end].Prefix == prefix {
				end++
			}
			switch tie := entries[start:end]; {
			case len(tie) == 1 || Whole(prefix):
			case len(tie) > len(entries)/2:
				majority = tie
			default:
				for prefetched = max(prefetched, start); prefetched < end+prefetch.Group; prefetched += prefetch.Group {
					Prefetch(s.records, entries, prefetched, prefetch.Group, 2*prefixBytes)
				}
				s.sortByKey(tie, s.deepen(tie, depth))
			}
		}
		if entries = majority; entries != nil {
			depth = s.deepen(entries, depth)
		}
	}
}

// deepen gives entries that tie at depth new prefixes, taken after all the
// bytes that their keys share, and returns that depth.
func (s *sorter) deepen(tie []Entry, depth int) int {
	depth += prefixBytes
	shared := s.key(tie[0].Ref)[depth:]
	for i := 1; i < len(tie) && len(shared) > 0; i++ {
		shared = shared[:sharedLength(shared, s.key(tie[i].Ref)[depth:])]
	}
	depth += len(shared)
	for i := range tie {
		tie[i].Prefix = Prefix(s.key(tie[i].Ref)[depth:])
	}
	return depth
}

func sharedLength(a, b []byte) int {
	n := min(len(a), len(b))
	if string(a[:n]) == string(b[:n]) {
		return n
	}
	i := 0
	for ; i+8 <= n; i += 8 {
		if diff := binary.LittleEndian.Uint64(a[i:]) ^ binary.LittleEndian.Uint64(b[i:]); diff != 0 {
			return i + bits.TrailingZeros64(diff)/8
		}
	}
	for a[i] == b[i] {
		i++
	}
	return i
}
