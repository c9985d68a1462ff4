// Package combine merges the values of each key as a map emits them.
//
// A word count emits ("the", 1) a million times. A [Table] keeps one slot for
// "the" and adds each 1 to it, so that one pair reaches the sort, not a million.
// When the table has used up its memory, or the map ends, its pairs are sorted and
// handed over as a run, and it starts empty. The reducer merges what is left.
//
// A large table does not fit in the processor's cache, so its speed is set by
// cache misses. Two things keep those few and cheap. First, a key of up to 15
// bytes lies in its slot, beside its value; only a longer one needs a second read,
// from a buffer (see slotKey). Second, Add looks nothing up. It queues the pair in
// a batch. When the batch is full, the slots that it needs are prefetched ahead of
// their use, so the misses overlap. Short and long keys have a batch each.
package combine

import (
	"bytes"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"reflect"

	"github.com/mrmini/mrmini/internal/mapred/shuffle"
	"github.com/mrmini/mrmini/internal/mapred/shuffle/keysort"
	"github.com/mrmini/mrmini/internal/mapred/shuffle/offheap"
	"github.com/mrmini/mrmini/internal/mapred/shuffle/prefetch"
)

// Config says how a Table folds values and where it puts them.
type Config[V any] struct {
	// Combine gets the earlier value first.
	Combine func(a, b V) V
	// Append encodes a value.
	Append     func(dst []byte, value V) ([]byte, error)
	Partitions int
	Partition  func(key []byte) int
	// Memory bounds the table, at 4 GiB at most.
	Memory int64
	// AddRun takes the sorted contents each time that the table is emptied.
	AddRun func(shuffle.Stream) error
}

const (
	// batchSize keys are looked up together, so that their cache misses overlap.
	batchSize = 256
	// maxBatchedKey is the longest key that is copied to wait in a batch.
	maxBatchedKey = 1 << 10
	firstSlots    = 4 * batchSize
)

// A Table is a hash table with open addressing. It is emptied when it is full,
// at points that depend only on the keys added, so a key may be in several runs.
//
// V must be small and hold no pointers, since values live outside the Go heap.
// Pairs wait in batches, so Add and Flush may call the Config's functions for any
// earlier record. After an error or a panic only Close may be called.
type Table[V any] struct {
	short batch[V]
	long  batch[V]
	// waitingKeys holds the keys of the long batch.
	waitingKeys []byte

	slots    offheap.Block[slot[V]] // a power of two of them, or none
	shift    int                    // turns a hash into a slot's index
	used     int                    // slots that hold a key
	longKeys offheap.Block[byte]    // the bytes of the long keys in slots
	longUsed int                    // how much of longKeys they fill

	// Seeds are random so that no set of keys is always slow. They decide only
	// where a key is kept, which nothing outside can see.
	seedLow, seedHigh uint64
	seedLong          maphash.Seed

	config  Config[V]
	written int64
}

type slot[V any] struct {
	key   slotKey
	value V
}

type batch[V any] struct {
	n     int
	slots [batchSize]slot[V]
}

// New returns a Table that takes memory only as it fills.
func New[V any](c Config[V]) *Table[V] {
	c.Memory = min(c.Memory, 4<<30) // A long key's offset has 32 bits.
	return &Table[V]{config: c, seedLow: rand.Uint64(), seedHigh: rand.Uint64(), seedLong: maphash.MakeSeed()}
}

// Add folds a value into those of its key. It copies the key.
func (t *Table[V]) Add(key []byte, value V) error {
	low, high, ok := packQuickly(key)
	if !ok {
		if len(key) > maxShortKey {
			return t.addLong(key, value)
		}
		low, high = pack(key)
	}
	s := &t.short.slots[t.short.n&(batchSize-1)] // The mask spares a bounds check.
	s.key.set(low, high)
	s.value = value
	t.short.n++
	if t.short.n < batchSize {
		return nil
	}
	return t.foldShort()
}

