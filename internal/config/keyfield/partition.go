package keyfield

import (
	"math"
	"unicode"
	"unicode/utf16"
)

// Partition returns the one of n partitions that key belongs to.
func (specs Specs) Partition(key, separator []byte, n int) int {
	if n == 1 {
		return 0
	}
	var hash int32
	if len(specs) == 0 {
		hash = javaStringHash(key)
	}
	for _, s := range specs {
		part, _ := s.cut(key, separator)
		for _, b := range part {
			hash = 31*hash + int32(int8(b))
		}
	}
	return int(hash&math.MaxInt32) % n
}

// javaStringHash is String.hashCode, which works on UTF-16 units.
func javaStringHash(text []byte) int32 {
	var hash int32
	for _, r := range string(text) {
		if high, low := utf16.EncodeRune(r); high != unicode.ReplacementChar {
			hash, r = 31*hash+high, low
		}
		hash = 31*hash + r
	}
	return hash
}
