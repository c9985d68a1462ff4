// Package combine merges the values of each key as a map emits them.
//
// A word count emits ("the", 1) a million times. A [Table] keeps one slot for
// "the" and adds each 1 to it, so that one pair reaches the sort, not a million.
// When the table has used up its memory, or the map ends, it hands over its pairs
// and starts empty.
//
// A large table does not fit in the processor's cache, so its speed is set by
// cache misses. Two things keep those few and cheap. First, a key of up to 15
// bytes lies in its slot, beside its value; only a longer one needs a second read,
// from a buffer (see Key). Second, Add looks nothing up. It queues the pair in
// a batch. When the batch is full, the slots that it needs are prefetched ahead of
// their use, so the misses overlap.
package combine

import (
	"bytes"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"reflect"

	"github.com/mrmini/mrmini/internal/base/offheap"
	"github.com/mrmini/mrmini/internal/mapred/shuffle/prefetch"
)

const (
	// batchSize keys are looked up together, so that their cache misses overlap.
	batchSize  = 256
	firstSlots = 4 * batchSize
	// batchKeyBytes of long keys end a batch early. The memory that they have touched stays
	// in use when they turn out to be repeats, and fits does not count it.
	batchKeyBytes = 256 << 10
)

// A Table is a hash table with open addressing. It is emptied when it is full, at
// points that depend only on the keys added, so a key may be handed over more than once.
//
// V must be small and hold no pointers, since values live outside the Go heap.
// Pairs wait in a batch, so Add and Flush may call the table's functions for any
// earlier record. After an error or a panic only Close may be called.
type Table[V any] struct {
	waiting int
	batch   [batchSize]slot[V]

	slots offheap.Block[slot[V]] // a power of two of them, or none
	used  int                    // slots that hold a key

	// longKeys has the long keys of the slots up to longKept, and then those of the
	// batch up to longEnd.
	longKeys          offheap.Block[byte]
	longKept, longEnd int

	// Seeds are random so that no set of keys is always slow.
	seedLow, seedHigh uint64
	seedLong          maphash.Seed

	memory   int
	combine  func(a, b V) V
	handOver func(key []byte, value V) error
}

type slot[V any] struct {
	key   Key
	value V
}

// New returns a Table that takes memory, less than 4 GiB, only as it fills. combine
// gets the earlier value first. handOver gets the keys in a random order.
func New[V any](memory int, combine func(a, b V) V, handOver func(key []byte, value V) error) *Table[V] {
	return &Table[V]{
		memory: memory, combine: combine, handOver: handOver,
		seedLow: rand.Uint64(), seedHigh: rand.Uint64(), seedLong: maphash.MakeSeed(),
	}
}

// Queue is Add for a short key, unless it returns false. It calls nothing, so a
// caller into which it is inlined need not save its registers.
func (t *Table[V]) Queue(key Key, value V) bool {
	if uint(t.waiting) >= batchSize {
		return false
	}
	t.batch[t.waiting] = slot[V]{key, value}
	t.waiting++
	return true
}

// Add folds a value into those of its key. It copies the key.
func (t *Table[V]) Add(key []byte, value V) (err error) {
	if t.waiting == batchSize {
		if err := t.foldBatch(); err != nil {
			return err
		}
	}
	switch {
	case len(key) <= maxShortKey:
		t.Queue(pack(key), value)
		return nil
	case len(key) > t.memory/4: // All values of such a key go this way, and so stay in order.
		return t.handOver(key, value)
	case t.longEnd-t.longKept >= batchKeyBytes:
		if err := t.foldBatch(); err != nil {
			return err
		}
	}
	if !t.fits(len(t.slots.Items), len(key)) {
		if err := t.Flush(); err != nil {
			return err
		}
	}
	if t.longKeys.Items == nil {
		if t.longKeys, err = offheap.New[byte](t.memory); err != nil {
			return err
		}
	}
	t.Queue(longKey(maphash.Bytes(t.seedLong, key), t.longEnd, len(key)), value)
	t.longEnd += copy(t.longKeys.Items[t.longEnd:], key)
	return nil
}

// fits reports whether the memory holds so many slots, and more bytes of long keys.
func (t *Table[V]) fits(slots, keyBytes int) bool {
	return slots*int(reflect.TypeFor[slot[V]]().Size())+t.longEnd+keyBytes <= t.memory
}

