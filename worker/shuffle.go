package worker

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/shuffle"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/worker/internal/combine"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

// From Emit to the shuffle
//
// The shuffle wants encoded pairs, each with its partition. With no Combine, Emit adds
// them to the engine's output, which sorts them.
//
// With Combine, they go to a sorter of the mapper's own. After the last record,
// combinedRun reads them back in key order and merges each key's, and the engine takes
// that as a run, which it need not sort again.
//
// Small values that hold no pointers, such as a word count's int64, first pass through
// a hash table, which merges most of them before they are encoded. Other values cannot
// live in that table, which is outside the Go heap.

// largestTableValue is the size in bytes past which a value is not worth a slot
// of the combining table.
const largestTableValue = 256

func (m *Mapper[V]) openShuffle() {
	m.partition = m.partitioner()
	if m.program.job.Group != nil {
		m.partition = m.program.groupPartitioner(m.partition)
	}
	if m.program.job.Combine == nil {
		m.sink = m.out
		return
	}
	memory := m.engine.SortMemory
	if m.program.pointerFree && m.program.valueSize <= largestTableValue {
		// The table gets most: once the keys outgrow it, many pairs reach the sort unmerged.
		m.table = combine.New(int(memory/4*3), m.program.job.Combine, m.addCombined)
		memory /= 4
	}
	m.sorter = m.engine.NewSorter(m.out.Partitions(), memory)
	m.sink = m.sorter
}

func (m *Mapper[V]) closeShuffle() {
	if m.table != nil {
		m.table.Close()
	}
	if m.sorter != nil {
		m.sorter.Close()
	}
}

func (m *Mapper[V]) partitioner() func(key []byte) int {
	reducers := m.out.Partitions()
	switch {
	case reducers == 1:
		return func([]byte) int { return 0 }
	case m.program.job.TotalOrder:
		return shuffle.RangePartitioner(m.engine.Job.GetSpec().GetTotalOrder().GetBoundaries())
	case m.program.job.Partition == nil:
		return func(key []byte) int { return shuffle.HashPartition(key, reducers) }
	}
	return func(key []byte) int {
		partition := m.program.job.Partition(clip(key), reducers)
		if partition < 0 || partition >= reducers {
			err := fmt.Errorf(`the job's Partition gave %d for the key "%s", and must give 0 to %d`,
				partition, printable.Short(key, 80), reducers-1)
			m.fail(&engine.UserError{Err: err})
			return 0
		}
		return partition
	}
}

// addPair is Emit in a job with reducers.
func (m *Mapper[V]) addPair(key []byte, value V) (err error) {
	if m.inShuffle {
		return errShuffleInUse
	}
	if group := m.program.job.Group; group != nil {
		m.grouped = appendGroupedKey(m.grouped[:0], group(clip(key)), key)
		key = m.grouped
	}
	var encoded []byte
	if m.table == nil {
		if encoded, err = m.encode(value, skippable); err != nil {
			return err
		}
	}
	if err := m.out.Check(key, encoded); err != nil {
		return err
	}
	m.inShuffle = true
	if m.table != nil {
		err = m.table.Add(key, value)
	} else {
		err = m.sink.Add(m.partition(key), key, encoded)
	}
	m.inShuffle = err != nil
	m.pairsAdded++
	m.bytesAdded += int64(len(key) + len(encoded))
	return err
}

// encode returns bytes that are valid until its next call.
func (m *Mapper[V]) encode(value V, s severity) (_ []byte, err error) {
	if m.encoded, err = m.program.job.Values.Append(m.encoded[:0], value); err != nil {
		return nil, codecError(err, s)
	}
	return m.encoded, nil
}

// addCombined takes a pair from the table.
func (m *Mapper[V]) addCombined(key []byte, value V) error {
	encoded, err := m.encode(value, fatal)
	if err != nil {
		return err
	}
	return m.sorter.Add(m.partition(key), key, encoded)
}

// flush hands over the lines that wait, or the pairs of a job with Combine.
func (m *Mapper[V]) flush() error {
	switch {
	case m.lines != nil:
		return m.lines.Flush()
	case m.sorter == nil:
		return nil
	}
	m.inShuffle = true
	run := &combinedRun[V]{mapper: m}
	err := run.handOver()
	m.inShuffle = false
	m.engine.Add(pb.StandardCounter_COMBINE_INPUT_RECORDS, m.pairsAdded)
	m.engine.Add(pb.StandardCounter_COMBINE_OUTPUT_RECORDS, run.written)
	m.engine.Add(pb.StandardCounter_SPILLED_RECORDS, m.sorter.Spilled())
	return err
}

// A combinedRun is a Stream with the values of each key of another merged.
type combinedRun[V any] struct {
	mapper *Mapper[V]
	sorted shuffle.Stream
	more   bool // sorted stands on the first pair of the next key

	partition  int
	key, value []byte
	written    int64
	err        error // for Err, as in any Stream
}

func (c *combinedRun[V]) handOver() (err error) {
	m := c.mapper
	if m.table != nil {
		m.bytesAdded += m.pairsAdded * m.program.valueSize // Emit counted only the keys.
		if err := m.table.Flush(); err != nil {
			return err
		}
	}
	if c.sorted, err = m.sorter.Sorted(); err != nil {
		return err
	}
	c.more = c.sorted.Next()
	return m.out.AddRun(c)
}

func (c *combinedRun[V]) Next() bool {
	if !c.more || c.err != nil {
		return false
	}
	c.partition = c.sorted.Partition()
	c.key = append(c.key[:0], c.sorted.Key()...)
	c.value = append(c.value[:0], c.sorted.Value()...)
	if c.nextValue() {
		c.err = c.combineKey()
	}
	c.written++
	return c.err == nil
}

// combineKey merges the further values of c.key into c.value.
func (c *combinedRun[V]) combineKey() error {
	m := c.mapper
	combined, err := m.program.decodeToKeep(c.value)
	if err != nil {
		return err
	}
	for more := true; more; more = c.nextValue() {
		value, err := m.program.decodeToKeep(c.sorted.Value())
		if err != nil {
			return err
		}
		combined = m.program.job.Combine(combined, value)
	}
	if c.value, err = m.encode(combined, fatal); err != nil {
		return err
	}
	return m.out.Check(c.key, c.value)
}

// nextValue moves to the next pair, and reports whether it has the same key.
func (c *combinedRun[V]) nextValue() bool {
	c.mapper.engine.Progress()
	c.more = c.sorted.Next()
	return c.more && c.sorted.Partition() == c.partition && bytes.Equal(c.sorted.Key(), c.key)
}

func (c *combinedRun[V]) Partition() int { return c.partition }
func (c *combinedRun[V]) Key() []byte    { return c.key }
func (c *combinedRun[V]) Value() []byte  { return c.value }
func (c *combinedRun[V]) Err() error     { return cmp.Or(c.err, c.sorted.Err()) }
