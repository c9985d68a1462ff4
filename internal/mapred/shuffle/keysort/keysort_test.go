package keysort

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func checkSort(t rapid.TB, keys [][]byte, partitions int) {
	entries := make([]Entry, len(keys))
	for i, key := range keys {
		entries[i] = Entry{Prefix(key), uint32(i), uint32(i * i % partitions)}
	}
	want := slices.Clone(entries)
	slices.SortStableFunc(want, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Partition, b.Partition), bytes.Compare(keys[a.Ref], keys[b.Ref]))
	})
	if err := Sort(entries, partitions, nil, func(ref uint32) []byte { return keys[ref] }); err != nil {
		t.Fatal(err)
	}
	for i, got := range entries {
		if got.Ref != want[i].Ref || got.Partition != want[i].Partition {
			t.Fatalf("place %d: got record %d (%q), want %d (%q)", i, got.Ref, keys[got.Ref], want[i].Ref, keys[want[i].Ref])
		}
	}
}

func TestSortIsAStableSort(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Keys grow out of earlier ones, so they share prefixes of every length.
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		alphabet := rapid.SampledFrom([]string{"\x00", "\x00\x01", "\x00\x08\xff", "abcdefghijklmnopqrstuvwxyz\x80"}).Draw(t, "alphabet")
		growth := rapid.IntRange(1, 20).Draw(t, "growth")
		keys := [][]byte{rapid.SliceOfN(rapid.Byte(), 0, 40).Draw(t, "stem")}
		for range rapid.SampledFrom([]int{0, 5, 30, 300, 6000}).Draw(t, "keys") {
			key := keys[random.IntN(len(keys))]
			key = slices.Clone(key[:max(len(key)-random.IntN(3), 0)])
			for range random.IntN(growth) {
				key = append(key, alphabet[random.IntN(len(alphabet))])
			}
			keys = append(keys, key)
		}
		if rapid.Bool().Draw(t, "sorted") {
			slices.SortFunc(keys, bytes.Compare)
		}
		checkSort(t, keys, rapid.IntRange(1, 5).Draw(t, "partitions"))
	})
}

func TestSortKeysThatArePrefixesOfEachOther(t *testing.T) {
	longest := make([]byte, 3000)
	var keys [][]byte
	for _, n := range rand.New(rand.NewPCG(1, 1)).Perm(len(longest)) {
		keys = append(keys, longest[:n])
	}
	checkSort(t, keys, 1)
}

func TestSortNothing(t *testing.T) { checkSort(t, nil, 3) }