// home returns the slot, of n, at which the search for a key begins. It mixes the key's
// two words by multiplying them. The next factor, 2^64 over the golden ratio, spreads
// the result into the top bits, and the last takes those.
func (t *Table[V]) home(k Key, n int) int {
	if k.isLong() {
		k.high = 0 // where it lies
	}
	high, low := bits.Mul64(k.low^t.seedLow, k.high^t.seedHigh)
	at, _ := bits.Mul64((high^low)*0x9e3779b97f4a7c15, uint64(n))
	return int(at)
}

// foldBatch merges the batch into the slots, and leaves room there for the next.
func (t *Table[V]) foldBatch() error {
	// The old slots and the new are both in memory while the keys move.
	if n := len(t.slots.Items); n == 0 || t.used+t.waiting > n/2 && t.fits(n+2*n, 0) {
		if err := t.resize(max(2*n, firstSlots)); err != nil {
			return err
		}
	}
	slots, waiting := t.slots.Items, t.batch[:t.waiting]
	var homes [batchSize + 2*prefetch.Group]uint32
	for i := range waiting {
		homes[i] = uint32(t.home(waiting[i].key, len(slots)))
	}
	prefetch.Items(slots, homes[:2*prefetch.Group], slotReach)
	for i := range waiting {
		if i%prefetch.Group == 0 {
			prefetch.Items(slots, homes[i+2*prefetch.Group:][:prefetch.Group], slotReach)
		}
		pair := &waiting[i]
		if s := &slots[homes[i]]; (s.key.low^pair.key.low)|(s.key.high^pair.key.high) == 0 { // one branch, not two
			s.value = t.combine(s.value, pair.value)
		} else {
			t.fold(pair, int(homes[i]))
		}
	}
	t.waiting, t.longEnd = 0, t.longKept
	if t.used >= len(slots)/4*3 {
		return t.empty()
	}
	return nil
}

// slotReach takes in the key of the next slot, where a collision leads.
const slotReach = 32

// fold merges a pair of the batch into its key's slot, or takes an empty one.
func (t *Table[V]) fold(pair *slot[V], at int) {
	slots, long := t.slots.Items, t.longKeys.Items
	for ; !slots[at].key.isEmpty(); at = (at + 1) & (len(slots) - 1) {
		s := &slots[at]
		if s.key.low == pair.key.low && (s.key.high == pair.key.high ||
			s.key.isLong() && pair.key.isLong() && bytes.Equal(s.key.in(long), pair.key.in(long))) {
			s.value = t.combine(s.value, pair.value)
			return
		}
	}
	slots[at] = *pair
	t.used++
	if pair.key.isLong() {
		length := copy(long[t.longKept:], pair.key.in(long))
		slots[at].key = longKey(pair.key.low, t.longKept, length)
		t.longKept += length
	}
}

func (t *Table[V]) resize(n int) error {
	block, err := offheap.New[slot[V]](n)
	if err != nil {
		return err
	}
	// A home is the top of a hash, so both tables are passed through in order.
	for _, s := range t.slots.Items {
		if s.key.isEmpty() {
			continue
		}
		at := t.home(s.key, n)
		for !block.Items[at].key.isEmpty() {
			at = (at + 1) & (n - 1)
		}
		block.Items[at] = s
	}
	t.slots.Free()
	t.slots = block
	return nil
}

// empty hands over what is in the slots. No pair may be waiting.
func (t *Table[V]) empty() error {
	defer t.Close()
	var short [16]byte
	for i := range t.slots.Items {
		if s := &t.slots.Items[i]; !s.key.isEmpty() {
			if err := t.handOver(s.key.unpack(&short, t.longKeys.Items), s.value); err != nil {
				return err
			}
		}
	}
	return nil
}

// Flush hands over everything that has been added, and frees the memory.
func (t *Table[V]) Flush() error {
	if err := t.foldBatch(); err != nil {
		return err
	}
	return t.empty()
}

// Close frees the memory, and drops what has not been flushed.
func (t *Table[V]) Close() {
	t.slots.Free()
	t.longKeys.Free()
	t.waiting, t.used, t.longKept, t.longEnd = 0, 0, 0, 0
}
