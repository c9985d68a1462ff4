package engine

import (
	"bytes"
	"io"

	"github.com/mrmini/mrmini/internal/mapred/input"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A Record is a unit of input that a caller of Direct has in hand, and where it
// came from.
type Record struct {
	File   string
	Header []byte // the file's
	Offset int64
	Data   []byte
}

// listSource is the recordSource of records that each name their file.
type listSource struct {
	// next returns a nil file after the last record. Records of one file have the
	// same pointer.
	next      func() (*input.File, input.Record)
	openWhole func() (io.ReadCloser, error)

	file, nextFile *input.File
	record         input.Record
	pending        bool // record is of nextFile, and Next has not given it
}

// newListSource returns the source of the records that next returns.
func newListSource(next func() (Record, bool)) *listSource {
	s := &listSource{}
	var file *input.File
	s.next = func() (*input.File, input.Record) {
		record, ok := next()
		if !ok {
			return nil, input.Record{}
		}
		if file == nil || file.Name != record.File {
			asWholeFile := &pb.FileRange{FileSize: int64(len(record.Data))}
			file = &input.File{Name: record.File, Range: asWholeFile, Header: record.Header}
		}
		return file, input.Record{Data: record.Data, Offset: record.Offset}
	}
	s.openWhole = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(s.record.Data)), nil }
	return s
}

// listed returns copies of records in turn, since a program may change them.
func listed(records []Record) func() (Record, bool) {
	return func() (Record, bool) {
		if len(records) == 0 {
			return Record{}, false
		}
		record := records[0]
		records = records[1:]
		record.Data = bytes.Clone(record.Data)
		return record, true
	}
}

func (s *listSource) peek() bool {
	if !s.pending {
		s.nextFile, s.record = s.next()
		s.pending = s.nextFile != nil
	}
	return s.pending
}

func (s *listSource) NextFile() bool {
	more := s.peek()
	s.file = s.nextFile
	return more
}

func (s *listSource) Next() bool {
	if !s.peek() || s.nextFile != s.file {
		return false
	}
	s.pending = false
	return true
}

func (s *listSource) File() *input.File { return s.file }

func (s *listSource) Record() *input.Record { return &s.record }

func (s *listSource) OpenWhole() (io.ReadCloser, error) { return s.openWhole() }
