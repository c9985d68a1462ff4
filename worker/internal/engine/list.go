package attempt

import pb "github.com/mrmini/mrmini/proto/mapredpb"

// A Record is a line of input, and where it came from.
type Record struct {
	File   string
	Offset int64
	Data   []byte

	fileRange *pb.FileRange // in place of File, within an attempt
}

func listed(records []Record) func() (Record, bool) {
	return func() (record Record, ok bool) {
		if len(records) == 0 {
			return record, false
		}
		record, records = records[0], records[1:]
		return record, true
	}
}

// listSource is the recordSource of records that each name their file.
type listSource struct {
	next      func() (Record, bool)
	record    Record
	pending   bool // record has been read, and Next has not given it
	file      string
	fileRange *pb.FileRange
}

func (s *listSource) peek() bool {
	if !s.pending {
		s.record, s.pending = s.next()
	}
	return s.pending
}

func (s *listSource) NextFile() *pb.FileRange {
	if !s.peek() {
		return nil
	}
	if s.file, s.fileRange = s.record.File, s.record.fileRange; s.fileRange != nil {
		return s.fileRange
	}
	return &pb.FileRange{Path: []byte(s.file)}
}

func (s *listSource) Next() bool {
	if !s.peek() || s.record.File != s.file || s.record.fileRange != s.fileRange {
		return false
	}
	s.pending = false
	return true
}

func (s *listSource) Record() []byte { return s.record.Data }

func (s *listSource) Offset() int64 { return s.record.Offset }
