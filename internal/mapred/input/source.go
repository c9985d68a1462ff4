package input

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/mrmini/mrmini/internal/printable"
	"github.com/mrmini/mrmini/internal/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A source gives the stored bytes of a file, as it was planned.
type source struct {
	ctx     context.Context
	fsys    storage.FS
	planned *pb.FileRange
	file    io.ReadSeekCloser
	offset  int64
	// err is the storage's own failure, which a decoder above would disguise as
	// damaged data.
	err error
}

func openSource(ctx context.Context, fsys storage.FS, planned *pb.FileRange) (*source, error) {
	s := &source{ctx: ctx, fsys: fsys, planned: planned}
	if err := s.checkUnchanged(); err != nil {
		return nil, err
	}
	var err error
	if s.file, err = fsys.Open(ctx, string(planned.Path)); err != nil {
		s.err = err
		return nil, s.failure()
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
	if err == io.EOF && int64(n) < left { //nolint:errorlint // only a bare EOF is a clean end
		err = s.changed(fmt.Sprintf("ends after %d of its %d bytes", s.offset, s.planned.FileSize))
	}
	if err != io.EOF { //nolint:errorlint // as above
		s.err = err
	}
	return n, err
}

func (s *source) seek(offset int64) error {
	_, s.err = s.file.Seek(offset, io.SeekStart)
	s.offset = offset
	return s.err
}

// checkUnchanged compares the file with the plan.
func (s *source) checkUnchanged() error {
	info, err := s.fsys.Stat(s.ctx, string(s.planned.Path))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return s.changed("is gone, or is on a disk that this host does not share")
	case err != nil:
		return err
	case info.Size != s.planned.FileSize:
		return s.changed(fmt.Sprintf("had %d bytes and now has %d", s.planned.FileSize, info.Size))
	case info.Modified.UnixNano() != s.planned.FileModifiedNs:
		return s.changed("has been written to")
	}
	return nil
}

func (s *source) changed(how string) error {
	return fmt.Errorf("%w: %s %s", ErrChanged, s.name(), how)
}

// failure explains s.err. A change to the file explains any other error.
func (s *source) failure() error {
	if errors.Is(s.err, ErrChanged) || s.ctx.Err() != nil {
		return s.err
	}
	if errors.Is(s.err, storage.ErrCorrupt) {
		return fmt.Errorf("%w: %s at offset %d: %w", ErrBadData, s.name(), s.offset, s.err)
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
