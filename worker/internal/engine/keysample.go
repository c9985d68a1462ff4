package engine

import (
	"bytes"
	"math/rand/v2"
	"slices"

	"github.com/mrmini/mrmini/internal/mapred/shuffle"
)

const (
	// boundaryBytes bounds a job's boundaries together, since every launch carries them.
	boundaryBytes   = 1 << 20
	longestBoundary = 4 << 10
	// sampleBytes bounds the keys in a keySample.
	sampleBytes = 32 << 20
)

// A keySample is a Sink that keeps an even sample of the keys, cut to the
// length of the longest boundary. The same keys give the same sample.
type keySample struct {
	keys    [][]byte
	longest int
	most    int
	seen    int
	random  *rand.Rand
}

func newKeySample(reducers int) *keySample {
	longest := min(longestBoundary, boundaryBytes/reducers)
	return &keySample{longest: longest, most: sampleBytes / longest, random: rand.New(rand.NewPCG(1, 1))}
}

func (s *keySample) Add(_ int, key, _ []byte) error {
	key = key[:min(len(key), s.longest)]
	if s.seen++; len(s.keys) < s.most {
		s.keys = append(s.keys, bytes.Clone(key))
	} else if i := s.random.IntN(s.seen); i < s.most {
		s.keys[i] = append(s.keys[i][:0], key...)
	}
	return nil
}

func (s *keySample) AddRun(sorted shuffle.Stream) error { return AddEach(s, sorted) }

// boundaries returns the keys that cut the sample into even parts, each only as
// long as it must be to lie above the key before it.
func (s *keySample) boundaries(parts int) [][]byte {
	boundaries := make([][]byte, parts-1)
	if len(s.keys) == 0 {
		return boundaries
	}
	slices.SortFunc(s.keys, bytes.Compare)
	for i := range boundaries {
		key := s.keys[(i+1)*len(s.keys)/parts]
		if first, _ := slices.BinarySearchFunc(s.keys, key, bytes.Compare); first > 0 {
			boundaries[i] = key[:commonPrefix(s.keys[first-1], key)+1]
		}
	}
	return boundaries
}

func commonPrefix(a, b []byte) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}