// home returns the slot at which the search for a hash begins. (The mask spares
// the compiler's test for a shift of 64 or more.)
func home(hash uint64, shift int) int { return int(hash >> (shift & 63)) }

// hashShort mixes the key's two words by multiplying them. The last factor, 2^64
// over the golden ratio, spreads the result into the top bits, which home takes.
func (t *Table[V]) hashShort(k *slotKey) uint64 {
	high, low := bits.Mul64(k.low()^t.seedLow, k.high()^t.seedHigh)
	return (high ^ low) * 0x9e3779b97f4a7c15
}

// foldShort merges the batch of short keys into the slots.
func (t *Table[V]) foldShort() error {
	waiting := t.short.slots[:t.short.n]
	t.short.n = 0
	if err := t.makeRoom(len(waiting), 0); err != nil {
		return err
	}
	slots, combine := t.slots.Items, t.config.Combine
	var homes [batchSize]uint32
	for i := range waiting {
		homes[i] = uint32(home(t.hashShort(&waiting[i].key), t.shift))
	}
	t.prefetchSlots(homes[:2*prefetch.Group])
	for i := range waiting {
		ahead := i + 2*prefetch.Group
		if i%prefetch.Group == 0 && ahead < len(waiting) {
			t.prefetchSlots(homes[ahead:][:prefetch.Group])
		}
		pair := &waiting[i]
		for at := int(homes[i]); ; at = (at + 1) & (len(slots) - 1) {
			s := &slots[at]
			difference := (s.key.low() ^ pair.key.low()) | (s.key.high() ^ pair.key.high()) // one branch, not two
			if difference == 0 {
				s.value = combine(s.value, pair.value)
				break
			}
			if s.key.isEmpty() {
				*s = *pair
				t.used++
				break
			}
		}
	}
	return nil
}

// prefetchSlots loads slots, and the key of the next one, where a collision leads.
func (t *Table[V]) prefetchSlots(indexes []uint32) {
	prefetch.Items(t.slots.Items, indexes, 2*len(slotKey{}))
}

// prefetchKeys loads the long keys of slots.
func (t *Table[V]) prefetchKeys(indexes []uint32) {
	const typicalKeyBytes = 48
	var offsets [batchSize]uint32
	for i, at := range indexes {
		offsets[i] = t.slots.Items[at].key.offset() // for a short key, a harmless guess
	}
	prefetch.Items(t.longKeys.Items, offsets[:len(indexes)], typicalKeyBytes)
}

// addLong batches a key or not by its length alone, so that the values of one
// key all take the same way and stay in order.
func (t *Table[V]) addLong(key []byte, value V) error {
	if int64(len(key)) > t.config.Memory/4 {
		return t.writeAlone(key, value)
	}
	hash := maphash.Bytes(t.seedLong, key)
	if len(key) > maxBatchedKey {
		if err := t.makeRoom(1, len(key)); err != nil {
			return err
		}
		t.foldLongKey(hash, key, value)
		return nil
	}
	s := &t.long.slots[t.long.n]
	s.key.setLong(hash, len(t.waitingKeys), len(key))
	s.value = value
	t.waitingKeys = append(t.waitingKeys, key...)
	t.long.n++
	if t.long.n < batchSize {
		return nil
	}
	return t.foldLong()
}

// foldLong merges the batch of long keys into the slots.
func (t *Table[V]) foldLong() error {
	waiting, keys := t.long.slots[:t.long.n], t.waitingKeys
	t.long.n = 0
	t.waitingKeys = keys[:0]
	if err := t.makeRoom(len(waiting), len(keys)); err != nil {
		return err
	}
	var homes [batchSize]uint32
	for i := range waiting {
		homes[i] = uint32(home(waiting[i].key.low(), t.shift))
	}
	t.prefetchSlots(homes[:len(waiting)])
	t.prefetchKeys(homes[:len(waiting)])
	for i := range waiting {
		pair := &waiting[i]
		t.foldLongKey(pair.key.low(), pair.key.bytes(keys), pair.value)
	}
	return nil
}

