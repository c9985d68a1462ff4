package engine

import (
	"cmp"

	"github.com/mrmini/mrmini/internal/mapred/input"
	"github.com/mrmini/mrmini/internal/mapred/input/record"
)

// listSource is the recordSource of records that each name their file.
type listSource struct {
	// next returns a nil file after the last record. Records of one file have the
	// same pointer.
	next func() (*input.File, record.Record)

	file, nextFile *input.File
	record         record.Record
	pending        bool // record is of nextFile, and Next has not given it
	// emptyFile, if set, comes first, with no records.
	emptyFile *input.File
}

func (s *listSource) peek() bool {
	if !s.pending {
		s.nextFile, s.record = s.next()
		s.pending = s.nextFile != nil
	}
	return s.pending
}

func (s *listSource) NextFile() bool {
	s.peek()
	s.file, s.emptyFile = cmp.Or(s.emptyFile, s.nextFile), nil
	return s.file != nil
}

func (s *listSource) Next() bool {
	if !s.peek() || s.nextFile != s.file {
		return false
	}
	s.pending = false
	return true
}

func (s *listSource) File() *input.File { return s.file }

func (s *listSource) Record() *record.Record { return &s.record }
