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

// The three routes from Emit to the shuffle
//
// The shuffle wants encoded pairs, each with its partition. How a pair gets there
// depends on the job, and is chosen once for a task:
//
//  1. With no Combine, Emit encodes the pair and adds it to the engine's output,
//     which sorts it.
//  2. With Combine and small values that hold no pointers, such as a word count's
//     int64, Emit adds the value as it is to a hash table, which merges it into its
//     key's. Only the merged pairs are encoded, partitioned and sorted.
//  3. Other values cannot live in that table, which is outside the Go heap. Emit
//     encodes them into a sorter of the mapper's own. After the last record,
//     combinedRun reads them back in key order and merges each key's.
//
// Routes 2 and 3 give the engine sorted runs, which it need not sort again.

// largestTableValue is the size in bytes past which a value is not worth a slot
// of the combining table.
const largestTableValue = 256

// openShuffle chooses the route.
func (m *Mapper[V]) openShuffle() {
	m.partition = m.partitioner()
	if m.program.job.Group != nil {
		m.partition = m.program.groupPartitioner(m.partition)
	}
	switch {
	case m.program.job.Combine == nil:
		m.sink = m.out
	case m.program.pointerFree && m.program.valueSize <= largestTableValue:
		m.table = combine.New(combine.Config[V]{
			Combine:    m.program.job.Combine,
			Append:     m.appendCombined,
			Partitions: m.out.Partitions(),
			Partition:  m.partition,
			Memory:     m.engine.SortMemory,
			AddRun:     m.out.AddRun,
		})
	default:
		m.sorter = m.engine.NewSorter(m.out.Partitions(), m.engine.SortMemory)
		m.sink = m.sorter
	}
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

// addEncoded adds a pair on route 1 or 3.
func (m *Mapper[V]) addEncoded(key, value []byte) error {
	if err := m.out.Check(key, value); err != nil {
		return err
	}
	if m.inShuffle {
		return errShuffleInUse
	}
	m.inShuffle = true
	if err := m.sink.Add(m.partition(key), key, value); err != nil {
		return err
	}
	m.inShuffle = false
	m.pairsAdded++
	m.bytesAdded += int64(len(key) + len(value))
	return nil
}

// flushShuffle merges and hands over the pairs that wait on route 2 or 3.
func (m *Mapper[V]) flushShuffle() (err error) {
	if m.table == nil && m.sorter == nil {
		return nil
	}
	var written int64
	m.inShuffle = true
	if m.table != nil {
		err = m.table.Flush()
		written = m.table.Written()
		m.bytesAdded += m.pairsAdded * m.program.valueSize // Emit counted only the keys.
	} else {
		written, err = m.combineSorted()
	}
	m.inShuffle = false
	m.engine.Add(pb.StandardCounter_COMBINE_INPUT_RECORDS, m.pairsAdded)
	m.engine.Add(pb.StandardCounter_COMBINE_OUTPUT_RECORDS, written)
	return err
}

func (m *Mapper[V]) combineSorted() (written int64, err error) {
	sorted, err := m.sorter.Sorted()
	if err != nil {
		return 0, err
	}
	run := &combinedRun[V]{mapper: m, sorted: sorted, more: sorted.Next()}
	err = m.out.AddRun(run)
	return run.written, err
}

func (m *Mapper[V]) appendCombined(dst []byte, value V) ([]byte, error) {
	dst, err := m.program.job.Values.Append(dst, value)
	if err != nil {
		return dst, codecError(err, fatal)
	}
	return dst, nil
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

func (c *combinedRun[V]) Next() bool {
	if !c.more || c.err != nil {
		return false
	}
	c.partition = c.sorted.Partition()
	c.key = append(c.key[:0], c.sorted.Key()...)
	c.err = c.combineKey()
	c.written++
	return c.err == nil
}

// combineKey merges the values of c.key into c.value.
func (c *combinedRun[V]) combineKey() error {
	m := c.mapper
	combined, err := m.program.decodeToKeep(c.sorted.Value())
	if err != nil {
		return err
	}
	for c.nextValue() {
		value, err := m.program.decodeToKeep(c.sorted.Value())
		if err != nil {
			return err
		}
		combined = m.program.job.Combine(combined, value)
	}
	c.value, err = m.appendCombined(c.value[:0], combined)
	if err != nil {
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
