package input

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A BadFileError means that a file cannot be read, however often it is tried.
type BadFileError struct {
	// Name is that of a stored file or, if the damage lies within one member of an
	// archive, of that member.
	Name  string
	Cause error
}

func (e *BadFileError) Error() string {
	return fmt.Sprintf("bad input: %s: %v", printable.Line(e.Name), e.Cause)
}

func (e *BadFileError) Unwrap() error { return e.Cause }

func isBadFile(err error) bool {
	_, bad := errors.AsType[*BadFileError](err)
	return bad
}

func ignoreBadFile(err error) error {
	if isBadFile(err) {
		return nil
	}
	return err
}

// explain names the cause and place of an error in the current file. What looks
// like bad data may be a failure of storage, or a file that is being rewritten.
func (r *Reader) explain(err error) error {
	if err != nil && r.ahead != nil {
		r.ahead.pause()
	}
	_, badFormat := errors.AsType[*formatError](err)
	switch {
	case err == nil, r.source == nil && !badFormat:
		return err
	case r.source == nil:
		return &BadFileError{r.file.Name, err}
	case r.source.err != nil:
		return r.source.failure()
	}
	if err := r.source.checkUnchanged(); err != nil {
		return err
	}
	if r.archive != nil && r.archive.failure() != nil {
		damage := describeDamage(r.outermost(), r.storedPosition(), r.archive.failure())
		cause := fmt.Errorf("in %s, %w", printable.Line(r.file.Name), damage)
		return &BadFileError{string(r.source.planned.Path), cause}
	}
	tooLong, isTooLong := errors.AsType[*tooLongError](err)
	switch {
	case isTooLong:
		err = fmt.Errorf("the record at offset %d is longer than %d bytes; raise %s, or check the record delimiter",
			tooLong.offset, config.RecordLimit.Get(r.settings), config.RecordLimit.Name)
	case badFormat:
	case r.member != nil && r.member.codec != nil:
		err = describeDamage(r.member.codec, r.storedPosition(), err)
	case r.outermost() != nil:
		err = describeDamage(r.outermost(), r.storedPosition(), err)
	}
	return &BadFileError{r.file.Name, err}
}

// outermost returns what the stored file is, or nil for plain text.
func (r *Reader) outermost() *container {
	switch {
	case r.content == nil:
		return nil
	case r.content.codec != nil:
		return r.content.codec
	}
	return r.content.archive
}

// FindBadFiles reads all of some ranges, and returns the files among them that
// are damaged or cannot be read. It stops once it has more than most.
func FindBadFiles(ctx context.Context, fsys storage.FS, ranges []*pb.FileRange, settings config.Settings, most int,
) ([]*BadFileError, error) {
	var found []*BadFileError
	for _, planned := range ranges {
		inRange, err := findBadFilesIn(ctx, fsys, planned, settings, most-len(found))
		if found = append(found, inRange...); err != nil || len(found) > most {
			return found, err
		}
	}
	return found, nil
}

func findBadFilesIn(ctx context.Context, fsys storage.FS, planned *pb.FileRange, settings config.Settings, most int,
) ([]*BadFileError, error) {
	r := NewReader(ctx, fsys, []*pb.FileRange{planned}, settings)
	defer r.Close()
	var members []*BadFileError
	for len(members) <= most {
		err := r.readToEnd()
		bad, isBad := errors.AsType[*BadFileError](err)
		switch {
		case !isBad:
			return members, err
		case bad.Name != string(planned.Path):
			members = append(members, bad)
			r.closeFile()
			r.err = nil
		case planned.Length < planned.FileSize:
			return nil, fmt.Errorf("%w; it cannot be left out, since other tasks read the rest of it", err)
		default:
			return []*BadFileError{bad}, nil
		}
	}
	return members, nil
}

func (r *Reader) readToEnd() error {
	for r.NextFile() {
		if !IsWholeFile(r.settings) {
			continue
		}
		whole, err := OpenWhole(r.ctx, r.fsys, r.file.Range)
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, whole)
		if err := errors.Join(err, whole.Close()); err != nil {
			return err
		}
	}
	return r.err
}
