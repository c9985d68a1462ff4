package shuffle

import (
	"github.com/mrmini/mrmini/internal/base/offheap"
	"github.com/mrmini/mrmini/internal/mapred/shuffle/keysort"
	"github.com/mrmini/mrmini/internal/mapred/shuffle/prefetch"
	"github.com/mrmini/mrmini/internal/mapred/shuffle/runfile"
)

// A sortBuffer holds records end to end, with an index to sort them by.
type sortBuffer struct {
	data       []byte
	index      []keysort.Entry
	room       int // what is left of its memory
	dataBlock  offheap.Block[byte]
	indexBlock offheap.Block[keysort.Entry]
}

// bufferCost is the most memory that a record takes in a sortBuffer.
func bufferCost(key, value []byte) int {
	return len(key) + len(value) + runfile.MaxRecordOverhead + keysort.BytesPerEntry
}

// reserve readies an empty buffer. Either of its parts could fill the memory,
// but only what is touched counts.
func (b *sortBuffer) reserve(memory int) (err error) {
	if b.dataBlock, err = offheap.New[byte](memory); err != nil {
		return err
	}
	if b.indexBlock, err = offheap.New[keysort.Entry](memory / keysort.BytesPerEntry); err != nil {
		return err
	}
	b.data, b.index, b.room = b.dataBlock.Items[:0], b.indexBlock.Items[:0], memory
	return nil
}

func (b *sortBuffer) free() {
	b.dataBlock.Free()
	b.indexBlock.Free()
	*b = sortBuffer{}
}

// add copies a record for which there is room.
func (b *sortBuffer) add(partition int, key, value []byte) {
	start := len(b.data)
	b.data = runfile.AppendRecord(b.data, key, value)
	b.index = append(b.index, keysort.Entry{
		Prefix: keysort.Prefix(key), Ref: uint32(start), Partition: uint32(partition),
	})
	b.room -= len(b.data) - start + keysort.BytesPerEntry
}

// sorted sorts the buffer, which it may do only once.
func (b *sortBuffer) sorted(partitions int) (Stream, error) {
	err := keysort.Sort(b.index, partitions, b.data, func(ref uint32) []byte {
		key, _, _ := runfile.CutRecord(b.data[ref:])
		return key
	})
	averageSize := len(b.data) / max(1, len(b.index))
	return &bufferStream{data: b.data, index: b.index, reach: min(averageSize, 256)}, err
}

// A bufferStream reads a sorted buffer.
type bufferStream struct {
	data       []byte
	index      []keysort.Entry
	reach      int // how many bytes of a record to prefetch
	next       int
	key, value []byte
}

func (s *bufferStream) Next() bool {
	if s.next == len(s.index) {
		return false
	}
	if s.next%prefetchStep == 0 {
		keysort.Prefetch(s.data, s.index, s.next+prefetch.Group, prefetchStep, s.reach)
	}
	s.key, s.value, _ = runfile.CutRecord(s.data[s.index[s.next].Ref:])
	s.next++
	return true
}

// prefetchStep is how many records are asked for at a time. Each may span several
// cache lines, so the processor would drop part of a whole prefetch.Group.
const prefetchStep = 4

func (s *bufferStream) Partition() int { return int(s.index[s.next-1].Partition) }
func (s *bufferStream) Key() []byte    { return s.key }
func (s *bufferStream) Value() []byte  { return s.value }
func (s *bufferStream) Err() error     { return nil }
