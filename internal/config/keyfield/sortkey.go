package keyfield

import (
	"bytes"
	"encoding/binary"
)

// The first byte of an encoded part, in sort order.
const (
	missing = iota
	negative
	zero
	positive
	text
)

// AppendSortKey appends to dst an encoding of key whose byte order is the
// order of the specs. Keys that tie have the same encoding.
//
// No encoded part is a prefix of another. So parts can be joined, and
// inverting the bits of a part reverses its order.
func (specs Specs) AppendSortKey(dst, key, separator []byte) []byte {
	for _, s := range specs {
		start := len(dst)
		switch part, ok := s.cut(key, separator); {
		case !ok:
			dst = append(dst, missing)
		case s.numeric && s.anyNotation:
			dst = appendNumber(dst, plainDecimal(part))
		case s.numeric:
			dst = appendNumber(dst, part)
		default:
			dst = appendText(dst, part)
		}
		if s.reverse {
			invert(dst[start:])
		}
	}
	return dst
}

// appendText ends the text with 0, which it frees by writing 0 and 1 as two
// bytes each.
func appendText(dst, part []byte) []byte {
	dst = append(dst, text)
	for _, b := range part {
		if b <= 1 {
			dst = append(dst, 1)
			b++
		}
		dst = append(dst, b)
	}
	return append(dst, 0)
}

// appendNumber encodes the decimal number that part begins with, of any
// length: its sign, the count of its whole digits, and its digits. What does
// not begin with a number is zero.
func appendNumber(dst, part []byte) []byte {
	part, minus := bytes.CutPrefix(part, []byte("-"))
	whole := leadingDigits(part)
	var fraction []byte
	if rest, ok := bytes.CutPrefix(part[len(whole):], []byte(".")); ok {
		fraction = bytes.TrimRight(leadingDigits(rest), "0")
	}
	whole = bytes.TrimLeft(whole, "0")
	if len(whole)+len(fraction) == 0 {
		return append(dst, zero)
	}

	start := len(dst)
	dst = append(dst, positive, byte(min(len(whole), 0xff)))
	if len(whole) >= 0xff {
		dst = binary.BigEndian.AppendUint32(dst, uint32(len(whole)))
	}
	dst = append(append(append(dst, whole...), fraction...), 0)
	if minus {
		dst[start] = negative
		invert(dst[start+1:])
	}
	return dst
}

func leadingDigits(part []byte) []byte {
	for i, b := range part {
		if b < '0' || b > '9' {
			return part[:i]
		}
	}
	return part
}

func invert(encoded []byte) {
	for i := range encoded {
		encoded[i] ^= 0xff
	}
}
