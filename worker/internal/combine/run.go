package combine

import (
	"fmt"

	"github.com/mrmini/mrmini/internal/mapred/shuffle"
	"github.com/mrmini/mrmini/internal/mapred/shuffle/keysort"
	"github.com/mrmini/mrmini/internal/mapred/shuffle/offheap"
	"github.com/mrmini/mrmini/internal/mapred/shuffle/prefetch"
)

// spill hands over what is in the slots, and empties them.
func (t *Table[V]) spill() error {
	err := t.writeRun()
	clear(t.slots.Items)
	t.longKeys.Free()
	t.used, t.longUsed = 0, 0
	return err
}

// writeRun sorts an index of the used slots, and hands them over in its order.
func (t *Table[V]) writeRun() error {
	if t.used == 0 {
		return nil
	}
	index, err := offheap.New[keysort.Entry](t.used)
	if err != nil {
		return err
	}
	defer index.Free()
	if err := t.fillIndex(index.Items); err != nil {
		return err
	}
	if err := keysort.SortPrefetching(index.Items, t.config.Partitions, t.keyAt, t.prefetchSlots); err != nil {
		return err
	}
	t.written += int64(t.used)
	return t.config.AddRun(&run[V]{table: t, index: index.Items})
}

func (t *Table[V]) keyAt(slot uint32) []byte {
	return t.slots.Items[slot].key.bytes(t.longKeys.Items)
}

func (t *Table[V]) fillIndex(index []keysort.Entry) error {
	// Every slot is entered, and an empty one is overwritten by the next. That needs
	// no branch on whether it is empty, which no processor could predict.
	n := 0
	for i := 0; n < len(index); i++ {
		index[n].Ref = uint32(i)
		oneIfUsed := min(t.slots.Items[i].key.high(), 1)
		n += int(oneIfUsed)
	}
	for i := range index {
		if i%prefetch.Group == 0 && t.longUsed > 0 {
			t.prefetchAhead(index[i:])
		}
		key := t.keyAt(index[i].Ref)
		partition, err := t.partition(key)
		if err != nil {
			return err
		}
		index[i].Prefix = keysort.Prefix(key)
		index[i].Partition = uint32(partition)
	}
	return nil
}

// prefetchAhead takes the part of the index that a pass has yet to visit. It
// loads the long keys of the next group, and the slots of the one after that,
// since a long key's place is known only once its slot has arrived.
func (t *Table[V]) prefetchAhead(index []keysort.Entry) {
	if len(index) < 3*prefetch.Group {
		return
	}
	var slots [2 * prefetch.Group]uint32
	for i := range slots {
		slots[i] = index[prefetch.Group+i].Ref
	}
	prefetch.Items(t.slots.Items, slots[prefetch.Group:], len(slotKey{}))
	if t.longUsed > 0 {
		t.prefetchKeys(slots[:prefetch.Group])
	}
}

func (t *Table[V]) partition(key []byte) (int, error) {
	partition := t.config.Partition(key)
	if partition < 0 || partition >= t.config.Partitions {
		return 0, fmt.Errorf("partition %d is not between 0 and %d", partition, t.config.Partitions-1)
	}
	return partition, nil
}

// writeAlone hands over a record that is too large to keep, without a copy.
func (t *Table[V]) writeAlone(key []byte, value V) error {
	partition, err := t.partition(key)
	if err != nil {
		return err
	}
	encoded, err := t.config.Append(nil, value)
	if err != nil {
		return err
	}
	t.written++
	return t.config.AddRun(shuffle.OneRecord(partition, key, encoded))
}

// A run is a shuffle.Stream of a table's sorted contents.
type run[V any] struct {
	table      *Table[V]
	index      []keysort.Entry
	next       int
	key, value []byte
	err        error
}

func (r *run[V]) Next() bool {
	if r.next == len(r.index) || r.err != nil {
		return false
	}
	t := r.table
	if r.next%prefetch.Group == 0 {
		t.prefetchAhead(r.index[r.next:])
	}
	s := &t.slots.Items[r.index[r.next].Ref]
	r.next++
	r.key = s.key.bytes(t.longKeys.Items)
	r.value, r.err = t.config.Append(r.value[:0], s.value)
	return r.err == nil
}

func (r *run[V]) Partition() int { return int(r.index[r.next-1].Partition) }
func (r *run[V]) Key() []byte    { return r.key }
func (r *run[V]) Value() []byte  { return r.value }
func (r *run[V]) Err() error     { return r.err }
