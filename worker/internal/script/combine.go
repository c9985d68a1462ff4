package script

import (
	"bytes"
	"errors"
	"fmt"
	"sync"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/shuffle"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

// What a combiner's own sorts may use, beside the buffer of the map's output.
const (
	combineMemory  = 64 << 20
	keyCheckMemory = 8 << 20
)

// mapAndCombine runs the combiner once, over all of the mapper's output in
// sorted order. So its result does not depend on the size of any buffer.
func (t *task) mapAndCombine(in *engine.Records, out *engine.Output) error {
	memory := config.SortMemory.Get(t.engine.Settings)
	mapped := t.engine.NewSorter(1, min(memory, combineMemory))
	defer mapped.Close()
	encoder := shuffleEncoder{order: &t.rules.order}
	var records int64
	err := t.runMapper(in, func(key, tail []byte) error {
		records++
		shuffleKey, value := encoder.encode(key, tail)
		return mapped.Add(0, shuffleKey, value)
	})
	if err != nil || records == 0 {
		return err
	}
	sorted, err := mapped.Sorted()
	if err != nil {
		return err
	}
	t.engine.Add(pb.StandardCounter_COMBINE_INPUT_RECORDS, records)
	var keys *keyChecker
	if !config.HadoopTasks.Get(t.engine.Settings) {
		keys = &keyChecker{sorter: t.engine.NewSorter(1, min(memory, keyCheckMemory))}
		defer keys.sorter.Close()
	}
	err = t.runCombiner(sorted, keys, t.shuffleTo(out))
	if failure, ok := errors.AsType[*engine.UserError](err); ok {
		failure.FromRecord = false // The mapper has passed every record.
	}
	return err
}

func (t *task) runCombiner(sorted shuffle.Stream, keys *keyChecker, emit pairFunc) error {
	var records int64
	feed := func(w *lineWriter) error { return t.feedCombiner(w, sorted, keys) }
	err := t.run(newCommand(combiner, t.script.Combiner, nil), feed, func(line []byte) error {
		records++
		key, tail := t.rules.splitCombined(line)
		if err := keys.add(key, fromOutput); err != nil {
			return err
		}
		return emit(key, tail)
	})
	if err != nil {
		return err
	}
	t.engine.Add(pb.StandardCounter_COMBINE_OUTPUT_RECORDS, records)
	return keys.verify()
}

func (t *task) feedCombiner(w *lineWriter, sorted shuffle.Stream, keys *keyChecker) error {
	var lastKey []byte
	for sorted.Next() {
		t.engine.Progress()
		key, tail := t.rules.order.fromShuffle(sorted.Key(), sorted.Value())
		if w.lines == 0 || !bytes.Equal(key, lastKey) {
			lastKey = append(lastKey[:0], key...)
			if err := keys.add(key, fromInput); err != nil {
				return err
			}
		}
		if err := w.write(key, tail, t.rules.reduceInputSeparator); err != nil {
			return err
		}
	}
	if err := sorted.Err(); err != nil {
		return err
	}
	return w.flush()
}

// A keyChecker finds a key that a combiner printed but did not read.
//
// Such a combiner is usually a reducer that formats its output, as `uniq -c` does,
// and the job's result would depend on where the input was cut. The combiner may
// print in any order, and its keys need not fit in memory, so they cannot be
// compared as they pass or kept in a set. Instead the keys of both sides go into
// one sorter, which spills to disk, each marked with its side. Sorting brings equal
// keys together, and every key must then have an entry from the input.
//
// A nil keyChecker accepts every key.
type keyChecker struct {
	mu     sync.Mutex
	sorter *shuffle.Sorter
}

// The sides of a combiner that a key may be from.
var fromInput, fromOutput = []byte("i"), []byte("o")

// add is safe for concurrent use.
func (c *keyChecker) add(key, side []byte) error {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.sorter.Add(0, key, side)
}

// verify fails at the first key that is only from the output.
func (c *keyChecker) verify() error {
	if c == nil {
		return nil
	}
	entries, err := c.sorter.Sorted()
	if err != nil {
		return err
	}
	var key []byte
	more := entries.Next()
	for more {
		key = append(key[:0], entries.Key()...)
		inInput := false
		for more && bytes.Equal(entries.Key(), key) {
			inInput = inInput || bytes.Equal(entries.Value(), fromInput)
			more = entries.Next()
		}
		if !inInput && entries.Err() == nil {
			return changedKeyError(key)
		}
	}
	return entries.Err()
}

func changedKeyError(key []byte) error {
	return &engine.UserError{
		Err: fmt.Errorf(`the combiner changed a key: it printed "%s", which is not a key of its input`,
			printable.Short(key, 80)),
		Hint: "a combiner must print lines in the mapper's form, with the keys that it read; " +
			"change keys in the mapper or the reducer",
	}
}
