package script

import (
	"bytes"
	"errors"
	"fmt"
	"sync"

	"github.com/mrmini/mrmini/internal/base/printable"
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
	mapped := t.engine.NewSorter(1, min(t.sortMemory, combineMemory))
	defer mapped.Close()
	var records int64
	err := t.runMapper(in, t.shuffleTo(func(_ int, key, value []byte) error {
		records++
		return mapped.Add(0, key, value)
	}, 1))
	if err != nil || records == 0 {
		return err
	}
	sorted, err := mapped.Sorted()
	if err != nil {
		return err
	}
	t.engine.Add(pb.StandardCounter_COMBINE_INPUT_RECORDS, records)
	err = t.runCombiner(sorted, t.shuffleTo(out.Add, out.Partitions()))
	if failure, ok := errors.AsType[*engine.UserError](err); ok {
		failure.FromRecord = false // The mapper has passed every record.
	}
	return err
}

// The sides of a combiner that a key may be from.
var fromInput, fromOutput = []byte("i"), []byte("o")

// runCombiner fails, except in Hadoop's tasks, if the combiner prints a key that it did not read.
//
// Such a combiner is usually a reducer that formats its output, as `uniq -c` does,
// and the job's result would depend on where the input was cut. The combiner may
// print in any order, and its keys need not fit in memory, so they cannot be
// compared as they pass or kept in a set. Instead the keys of both sides go into
// one sorter, which spills to disk, each marked with its side.
func (t *task) runCombiner(sorted shuffle.Stream, emit pairFunc) error {
	keys := t.engine.NewSorter(1, min(t.sortMemory, keyCheckMemory))
	defer keys.Close()
	var keysMu sync.Mutex
	addKey := func(key, side []byte) error {
		if t.hadoopTasks {
			return nil
		}
		keysMu.Lock()
		defer keysMu.Unlock()
		return keys.Add(0, key, side)
	}
	feed := func(w *lineWriter) error {
		var lastKey []byte
		for sorted.Next() {
			t.engine.Progress()
			key, tail := t.order.fromShuffle(sorted.Key(), sorted.Value())
			if w.lines == 0 || !bytes.Equal(key, lastKey) {
				lastKey = append(lastKey[:0], key...)
				if err := addKey(key, fromInput); err != nil {
					return err
				}
			}
			if err := w.writeForReducer(key, tail); err != nil {
				return err
			}
		}
		return sorted.Err()
	}
	var records int64
	err := t.run(*t.combiner, feed, func(line []byte) error {
		records++
		key, tail := t.splitCombined(line)
		if err := addKey(key, fromOutput); err != nil {
			return err
		}
		return emit(key, tail)
	})
	if err != nil {
		return err
	}
	t.engine.Add(pb.StandardCounter_COMBINE_OUTPUT_RECORDS, records)
	return checkKeysWereRead(keys)
}

// checkKeysWereRead fails at the first key that has no entry fromInput.
func checkKeysWereRead(keys *shuffle.Sorter) error {
	entries, err := keys.Sorted()
	if err != nil {
		return err
	}
	var key []byte
	for more := entries.Next(); more; {
		key = append(key[:0], entries.Key()...)
		wasRead := false
		for ; more && bytes.Equal(entries.Key(), key); more = entries.Next() {
			wasRead = wasRead || bytes.Equal(entries.Value(), fromInput)
		}
		if !wasRead && entries.Err() == nil {
			return &engine.UserError{
				Err: fmt.Errorf(`the combiner changed a key: it printed "%s", which is not a key of its input`,
					printable.Short(key, 80)),
				Hint: "a combiner must print lines in the mapper's form, with the keys that it read; " +
					"change keys in the mapper or the reducer",
			}
		}
	}
	return entries.Err()
}
