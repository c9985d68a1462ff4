package script

import (
	"bytes"
	"errors"
	"fmt"
	"sync"

	"github.com/mrmini/mrmini/internal/attempt"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/printable"
	"github.com/mrmini/mrmini/internal/shuffle"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// What a combiner's own sorts may use, beside the buffer of the map's output.
const (
	combineMemory = 64 << 20
	ledgerMemory  = 8 << 20
)

// mapAndCombine runs the combiner once, over all of the mapper's output in
// sorted order. So its result does not depend on the size of any buffer.
func (c *call) mapAndCombine(in *attempt.Records, out *attempt.Output) error {
	memory := config.SortMemory.Get(c.task.Settings)
	mapped := c.task.NewSorter(1, min(memory, combineMemory))
	defer mapped.Close()
	encoder := shuffleEncoder{format: c.format}
	var records int64
	err := c.runMapper(in, func(r record) error {
		records++
		key, value := encoder.encode(r)
		return mapped.Add(0, key, value)
	})
	if err != nil || records == 0 {
		return err
	}
	sorted, err := mapped.Sorted()
	if err != nil {
		return err
	}
	c.task.Add(pb.StandardCounter_COMBINE_INPUT_RECORDS, records)
	keys := &ledger{sorter: c.task.NewSorter(1, min(memory, ledgerMemory))}
	defer keys.sorter.Close()
	err = c.runCombiner(sorted, keys, c.shuffleTo(out))
	if failure, ok := errors.AsType[*attempt.UserError](err); ok {
		failure.FromRecord = false // The mapper has passed every record.
	}
	return err
}

func (c *call) runCombiner(sorted shuffle.Stream, keys *ledger, emit func(record) error) error {
	var records int64
	feed := func(w *lineWriter) error { return c.feedCombiner(w, sorted, keys) }
	err := c.run(newCommand(combiner, c.script.Combiner, nil), feed, func(line []byte) error {
		records++
		r := c.splitCombined(line)
		if err := keys.note(r.key, returned); err != nil {
			return err
		}
		return emit(r)
	})
	if err != nil {
		return err
	}
	c.task.Add(pb.StandardCounter_COMBINE_OUTPUT_RECORDS, records)
	return keys.check()
}

func (c *call) feedCombiner(w *lineWriter, sorted shuffle.Stream, keys *ledger) error {
	var lastKey []byte
	for sorted.Next() {
		c.task.Progress()
		r := c.fromShuffle(sorted.Key(), sorted.Value())
		if w.lines == 0 || !bytes.Equal(r.key, lastKey) {
			lastKey = append(lastKey[:0], r.key...)
			if err := keys.note(r.key, given); err != nil {
				return err
			}
		}
		if err := w.write(r, c.reduceInputSeparator); err != nil {
			return err
		}
	}
	if err := sorted.Err(); err != nil {
		return err
	}
	return w.flush()
}

// A ledger sorts the keys that a combiner was given together with those that it
// returned, in whatever order. That finds a changed key in bounded memory.
type ledger struct {
	mu     sync.Mutex
	sorter *shuffle.Sorter
}

// The kinds of entry in a ledger.
var given, returned = []byte("g"), []byte("r")

// note is safe for concurrent use.
func (l *ledger) note(key, kind []byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.sorter.Add(0, key, kind)
}

// check fails at a key that was returned but never given.
func (l *ledger) check() error {
	entries, err := l.sorter.Sorted()
	if err != nil {
		return err
	}
	var key []byte
	for more := entries.Next(); more; {
		key = append(key[:0], entries.Key()...)
		wasGiven := false
		for ; more && bytes.Equal(entries.Key(), key); more = entries.Next() {
			wasGiven = wasGiven || bytes.Equal(entries.Value(), given)
		}
		if !wasGiven && entries.Err() == nil {
			return &attempt.UserError{
				Err:  fmt.Errorf("the combiner changed a key: it printed \"%s\", which is not a key of its input", printable.Short(key, 80)),
				Hint: "a combiner must print lines in the mapper's form, with the keys that it read; change keys in the mapper or the reducer",
			}
		}
	}
	return entries.Err()
}
