//go:build (amd64 || arm64) && !race && !asan && !purego

package combine

import "unsafe"

// smallestPage is the least unit in which memory is mapped.
const smallestPage = 4096

// keyMasks has, for each length, the bits of two words that such a key fills.
var keyMasks = func() (masks [maxShortKey + 1][2]uint64) {
	for n := range masks {
		lowBits, highBits := 8*min(n, 8), 8*max(n-8, 0)
		masks[n] = [2]uint64{1<<lowBits - 1, 1<<highBits - 1}
	}
	return masks
}()

// Pack returns the Key of a short key without a branch on its length, which no
// processor predicts. It loads 16 bytes and masks off those past the key. That cannot
// fault while they are on the key's page; for other keys it returns false.
func Pack(key []byte) (Key, bool) {
	n := uint64(len(key))
	words := (*[2]uint64)(unsafe.Pointer(unsafe.SliceData(key)))
	// For the empty key, n-1 wraps around. Naming these tests would end inlining.
	if n-1 >= maxShortKey || uintptr(unsafe.Pointer(words))%smallestPage > smallestPage-16 {
		return Key{}, false
	}
	mask := &keyMasks[n&maxShortKey]
	return Key{words[0] & mask[0], words[1]&mask[1] | (n+1)<<56}, true
}
