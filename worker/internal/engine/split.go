package engine

import (
	"context"
	"io"

	"github.com/mrmini/mrmini/internal/mapred/input"
	"github.com/mrmini/mrmini/internal/mapred/storage"
)

// splitSource is the recordSource of a map task's own input. It shows on the gauge
// how far it has got.
type splitSource struct {
	*input.Reader
	ctx   context.Context
	fs    storage.FS
	gauge *gauge

	records, totalBytes int64
}

func (r *runner) openSplit(ctx context.Context, omitFiles [][]byte) *splitSource {
	ranges := r.launch.GetSplit().GetRanges()
	s := &splitSource{Reader: input.New(r.fs, r.Settings).NewReader(ctx, ranges...), ctx: ctx, fs: r.fs, gauge: r.gauge}
	for _, fileRange := range ranges {
		s.totalBytes += fileRange.Length
	}
	s.LeaveOut = map[string]bool{}
	for _, name := range omitFiles {
		s.LeaveOut[string(name)] = true
	}
	return s
}

func (s *splitSource) Next() bool {
	s.records++
	if worthMeasuring(s.records) {
		s.gauge.setFraction(s.Consumed(), s.totalBytes)
	}
	return s.Reader.Next()
}

func (s *splitSource) OpenWhole() (io.ReadCloser, error) {
	return input.OpenWhole(s.ctx, s.fs, s.File().Range)
}
