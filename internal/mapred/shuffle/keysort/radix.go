package keysort

import (
	"math/bits"
	"slices"
)

const (
	// fewEntries is the most for which an insertion sort beats a radix pass.
	fewEntries = 20
	// maxDigitBits keeps the ends of all buckets in the processor's cache.
	maxDigitBits = 11
)

// sortByPrefix is a stable radix sort, most significant digit first. Each
// digit starts at the highest bit in which the entries differ.
func (s *sorter) sortByPrefix(entries []Entry) {
	if len(entries) <= fewEntries {
		insertionSort(entries)
		return
	}
	differing, sorted := survey(entries)
	if sorted {
		return
	}
	width := min(bits.Len(uint(len(entries)))+1, maxDigitBits)
	shift := max(bits.Len64(differing)-width, 0)

	base := len(s.counts)
	s.counts = slices.Grow(s.counts, 1<<width)[:base+1<<width]
	ends := s.counts[base:]
	distribute(entries, s.scratch, ends, shift)

	// Stretches of small buckets are nearly in order, and are finished together.
	var start, unfinished uint32
	for _, end := range ends {
		if end-start > fewEntries {
			insertionSort(entries[unfinished:start])
			s.sortByPrefix(entries[start:end])
			unfinished = end
		}
		start = end
	}
	insertionSort(entries[unfinished:])
	s.counts = s.counts[:base]
}

// survey returns the bits in which any prefixes differ, and whether they are
// in order already.
func survey(entries []Entry) (differing uint64, sorted bool) {
	var descents uint64
	previous := entries[0].Prefix
	for i := range entries {
		prefix := entries[i].Prefix
		_, descent := bits.Sub64(prefix, previous, 0)
		descents |= descent
		differing |= prefix ^ previous
		previous = prefix
	}
	return differing, descents == 0
}

// distribute groups entries by the digit at shift, and leaves the end of each
// bucket in next, whose length is a power of two.
func distribute(entries, scratch []Entry, next []uint32, shift int) {
	clear(next)
	mask := uint64(len(next) - 1)
	shift &= 63
	for i := range entries {
		next[entries[i].Prefix>>shift&mask]++
	}
	countsToStarts(next)
	for _, e := range entries {
		at := &next[e.Prefix>>shift&mask]
		scratch[*at] = e
		*at++
	}
	copy(entries, scratch)
}

func countsToStarts(counts []uint32) {
	var total uint32
	for i, n := range counts {
		counts[i] = total
		total += n
	}
}

func insertionSort(entries []Entry) {
	for i := 1; i < len(entries); i++ {
		e, j := entries[i], i
		for ; j > 0 && entries[j-1].Prefix > e.Prefix; j-- {
			entries[j] = entries[j-1]
		}
		entries[j] = e
	}
}
