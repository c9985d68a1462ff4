package spaces

import (
	"strings"
	"testing"

	"github.com/mrmini/mrmini/internal/testutil/proptest"
)

func plainMask(text []byte) (mask uint64) {
	for i := range blockSize {
		if i >= len(text) || strings.IndexByte(" \t\n\v\f\r", text[i]) >= 0 {
			mask |= 1 << i
		}
	}
	return mask
}

func TestMasksAgreeWithAPlainLoop(t *testing.T) {
	random := proptest.Random(0)
	text := make([]byte, 3*4096) // so that slices start at every place in a page
	for i := range text {
		text[i] = byte(random.IntN(256) >> random.IntN(4))
	}
	for start := range len(text) - 80 {
		for _, n := range []int{0, 1, random.IntN(64), 63, 64, 80} {
			part := text[start : start+n]
			if got, portable, want := Mask(part), portableMask(part), plainMask(part); got != want || portable != want {
				t.Fatalf("%q: got %x, portably %x, want %x", part, got, portable, want)
			}
		}
	}
}