func (t *Table[V]) foldLongKey(hash uint64, key []byte, value V) {
	slots := t.slots.Items
	for at := home(hash, t.shift); ; at = (at + 1) & (len(slots) - 1) {
		s := &slots[at]
		if s.key.low() == hash && s.key.isLong() && bytes.Equal(s.key.bytes(t.longKeys.Items), key) {
			s.value = t.config.Combine(s.value, value)
			return
		}
		if s.key.isEmpty() {
			s.key.setLong(hash, t.longUsed, len(key))
			s.value = value
			t.longUsed += copy(t.longKeys.Items[t.longUsed:][:len(key)], key)
			t.used++
			return
		}
	}
}

// makeRoom grows or empties the table, so that it can take so many new keys,
// of which the long ones have keyBytes together.
func (t *Table[V]) makeRoom(keys, keyBytes int) (err error) {
	slots := len(t.slots.Items)
	used := t.used + keys
	switch {
	case slots == 0:
		err = t.resize(firstSlots)
	case used > slots/2 && t.canDouble(keyBytes):
		err = t.resize(2 * slots)
	case used > slots/4*3 || !t.fits(slots, used, keyBytes):
		err = t.spill()
	}
	if err == nil && keyBytes > 0 && t.longKeys.Items == nil {
		t.longKeys, err = offheap.New[byte](max(int(t.config.Memory), batchSize*maxBatchedKey))
	}
	return err
}

// canDouble reports whether there is memory for twice the slots: beside the old
// ones while the keys move, and later beside the index that sorts them.
func (t *Table[V]) canDouble(keyBytes int) bool {
	slots := len(t.slots.Items)
	return t.fits(slots+2*slots, 0, keyBytes) && t.fits(2*slots, slots, keyBytes)
}

// fits reports whether the memory holds so many slots, the index that sorts so
// many keys, and more bytes of long keys.
func (t *Table[V]) fits(slots, keys, keyBytes int) bool {
	slotSize := int(reflect.TypeFor[slot[V]]().Size())
	slotBytes := slots * slotSize
	indexBytes := keys * keysort.BytesPerEntry
	longKeyBytes := t.longUsed + keyBytes
	return int64(slotBytes+indexBytes+longKeyBytes) <= t.config.Memory
}

func (t *Table[V]) resize(n int) error {
	block, err := offheap.New[slot[V]](n)
	if err != nil {
		return err
	}
	// The index is the top of the hash, so both tables are passed through in order.
	slots, shift := block.Items, 64-bits.TrailingZeros(uint(n))
	for i := range t.slots.Items {
		s := &t.slots.Items[i]
		if s.key.isEmpty() {
			continue
		}
		hash := s.key.low()
		if !s.key.isLong() {
			hash = t.hashShort(&s.key)
		}
		at := home(hash, shift)
		for !slots[at].key.isEmpty() {
			at = (at + 1) & (n - 1)
		}
		slots[at] = *s
	}
	t.slots.Free()
	t.slots, t.shift = block, shift
	return nil
}

// Flush hands over everything that has been added, and frees the memory.
func (t *Table[V]) Flush() error {
	defer t.Close()
	if err := t.foldShort(); err != nil {
		return err
	}
	if err := t.foldLong(); err != nil {
		return err
	}
	return t.writeRun()
}

// Written returns the number of records handed over so far.
func (t *Table[V]) Written() int64 { return t.written }

// Close frees the memory, and drops what has not been flushed.
func (t *Table[V]) Close() {
	t.slots.Free()
	t.longKeys.Free()
	t.short.n, t.long.n = 0, 0
	t.waitingKeys = nil
	t.used, t.longUsed = 0, 0
}
