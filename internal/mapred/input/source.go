package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync/atomic"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/mapred/unpack"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A source gives the stored bytes of a file, as it was planned. Its errors name their
// cause and place.
type source struct {
	ctx     context.Context
	fsys    storage.FS
	planned *pb.FileRange
	file    storage.File
	// offset is where file stands. A decoder may move it in the background.
	offset atomic.Int64

	givesUpAt int64 // see Reader
}

func openSource(ctx context.Context, fsys storage.FS, planned *pb.FileRange) (*source, error) {
	s := &source{ctx: ctx, fsys: fsys, planned: planned}
	offset, length := planned.Stored()
	file, err := storage.OpenRange(ctx, fsys, storage.PlannedInfo(planned), offset, length)
	if err != nil {
		return nil, s.explain(err)
	}
	if err := compareWithPlan(file.Info(), planned); err != nil {
		_ = file.Close() // it was only opened
		return nil, err
	}
	s.file = file
	return s, nil
}

// stored returns a new reader of the bytes, up to the planned size.
func (s *source) stored() *io.SectionReader { return io.NewSectionReader(s, 0, s.planned.FileSize) }

// ReadAt serves stored, one call at a time. It fails if the file ends before p is full.
func (s *source) ReadAt(p []byte, offset int64) (n int, err error) {
	if 0 < s.givesUpAt && s.givesUpAt <= offset {
		return 0, errors.New("the reader has given up")
	}
	if err = s.ctx.Err(); err == nil && offset != s.offset.Load() {
		_, err = s.file.Seek(offset, io.SeekStart)
	}
	for err == nil && n < len(p) {
		var more int
		more, err = s.file.Read(p[n:])
		n += more
	}
	s.offset.Store(offset + int64(n))
	switch {
	case n == len(p) && (err == nil || unpack.IsEnd(err)):
		return n, nil
	case unpack.IsEnd(err):
		return n, changed(s.planned, fmt.Sprintf("ends after %d of its %d bytes", s.offset.Load(), s.planned.FileSize))
	}
	return n, s.explain(err)
}

// checkUnchanged tells whether all that has been read was of the planned file.
func (s *source) checkUnchanged() error {
	if s.file.Info().Pinned {
		return nil
	}
	return s.statAndCompare()
}

// statAndCompare compares what the path names now with the plan, and with the
// file that was opened: on another host than the planner's, only the second can
// be compared by version.
func (s *source) statAndCompare() error {
	info, err := s.fsys.Stat(s.ctx, string(s.planned.Path))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return changed(s.planned, "is gone")
	case err != nil:
		return err
	}
	if err := compareWithPlan(info, s.planned); err != nil {
		return err
	}
	if s.file != nil && info.Version.Differs(s.file.Info().Version) {
		return changed(s.planned, storage.OtherVersion)
	}
	return nil
}

// explain names the cause of a failure of storage. A change to the file explains any.
func (s *source) explain(err error) error {
	switch {
	case s.ctx.Err() != nil:
		return err
	case errors.Is(err, storage.ErrCorrupt):
		return &BadFileError{string(s.planned.Path), fmt.Errorf("at offset %d: %w", s.offset.Load(), err)}
	case !errors.Is(err, storage.ErrUnavailable): // asking again would wait again
		if change := s.statAndCompare(); errors.Is(change, ErrChanged) {
			return change
		}
	}
	return fmt.Errorf("read %s at offset %d: %w", printable.Line(s.planned.Path), s.offset.Load(), err)
}

// wholeSource reads a source through, and fails in place of its end if the file has changed.
type wholeSource struct {
	source *source
	stored io.Reader
}

func (f wholeSource) Read(p []byte) (int, error) {
	n, err := f.stored.Read(p)
	if unpack.IsEnd(err) {
		err = cmp.Or(f.source.checkUnchanged(), err)
	}
	return n, err
}

func (f wholeSource) Close() error { return f.source.file.Close() }
