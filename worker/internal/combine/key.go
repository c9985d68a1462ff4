package combine

import "encoding/binary"

// A Key is a key as a slot holds it, in two little-endian words. All zeros mark an
// empty slot.
//
// A short key is there itself, padded with zeros, and the last byte is its
// length plus one. For a long key the low word is its hash, and the high word
// has longFlag, its length and its offset in a buffer.
type Key struct{ low, high uint64 }

const (
	maxShortKey = 15
	longFlag    = 1 << 63
)

func (k Key) isEmpty() bool { return k.high == 0 }
func (k Key) isLong() bool  { return k.high&longFlag != 0 }

func longKey(hash uint64, offset, length int) Key {
	return Key{hash, longFlag | uint64(length)<<32 | uint64(offset)}
}

// in returns the bytes of a long key.
func (k Key) in(longKeys []byte) []byte { return longKeys[uint32(k.high):][:k.high&^longFlag>>32] }

// pack returns the Key of a short key.
func pack(key []byte) Key {
	var padded [16]byte
	copy(padded[:], key)
	padded[maxShortKey] = byte(len(key) + 1)
	return Key{binary.LittleEndian.Uint64(padded[:]), binary.LittleEndian.Uint64(padded[8:])}
}

// unpack returns the bytes of any key, in one of the two buffers.
func (k Key) unpack(short *[16]byte, longKeys []byte) []byte {
	if k.isLong() {
		return k.in(longKeys)
	}
	binary.LittleEndian.PutUint64(short[:], k.low)
	binary.LittleEndian.PutUint64(short[8:], k.high)
	return short[:k.high>>56-1]
}
