// Package input finds a job's files, cuts them into splits, and reads their
// records.
//
// Reading goes through four layers:
//
//	source    the stored bytes of a file, checked against the plan
//	content   those bytes decompressed; an archive has a content for each member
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
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/storage"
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

	ctx      context.Context
	fsys     storage.FS
	settings config.Settings
	ranges   []*pb.FileRange // those still to open
	finished int64           // stored bytes in the ranges that are closed

	// These belong to the current range.
	source  *source
	content *content
	archive archive // nil unless the range is one
	names   memberNames
	ahead   *readAhead // over content or member, whichever is compressed, or nil

	// These belong to the current file.
	file   *File
	member *content // nil unless the file is in an archive
	text   *text    // nil once the file has ended
	record Record

	err error
}

// NewReader returns a Reader of some ranges. The caller closes it.
func NewReader(ctx context.Context, fsys storage.FS, ranges []*pb.FileRange, settings config.Settings) *Reader {
	return &Reader{ctx: ctx, fsys: fsys, ranges: ranges, settings: settings}
}

// NextFile moves to the next file. It reads what is left of this one first, since
// damage may show only in a file's last bytes.
func (r *Reader) NextFile() bool {
	for r.Next() {
		continue
	}
	for r.err == nil && r.text == nil {
		switch {
		case r.archive != nil:
			r.err = r.explain(r.openMember())
		case len(r.ranges) > 0:
			r.err = r.explain(r.openRange())
		default:
			r.closeRange()
			return false
		}
	}
	return r.err == nil
}

// Next moves to the current file's next record.
func (r *Reader) Next() bool {
	if r.text == nil || r.err != nil {
		return false
	}
	err := r.text.format.readRecord(r.text.lines, &r.record)
	if err != nil {
		r.err = r.explain(r.endFile(err))
	}
	return err == nil
}

// skipTowards passes over some of the records that end by an offset, or none.
func (r *Reader) skipTowards(offset int64) {
	if format, ok := r.text.format.(skipper); ok {
		format.skipRecords(r.text.lines, offset)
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
	planned, position := r.source.planned, r.storedPosition()
	return r.finished + min(max(0, position-planned.Offset), planned.Length)
}

func (r *Reader) storedPosition() int64 {
	switch {
	case r.archive == nil && r.text != nil && r.text.isStoredAsIs():
		return r.text.lines.position()
	case r.ahead != nil:
		return r.ahead.storedPosition()
	}
	return r.decodedUpTo()
}

// decodedUpTo returns how many stored bytes the decoders have used.
func (r *Reader) decodedUpTo() int64 {
	if r.content == nil {
		return r.source.offset
	}
	return r.source.offset - r.content.unused()
}

// decodeAhead puts a readAhead over a content.
func (r *Reader) decodeAhead(c *content) {
	r.ahead = &readAhead{src: c.Reader, position: r.decodedUpTo}
	c.Reader, c.ahead = r.ahead, r.ahead
}

// Close releases the open file. After the first call it does nothing.
func (r *Reader) Close() {
	r.ranges = nil
	r.closeRange()
}

func (r *Reader) closeFile() {
	if r.text != nil {
		r.text.close()
	}
	if r.member != nil {
		r.member.close()
		r.ahead = r.content.ahead
	}
	r.text, r.member = nil, nil
}

func (r *Reader) closeRange() {
	r.closeFile()
	if r.content != nil {
		r.content.close()
	}
	if r.source != nil {
		r.finished += r.source.planned.Length
		r.source.file.Close()
	}
	r.source, r.content, r.archive, r.names, r.ahead = nil, nil, nil, nil, nil
}

// endFile takes the error that ended the current file's records.
func (r *Reader) endFile(err error) error {
	if !isEnd(err) {
		return err
	}
	r.text.warnOfLineEnds()
	r.closeFile()
	if r.archive != nil {
		return nil
	}
	return r.endRange()
}

func (r *Reader) endRange() error {
	defer r.closeRange()
	if r.source == nil {
		return nil
	}
	return r.source.checkUnchanged()
}

// openRange opens the next range as a file or as an archive.
func (r *Reader) openRange() (err error) {
	planned := r.ranges[0]
	r.ranges = r.ranges[1:]
	r.file = &File{Name: string(planned.Path), Range: planned}
	format := newFormat(r.settings, r.warn)
	switch {
	case r.LeaveOut[r.file.Name]:
		return nil
	case planned.Unreadable != "":
		return &formatError{errors.New(planned.Unreadable)}
	case planned.Offset < 0 || planned.Length < 0 || planned.Length > planned.FileSize-planned.Offset:
		return fmt.Errorf("range %d+%d lies outside the %d bytes of %s",
			planned.Offset, planned.Length, planned.FileSize, printable.Line(planned.Path))
	case format.cutting() == never:
		r.text = &text{format: format}
		r.finished += planned.Length
		return nil
	}
	if r.source, err = openSource(r.ctx, r.fsys, planned); err != nil {
		return err
	}
	if planned.Offset > 0 && !planned.IsZip {
		r.text = newText(format, r.settings, r.warn)
		r.file.Header, err = r.text.startInMiddle(r.source)
		return err
	}
	if r.content, err = openContent(r.source, r.file.Name); err != nil {
		return err
	}
	if r.content.codec != nil {
		r.decodeAhead(r.content)
	}
	if r.content.archive != nil {
		return r.openArchive()
	}
	r.text = newText(format, r.settings, r.warn)
	r.file.Header, err = r.text.start(r.content, r.file.Name)
	switch {
	case err != nil:
		return err
	case r.text.isStoredAsIs():
		r.text.lines.stopAt(planned.Length)
	case planned.Length < planned.FileSize:
		return errOnlyWhole
	}
	return nil
}

var errOnlyWhole = &formatError{errors.New("it is compressed or encoded, and can only be read whole")}

// warn takes the rest of a sentence about the current file.
func (r *Reader) warn(topic, text string) {
	if r.Warn != nil {
		r.Warn(topic, printable.Line(r.file.Name)+" "+text)
	}
}
