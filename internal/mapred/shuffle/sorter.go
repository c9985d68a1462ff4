package shuffle

import (
	"errors"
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
	partitions int
	memory     int
	buffer     sortBuffer
	scratch    scratch
	spills     []spill // in the order in which their records were added
	merging    *spillStream
}

// NewSorter returns a Sorter that takes memory only as it fills.
func NewSorter(c SorterConfig) *Sorter {
	return &Sorter{
		partitions: c.Partitions,
		memory:     int(min(c.Memory, 4<<30)),
		scratch:    scratch{dirs: c.Dirs, compress: c.Compress, activity: c.Activity},
	}
}

// Add copies a record.
func (s *Sorter) Add(partition int, key, value []byte) error {
	if uint(partition) >= uint(s.partitions) {
		return fmt.Errorf("partition %d is not between 0 and %d", partition, s.partitions-1)
	}
	if cost := bufferCost(key, value); cost > s.buffer.room {
		if cost > s.memory {
			return s.AddRun(OneRecord(partition, key, value))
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
	sorted, err := s.buffer.sorted(s.partitions)
	if err != nil {
		return err
	}
	return s.spill(sorted)
}

func (s *Sorter) spill(sorted Stream) error {
	run, err := s.scratch.spill(sorted, s.partitions)
	if err == nil {
		s.spills = append(s.spills, run)
	}
	return err
}

// Sorted returns all the records. They can be read until Close.
func (s *Sorter) Sorted() (Stream, error) {
	if len(s.spills) == 0 {
		return s.buffer.sorted(s.partitions)
	}
	err := s.spillBuffer()
	if err != nil {
		return nil, err
	}
	if s.spills, err = narrow(s.spills, s.mergeSpills); err != nil {
		return nil, err
	}
	if s.merging, err = openSpills(s.spills, s.partitions); err != nil {
		return nil, err
	}
	return s.merging, nil
}

func (s *Sorter) mergeSpills(spills []spill) (spill, error) {
	records, err := openSpills(spills, s.partitions)
	if err != nil {
		return spill{}, err
	}
	defer records.close()
	merged, err := s.scratch.spill(records, s.partitions)
	if err != nil {
		return spill{}, err
	}
	return merged, removeSpills(spills)
}

// Finish writes all the records to path, as a map's output file.
func (s *Sorter) Finish(path string) (Summary, error) {
	file, err := s.writeOutput(path)
	return Summary{file.Digest, file.Bytes, s.scratch.records}, err
}

func (s *Sorter) writeOutput(path string) (runfile.Summary, error) {
	// A lone spill is the output already, unless it is on another disk.
	if len(s.spills) == 1 && len(s.buffer.index) == 0 && os.Rename(s.spills[0].path, path) == nil {
		summary := s.spills[0].Summary
		s.spills = nil
		return summary, nil
	}
	records, err := s.Sorted()
	if err != nil {
		return runfile.Summary{}, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return runfile.Summary{}, err
	}
	return s.scratch.write(file, records, s.partitions)
}

// Close frees the buffer and removes the spills. It may be repeated.
func (s *Sorter) Close() error {
	s.buffer.free()
	if s.merging != nil {
		s.merging.close()
	}
	err := removeSpills(s.spills)
	s.spills, s.merging = nil, nil
	return err
}

func removeSpills(spills []spill) (err error) {
	for _, run := range spills {
		err = errors.Join(err, os.Remove(run.path))
	}
	return err
}
