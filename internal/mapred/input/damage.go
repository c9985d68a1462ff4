package input

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/input/record"
	"github.com/mrmini/mrmini/internal/mapred/unpack"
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

// IsBadFile reports whether err is a *BadFileError.
func IsBadFile(err error) bool {
	_, bad := errors.AsType[*BadFileError](err)
	return bad
}

// IgnoreBadFile returns nil for a *BadFileError.
func IgnoreBadFile(err error) error {
	if IsBadFile(err) {
		return nil
	}
	return err
}

// explain blames a file for an error in its data, unless it is being rewritten.
func (r *Reader) explain(err error) error {
	damage, isDamage := errors.AsType[*unpack.Error](err)
	if _, badFormat := errors.AsType[*record.Error](err); !badFormat && !isDamage {
		return err
	}
	if err := r.source.checkUnchanged(); err != nil {
		return err
	}
	if path := string(r.source.planned.Path); isDamage && damage.InArchive && path != r.file.Name {
		return &BadFileError{path, fmt.Errorf("in %s, %w", printable.Line(r.file.Name), err)}
	}
	return &BadFileError{r.file.Name, err}
}

// FindBadFiles reads all of some ranges, and returns the files among them that
// are damaged or cannot be read. It stops once it has more than most. A file
// that is one record is left for its program to open.
func (in *Input) FindBadFiles(ctx context.Context, ranges []*pb.FileRange, most int) ([]*BadFileError, error) {
	r := in.NewReader(ctx, ranges...)
	defer r.Close()
	var found []*BadFileError
	for len(found) <= most {
		err := r.readToEnd()
		bad, isBad := errors.AsType[*BadFileError](err)
		if !isBad {
			return found, err
		}
		switch planned := r.file.Range; {
		case r.passOverMember():
		case planned.IsPart():
			return found, fmt.Errorf("%w; it cannot be left out, since other tasks read the rest of it", err)
		default: // It is left out whole, so its members do not count.
			isMember := func(earlier *BadFileError) bool { return strings.HasPrefix(earlier.Name, bad.Name+"/") }
			found = slices.DeleteFunc(found, isMember)
			r.closeRange()
		}
		found, r.err = append(found, bad), nil
	}
	return found, nil
}

// passOverMember lets the Reader go on after an error, if just one member is bad.
func (r *Reader) passOverMember() bool {
	bad, isBad := errors.AsType[*BadFileError](r.err)
	if !isBad || bad.Name == string(r.file.Range.Path) {
		return false
	}
	r.closeFile()
	r.err = nil
	return true
}

func (r *Reader) readToEnd() error {
	for r.NextFile() {
		continue
	}
	return r.err
}
