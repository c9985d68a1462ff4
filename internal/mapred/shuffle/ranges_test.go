package shuffle

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestRangePartitionerCountsTheBoundariesUpToAKey(t *testing.T) {
	keys := rapid.Custom(func(t *rapid.T) []byte {
		stem := rapid.SampledFrom([]string{"", "shared", "shared stem"}).Draw(t, "stem")
		return append([]byte(stem), rapid.SliceOfN(rapid.SampledFrom([]byte{0, 'a', 0xff}), 0, 4).Draw(t, "tail")...)
	})
	rapid.Check(t, func(t *rapid.T) {
		boundaries := rapid.SliceOfN(keys, 0, 20).Draw(t, "boundaries")
		slices.SortFunc(boundaries, bytes.Compare)
		partition := RangePartitioner(boundaries)
		for _, key := range append(rapid.SliceOfN(keys, 10, 10).Draw(t, "keys"), boundaries...) {
			want := 0
			for _, boundary := range boundaries {
				if string(boundary) <= string(key) {
					want++
				}
			}
			if got := partition(key); got != want {
				t.Fatalf("%q goes to %d, want %d", key, got, want)
			}
		}
	})
}
