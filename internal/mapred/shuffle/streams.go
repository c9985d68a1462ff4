package shuffle

import (
	"fmt"

	"github.com/mrmini/mrmini/internal/mapred/shuffle/runfile"
)

// OneRecord returns a Stream of a single record, which it does not copy.
func OneRecord(partition int, key, value []byte) Stream {
	return &oneRecord{partition: partition, key: key, value: value}
}

type oneRecord struct {
	partition  int
	key, value []byte
	calls      int
}

func (r *oneRecord) Next() bool     { r.calls++; return r.calls == 1 }
func (r *oneRecord) Partition() int { return r.partition }
func (r *oneRecord) Key() []byte    { return r.key }
func (r *oneRecord) Value() []byte  { return r.value }
func (r *oneRecord) Err() error     { return nil }

// A spillStream merges spills, one partition after another.
type spillStream struct {
	runfile.Merger
	files      []*runfile.File
	partition  int
	partitions int
	err        error
}

func openSpills(spills []spill, partitions int) (*spillStream, error) {
	s := &spillStream{partition: -1, partitions: partitions}
	for _, run := range spills {
		file, err := runfile.Open(run.path)
		if err != nil {
			s.close()
			return nil, err
		}
		s.files = append(s.files, file)
	}
	return s, nil
}

func (s *spillStream) Next() bool {
	for !s.Merger.Next() {
		if s.Err() != nil || s.partition+1 == s.partitions {
			return false
		}
		s.err = s.nextPartition()
	}
	return true
}

func (s *spillStream) nextPartition() error {
	s.partition++
	segments := make([]runfile.Segment, len(s.files))
	for i, file := range s.files {
		var err error
		if segments[i], err = file.Segment(s.partition); err != nil {
			return err
		}
	}
	s.Reset(segments)
	return nil
}

func (s *spillStream) Partition() int { return s.partition }

func (s *spillStream) Err() error {
	if err := s.Merger.Err(); err != nil {
		return fmt.Errorf("read a spill: %w", err)
	}
	return s.err
}

func (s *spillStream) close() {
	for _, file := range s.files {
		file.Close()
	}
}
