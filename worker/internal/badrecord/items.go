package badrecord

import (
	"slices"
	"sort"
)

// Items is a list of item numbers, held as ranges.
type Items []Range

// A Range is the items from From up to To.
type Range struct {
	From, To int64
	end      int64 // the length of its list up to here
}

// Len returns the number of items.
func (l Items) Len() int64 {
	if len(l) == 0 {
		return 0
	}
	return l[len(l)-1].end
}

// Append adds a range. Like append, it may write over what lies behind l.
func (l Items) Append(from, to int64) Items {
	if from >= to {
		return l
	}
	return append(l, Range{from, to, l.Len() + to - from})
}

func (l Items) appendItem(item int64) Items { return l.Append(item, item+1) }

// with is appendItem, but leaves l's array alone.
func (l Items) with(item int64) Items { return slices.Clip(l).appendItem(item) }

// rangeOf returns the index of the range that holds a position.
func (l Items) rangeOf(position int64) int {
	return sort.Search(len(l), func(i int) bool { return l[i].end > position })
}

// At returns the item at a position.
func (l Items) At(position int64) int64 {
	r := l[l.rangeOf(position)]
	return r.To - (r.end - position)
}

// Gaps returns the items that lie before and between ascending ranges.
func (l Items) Gaps() (missing []int64) {
	var item int64
	for _, r := range l {
		for ; item < r.From; item++ {
			missing = append(missing, item)
		}
		item = r.To
	}
	return missing
}

// first returns a new list of the first n items, or of all if there are fewer.
func (l Items) first(n int64) Items {
	if n >= l.Len() {
		return slices.Clip(l)
	}
	cut := l.rangeOf(n)
	return slices.Clip(l[:cut]).Append(l[cut].From, l.At(n))
}
