package input

import "slices"

// A bitString is a run of bits, of which each byte holds the first in its highest.
type bitString struct {
	bytes []byte
	skip  int64 // the bits of bytes[0] that are not part of it
	count int64
}

// number returns up to 56 bits, from an index on.
func (s bitString) number(index, count int64) uint64 {
	from, to := s.skip+index, s.skip+index+count
	var n uint64
	for _, b := range s.bytes[from/8 : divideUp(to, 8)] {
		n = n<<8 | uint64(b)
	}
	bitsAfter := -to & 7
	return n >> bitsAfter & (1<<count - 1)
}

// appendTo appends the bits, and zeros to fill the last byte.
func (s bitString) appendTo(dst []byte) []byte {
	dst = slices.Grow(dst, len(s.bytes)+16) // with room for a few appendBits
	whole, rest := s.count/8, s.count%8
	if s.skip == 0 {
		dst = append(dst, s.bytes[:whole]...)
	} else {
		for i := range whole {
			dst = append(dst, s.bytes[i]<<s.skip|s.bytes[i+1]>>(8-s.skip))
		}
	}
	if rest > 0 {
		dst = append(dst, byte(s.number(8*whole, rest)<<(8-rest)))
	}
	return dst
}

// appendBits adds the low bits of a number to dst, which holds length bits and then zeros.
func appendBits(dst []byte, length int64, number uint64, count int) []byte {
	for bit := count - 1; bit >= 0; bit-- {
		if length%8 == 0 {
			dst = append(dst, 0)
		}
		dst[length/8] |= byte(number>>bit&1) << (7 - length%8)
		length++
	}
	return dst
}
