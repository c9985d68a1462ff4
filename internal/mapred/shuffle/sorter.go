package shuffle

import (
	"context"
	"fmt"
	"os"

	"github.com/mrmini/mrmini/internal/mapred/shuffle/runfile"
)

// SorterConfig says how to sort.
type SorterConfig struct {
	Partitions int
	// Memory bounds the buffer, at 4 GiB at most.
	Memory int64
	// Dirs take the spills in turn.
	Dirs []string
	// Compress applies to the spills and the output file.
	Compress bool
	// Activity, if set, is called now and then during spills and merges.
	Activity func()
}

// Summary describes a map's output file.
type Summary struct {
	// Digest is the output's version. It depends only on the records, their
	// order and their partitions, and is never 0.
	Digest uint64
	Bytes  int64
	// Spilled counts a record each time that it was written to a file.
	Spilled int64
}

// A Sorter sorts more records than fit in memory. Add them, call either Sorted
// or Finish once, and then Close. After an error only Close may be called.
type Sorter struct {
	memory int
	buffer sortBuffer
	spills runSet
}

// NewSorter returns a Sorter that takes memory only as it fills.
func NewSorter(c SorterConfig) *Sorter {
	return &Sorter{memory: int(min(c.Memory, 4<<30)), spills: runSet{
		scratch: scratch{dirs: c.Dirs}, partitions: c.Partitions, compress: c.Compress, activity: c.Activity,
		explain: func(err error) error { return fmt.Errorf("read a spill: %w", err) },
	}}
}

// Add copies a record.
func (s *Sorter) Add(partition int, key, value []byte) error {
	if uint(partition) >= uint(s.spills.partitions) {
		return fmt.Errorf("partition %d is not between 0 and %d", partition, s.spills.partitions-1)
	}
	if cost := bufferCost(key, value); cost > s.buffer.room {
		if cost > s.memory {
			return s.AddRun(&oneRecord{partition: partition, key: key, value: value})
		}
		if err := s.spillBuffer(); err != nil {
			return err
		}
		if err := s.buffer.reserve(s.memory); err != nil {
			return err
		}
	}
	s.buffer.add(partition, key, value)
	return nil
}

// AddRun adds records that are sorted already, without buffering them.
func (s *Sorter) AddRun(sorted Stream) error {
	if err := s.spillBuffer(); err != nil {
		return err
	}
	return s.spill(sorted)
}

func (s *Sorter) spillBuffer() error {
	defer s.buffer.free()
	if len(s.buffer.index) == 0 {
		return nil
	}
	sorted, err := s.buffer.sorted(s.spills.partitions)
	if err != nil {
		return err
	}
	return s.spill(sorted)
}

func (s *Sorter) spill(sorted Stream) error {
	run, err := s.spills.spill(sorted)
	if err == nil {
		s.spills.runs = append(s.spills.runs, run)
	}
	return err
}

// Sorted returns all the records. They can be read until Close.
func (s *Sorter) Sorted() (Stream, error) {
	if len(s.spills.runs) == 0 {
		return s.buffer.sorted(s.spills.partitions)
	}
	if err := s.spillBuffer(); err != nil {
		return nil, err
	}
	if err := s.spills.narrow(context.Background()); err != nil {
		return nil, err
	}
	return s.spills.merge(s.spills.runs), nil
}

// Spilled counts a record each time that it has been written to a file.
func (s *Sorter) Spilled() int64 { return s.spills.written }

// Finish writes all the records to path, as a map's output file.
func (s *Sorter) Finish(path string) (Summary, error) {
	file, err := s.writeOutput(path)
	return Summary{file.Digest, file.Bytes, s.spills.written}, err
}

func (s *Sorter) writeOutput(path string) (runfile.Summary, error) {
	// A lone spill is the output already, unless it is on another disk.
	if runs := s.spills.runs; len(runs) == 1 && len(s.buffer.index) == 0 && os.Rename(runs[0].spill, path) == nil {
		s.spills.runs = nil
		return runs[0].Summary, nil
	}
	records, err := s.Sorted()
	if err != nil {
		return runfile.Summary{}, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return runfile.Summary{}, err
	}
	return s.spills.write(file, records)
}

// Close frees the buffer and removes the spills. It may be repeated.
func (s *Sorter) Close() error {
	s.buffer.free()
	return s.spills.close()
}
