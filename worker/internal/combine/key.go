package combine

import "encoding/binary"

// A slotKey is two little-endian words. All zeros mark an empty slot.
//
// A short key is there itself, padded with zeros, and the last byte is its
// length plus one. For a long key the low word is its hash, and the high word
// has longFlag, its length and its offset in a buffer.
type slotKey [16]byte

const (
	maxShortKey = 15
	longFlag    = 1 << 63
)

func (k *slotKey) low() uint64    { return binary.LittleEndian.Uint64(k[:8]) }
func (k *slotKey) high() uint64   { return binary.LittleEndian.Uint64(k[8:]) }
func (k *slotKey) offset() uint32 { return uint32(k.high()) }
func (k *slotKey) isEmpty() bool  { return k.high() == 0 }
func (k *slotKey) isLong() bool   { return k.high()&longFlag != 0 }

func (k *slotKey) set(low, high uint64) {
	binary.LittleEndian.PutUint64(k[:8], low)
	binary.LittleEndian.PutUint64(k[8:], high)
}

func (k *slotKey) setLong(hash uint64, offset, length int) {
	k.set(hash, longFlag|uint64(length)<<32|uint64(offset))
}

// bytes returns the key, given the buffer of long ones.
func (k *slotKey) bytes(longKeys []byte) []byte {
	if k.isLong() {
		length := (k.high() &^ longFlag) >> 32
		return longKeys[k.offset():][:length:length]
	}
	length := k[maxShortKey] - 1
	return k[:length:length]
}

// pack returns the words of the slotKey for a short key.
func pack(key []byte) (low, high uint64) {
	var k slotKey
	copy(k[:], key)
	k[maxShortKey] = byte(len(key) + 1)
	return k.low(), k.high()
}
