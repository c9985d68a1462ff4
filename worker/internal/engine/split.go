package attempt

import (
	"context"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/input"
	"github.com/mrmini/mrmini/internal/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// splitSource is the recordSource of a map task's input.
type splitSource struct {
	ctx      context.Context
	fs       storage.FS
	settings config.Settings
	gauge    *gauge

	ranges  []*pb.FileRange // those still to open
	reader  *input.Reader   // nil between files
	records int64
	done    int64 // bytes of the files that are closed
	total   int64
	err     error
}

func (r *runner) openSplit(ctx context.Context) *splitSource {
	s := &splitSource{ctx: ctx, fs: r.fs, settings: r.settings, gauge: r.gauge, ranges: r.launch.GetSplit().GetRanges()}
	for _, fileRange := range s.ranges {
		s.total += fileRange.Length
	}
	return s
}

func (s *splitSource) NextFile() *pb.FileRange {
	if s.err != nil || len(s.ranges) == 0 {
		return nil
	}
	file := s.ranges[0]
	reader, err := input.Open(s.ctx, s.fs, file, s.settings)
	if err != nil {
		s.err = err
		return nil
	}
	s.ranges, s.reader = s.ranges[1:], reader
	return file
}

func (s *splitSource) Next() bool {
	if s.reader == nil {
		return false
	}
	if !s.reader.Next() {
		s.err = s.reader.Err()
		s.close()
		return false
	}
	if s.records++; worthMeasuring(s.records) {
		s.gauge.setFraction(s.done+s.reader.Consumed(), s.total)
	}
	return true
}

func (s *splitSource) Record() []byte { return s.reader.Record() }

func (s *splitSource) Offset() int64 { return s.reader.Offset() }

func (s *splitSource) close() {
	if s.reader != nil {
		s.done += s.reader.Consumed()
		s.reader.Close()
		s.reader = nil
	}
}
