package prefetch

import (
	"math"
	"slices"
	"testing"
)

func TestItemsBearsAnyIndexAndChangesNothing(t *testing.T) {
	items := []uint64{1, 2, 3}
	Items(items, nil, 0)
	Items(items[:0], []uint32{0}, 0)
	Items(items, []uint32{2, 0, 3, math.MaxUint32}, 1<<30)
	if want := []uint64{1, 2, 3}; !slices.Equal(items, want) {
		t.Errorf("got %v, want %v", items, want)
	}
}
