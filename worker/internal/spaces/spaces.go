// Package spaces finds ASCII white space, 64 bytes at a time.
package spaces

import (
	"encoding/binary"
	"math/bits"
)

const blockSize = 64

// Index returns the index of the first white space in text, or its length.
func Index(text []byte) int {
	for i := 0; i < len(text); i += blockSize {
		if mask := Mask(text[i:]); mask != 0 {
			return i + bits.TrailingZeros64(mask)
		}
	}
	return len(text)
}

// portableMask is Mask in plain Go, eight bytes at a time.
func portableMask(text []byte) (mask uint64) {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	var block [blockSize]byte
	n := copy(block[:], text)
	for i := 0; i < n; i += 8 {
		word := binary.LittleEndian.Uint64(block[i:])
		// Adding 0x80-c to a byte's low seven bits sets its top bit if they are at least c.
		// So each of these has a byte's top bit set if the byte is in a range.
		low := word &^ tops
		tabToCR := (low + ones*(0x80-'\t')) &^ (low + ones*(0x80-'\r'-1))
		blank := (low + ones*(0x80-' ')) &^ (low + ones*(0x80-' '-1))
		ascii := tops &^ word
		found := (tabToCR | blank) & ascii

		// The product gathers the lowest bit of every byte in the highest byte.
		const gather = 0x0102040810204080
		eightBits := ((found >> 7) * gather) >> 56
		mask |= eightBits << i
	}
	pastEnd := ^uint64(0) << n
	return mask | pastEnd
}
