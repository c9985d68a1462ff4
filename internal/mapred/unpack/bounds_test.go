package unpack

import (
	"runtime"
	"testing"
)

// This test is quick because its file comes first: Go need not clear memory that is new.
func TestLargestWindows(t *testing.T) {
	// Two collections empty the pool. A window that stayed there would let the later
	// tests' garbage grow by as much, and by several times that under the race detector.
	t.Cleanup(func() { runtime.GC(); runtime.GC() })

	// printf 'one\ntwo\n' | zstd --long=31
	const with2GiBWindow = "\x28\xb5\x2f\xfd\x04\xa8\x41\x00\x00\x6f\x6e\x65\x0a\x74\x77\x6f" +
		"\x0a\xe6\xa6\x0e\x40"
	if got, err := unpacked(with2GiBWindow, "f"); err != nil || got != twoLines {
		t.Errorf("got %q, %v", got, err)
	}

	// What xz makes of the same, with the dictionary's size raised to 2 GiB.
	const with2GiBDictionary = "\xfd\x37\x7a\x58\x5a\x00\x00\x04\xe6\xd6\xb4\x46\x02\x00\x21\x01" +
		"\x26\x00\x00\x00\xd5\xd7\xce\x53\x01\x00\x07\x6f\x6e\x65\x0a\x74\x77\x6f\x0a\x00\x51\xab\x9e\xaf\x57\x75" +
		"\x70\x49\x00\x01\x20\x08\xbb\x19\xd9\xbb\x1f\xb6\xf3\x7d\x01\x00\x00\x00\x00\x04\x59\x5a"
	_, err := unpacked(with2GiBDictionary, "f")
	checkBad(t, err, "1.5 GiB")
}
