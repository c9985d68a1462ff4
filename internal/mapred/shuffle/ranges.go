package shuffle

import (
	"bytes"
	"math/bits"
	"sort"

	"github.com/mrmini/mrmini/internal/mapred/shuffle/keysort"
)

// RangePartitioner returns a function that counts the boundaries, which must
// ascend, that are less than or equal to a key.
func RangePartitioner(boundaries [][]byte) func(key []byte) int {
	prefixes := make([]uint64, len(boundaries))
	for i, boundary := range boundaries {
		prefixes[i] = keysort.Prefix(boundary)
	}
	return func(key []byte) int {
		// Keys come in no order, so a search that branches would guess wrong half the time.
		prefix, below := keysort.Prefix(key), 0
		for left := len(prefixes); left > 0; left /= 2 {
			half := (left + 1) / 2
			_, less := bits.Sub64(prefixes[below+half-1], prefix, 0)
			below += half & -int(less)
		}
		if below == len(prefixes) || prefixes[below] != prefix {
			return below
		}
		tied := boundaries[below:]
		return below + sort.Search(len(tied), func(i int) bool { return bytes.Compare(tied[i], key) > 0 })
	}
}
