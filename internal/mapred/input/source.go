package input

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A source gives the stored bytes of a file, as it was planned.
type source struct {
	ctx     context.Context
	fsys    storage.FS
	planned *pb.FileRange
	file    storage.File
	offset  int64
	// err is the storage's own failure, which a decoder above would disguise as
	// damaged data.
	err error
}

func openSource(ctx context.Context, fsys storage.FS, planned *pb.FileRange) (*source, error) {
	s := &source{ctx: ctx, fsys: fsys, planned: planned}
	s.file, s.err = storage.OpenRange(ctx, fsys, plannedInfo(planned), planned.Offset, planned.Length)
	if s.err != nil {
		s.file = nil
		return nil, s.failure()
	}
	if err := compareWithPlan(s.file.Info(), planned); err != nil {
		_ = s.file.Close() // it was only opened
		return nil, err
	}
	return s, nil
}

func (s *source) name() string { return printable.Line(s.planned.Path) }

// Read ends at the planned size, and fails if the file ends sooner.
func (s *source) Read(p []byte) (int, error) {
	left := s.planned.FileSize - s.offset
	if left <= 0 {
		return 0, io.EOF
	}
	if s.err = cmp.Or(s.err, s.ctx.Err()); s.err != nil {
		return 0, s.err
	}
	n, err := s.file.Read(p[:min(int64(len(p)), left)])
	s.offset += int64(n)
	if isEnd(err) && int64(n) < left {
		err = changed(s.planned, fmt.Sprintf("ends after %d of its %d bytes", s.offset, s.planned.FileSize))
	}
	if !isEnd(err) {
		s.err = err
	}
	return n, err
}

// ReadAt moves the place from which Read goes on.
func (s *source) ReadAt(p []byte, offset int64) (int, error) {
	if offset != s.offset && s.err == nil {
		if err := s.seek(offset); err != nil {
			return 0, err
		}
	}
	n, err := io.ReadFull(s, p)
	if errors.Is(err, io.ErrUnexpectedEOF) && s.err == nil {
		err = io.EOF
	}
	return n, err
}

func (s *source) seek(offset int64) error {
	_, s.err = s.file.Seek(offset, io.SeekStart)
	s.offset = offset
	return s.err
}

// checkUnchanged compares what the path names now with the plan, and with the
// file that was opened: on another host than the planner's, only the second can
// be compared by version.
func (s *source) checkUnchanged() error {
	if s.err == nil && s.file.Info().Pinned {
		return nil
	}
	info, err := s.fsys.Stat(s.ctx, string(s.planned.Path))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return changed(s.planned, "is gone, or is on a disk that this host does not share")
	case err != nil:
		return err
	}
	if err := compareWithPlan(info, s.planned); err != nil {
		return err
	}
	if s.file != nil && info.Version.Differs(s.file.Info().Version) {
		return changed(s.planned, otherVersion)
	}
	return nil
}

// failure explains s.err. A change to the file explains any other error.
func (s *source) failure() error {
	if errors.Is(s.err, ErrChanged) || s.ctx.Err() != nil {
		return s.err
	}
	if errors.Is(s.err, storage.ErrCorrupt) {
		return &BadFileError{string(s.planned.Path), fmt.Errorf("at offset %d: %w", s.offset, s.err)}
	}
	if !errors.Is(s.err, storage.ErrUnavailable) { // asking again would wait again
		if err := s.checkUnchanged(); errors.Is(err, ErrChanged) {
			return err
		}
	}
	return fmt.Errorf("read %s at offset %d: %w", s.name(), s.offset, s.err)
}

// seekBefore moves to a place from which a search finds the same terminators as
// a read of the whole file, among them any that ends at offset.
//
// For lines that is the byte before. A delimiter such as "aa" can overlap
// itself, so that where a run of it is cut depends on where the run begins:
// the place must be one that no occurrence straddles.
func (s *source) seekBefore(offset int64, delimiter []byte) error {
	width := int64(max(1, len(delimiter)))
	place := max(0, offset-width)
	for reach := 2 * width; place > 0 && overlapsItself(delimiter); reach = min(2*reach, maxRead+2*width) {
		first := max(0, place-reach)
		window := make([]byte, min(place+width-1, s.planned.FileSize)-first)
		if err := s.seek(first); err != nil {
			return err
		}
		if _, err := io.ReadFull(s, window); err != nil {
			return err
		}
		for place > 0 && (first == 0 || place-first >= width) {
			from := max(first, place-width+1)
			i := bytes.Index(window[from-first:min(place+width-1-first, int64(len(window)))], delimiter)
			if i < 0 {
				return s.seek(place)
			}
			place = from + int64(i)
		}
	}
	return s.seek(place)
}

func overlapsItself(delimiter []byte) bool {
	for shift := 1; shift < len(delimiter); shift++ {
		if bytes.HasPrefix(delimiter, delimiter[shift:]) {
			return true
		}
	}
	return false
}
