// Package input finds a job's files, cuts them into splits, and reads their
// records.
//
// Reading goes through four layers:
//
//	source    the stored bytes of a file, checked against the plan
//	content   those bytes decompressed, by package unpack; an archive has one for each member
//	scanner   the content as UTF-8 text, cut into lines
//	Format    the lines as a header and records
//
// A record belongs to the range in which its first byte lies, so ranges that
// cover a file give each record once. A file that has to be decoded is never cut.
// Its one range covers the stored bytes, but its records' offsets count decoded
// bytes.
package input

import (
	"context"
	"errors"
	"fmt"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/unpack"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A File is a file as a program sees it: a stored file, or a member of an archive.
type File struct {
	// Name is the path. A member's is ARCHIVE/MEMBER.
	Name string
	// Range is the part of the stored file that the task reads.
	Range *pb.FileRange
	// Header is what each start of a mapper gets before the records, or nil.
	Header []byte
}

// A Reader gives the records of a split, file by file:
//
//	for r.NextFile() {
//		for r.Next() { use(r.File(), r.Record()) }
//	}
//
// They can be trusted only once NextFile has returned false and Err is nil.
type Reader struct {
	// LeaveOut holds the names of files and archives that are not to be read.
	LeaveOut map[string]bool
	// Warn, if set, is told where the input may not have been read as meant. One
	// text of each topic is enough for a job.
	Warn func(topic, text string)

	input    *Input
	ctx      context.Context
	ranges   []*pb.FileRange // those still to open
	finished int64           // stored bytes in the ranges that are closed

	openRange
	openFile
	file   *File
	record Record
	err    error
}

// openRange is the stored file that a Reader is in. It is zero between ranges.
type openRange struct {
	source  *source
	archive *unpack.Content // nil unless the file is one
	names   memberNames
}

// openFile is the File whose records a Reader gives. It is zero once they have ended.
type openFile struct {
	format     Format
	content    *unpack.Content // nil in the middle of a file
	lines      *scanner        // nil if the file is one record
	storedAsIs bool            // offsets in lines are offsets in the stored file
}

// NewReader returns a Reader of some ranges. The caller closes it.
func (in *Input) NewReader(ctx context.Context, ranges ...*pb.FileRange) *Reader {
	return &Reader{input: in, ctx: ctx, ranges: ranges}
}

// NextFile moves to the next file. It reads what is left of this one first, since
// damage may show only in a file's last bytes.
func (r *Reader) NextFile() bool {
	for r.Next() {
		continue
	}
	for r.err == nil && r.format == nil {
		switch {
		case r.archive != nil:
			r.err = r.explain(r.nextMember())
		case len(r.ranges) > 0:
			r.err = r.explain(r.nextRange())
		default:
			return false
		}
	}
	return r.err == nil
}

// Next moves to the current file's next record.
func (r *Reader) Next() bool {
	if r.format == nil || r.err != nil {
		return false
	}
	err := r.format.readRecord(r.lines, &r.record)
	if err != nil {
		r.err = r.explain(r.endFile(err))
	}
	return err == nil
}

// skipTowards passes over some of the records that end by an offset, or none.
func (r *Reader) skipTowards(offset int64) {
	if format, ok := r.format.(skipper); ok {
		format.skipRecords(r.lines, offset)
	}
}

// File returns the current file. It does not change afterwards.
func (r *Reader) File() *File { return r.file }

// Record returns the current record, without its terminator. It is valid until
// the Reader moves. The data's spare capacity holds later records, so never
// append to it.
func (r *Reader) Record() *Record { return &r.record }

// Err returns the error that ended the reading, if any.
func (r *Reader) Err() error { return r.err }

// Consumed returns how many of the ranges' stored bytes have been used.
func (r *Reader) Consumed() int64 {
	if r.source == nil {
		return r.finished
	}
	planned, position := r.source.planned, r.source.offset.Load()
	if r.storedAsIs {
		position = r.lines.position()
	}
	return r.finished + min(max(0, position-planned.Offset), planned.Length)
}

// Close releases the open file. After the first call it does nothing.
func (r *Reader) Close() {
	r.ranges = nil
	r.closeRange()
}

func (r *Reader) closeFile() {
	if r.lines != nil {
		r.lines.release()
	}
	if r.content != nil {
		r.content.Close()
	}
	r.openFile = openFile{}
}

func (r *Reader) closeRange() {
	r.closeFile()
	if r.archive != nil {
		r.archive.Close()
	}
	if r.source != nil {
		r.finished += r.source.planned.Length
		r.source.file.Close()
	}
	r.openRange = openRange{}
}

// endFile takes the error that ended the current file's records.
func (r *Reader) endFile(err error) error {
	if !unpack.IsEnd(err) {
		return err
	}
	r.warnOfLineEnds()
	r.closeFile()
	if r.archive != nil || r.source == nil {
		return nil
	}
	return r.endRange()
}

func (r *Reader) endRange() error {
	defer r.closeRange()
	return r.source.checkUnchanged()
}

// nextRange opens the next range as a file or as an archive.
func (r *Reader) nextRange() (err error) {
	planned := r.ranges[0]
	r.ranges = r.ranges[1:]
	r.file = &File{Name: string(planned.Path), Range: planned}
	switch {
	case r.LeaveOut[r.file.Name]:
		return nil
	case planned.Unreadable != "":
		return &BadFileError{r.file.Name, errors.New(planned.Unreadable)}
	case planned.Offset < 0 || planned.Length < 0 || planned.Length > planned.FileSize-planned.Offset:
		return fmt.Errorf("range %d+%d lies outside the %d bytes of %s",
			planned.Offset, planned.Length, planned.FileSize, printable.Line(planned.Path))
	case r.input.cutting() == never:
		r.format = r.input.newFormat(r.warn)
		r.finished += planned.Length
		return nil
	}
	if r.source, err = openSource(r.ctx, r.input.fsys, planned); err != nil {
		return err
	}
	if planned.Offset > 0 && !planned.IsZip {
		return r.startInMiddle(planned)
	}
	if r.content, err = unpack.Open(r.source.from(0), r.file.Name); err != nil {
		return err
	}
	if r.content.NextMember != nil {
		r.archive, r.content, r.names = r.content, nil, memberNames{}
		return nil
	}
	switch err := r.startText(); {
	case err != nil:
		return err
	case r.storedAsIs:
		r.lines.stopAt(planned.Length)
	case planned.Length < planned.FileSize:
		return &formatError{errors.New("it is compressed or encoded, and can only be read whole")}
	}
	return nil
}

// warn takes the rest of a sentence about the current file.
func (r *Reader) warn(topic, text string) {
	if r.Warn != nil {
		r.Warn(topic, printable.Line(r.file.Name)+" "+text)
	}
}
