// Package input reads the records of a job's files. Package list finds those files, and
// package plan cuts them into splits.
//
// Reading goes through three layers:
//
//	source    the stored bytes of a file, checked against the plan
//	content   those bytes decompressed, by package unpack; an archive has one for each member
//	records   the content in its format, by package record or parquet
//
// A record belongs to the range in which its first byte lies, so ranges that
// cover a file give each record once. Records' offsets count decoded bytes. So do
// the ranges of a compressed file that is cut, while one range for a whole file
// covers its stored bytes.
package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/input/record"
	"github.com/mrmini/mrmini/internal/mapred/unpack"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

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
	// KeepsCheckpoints must be set for TakeCheckpoint.
	KeepsCheckpoints bool
	// GivesUpAt, unless it is 0, is the offset in the stored bytes from which reads fail.
	GivesUpAt int64

	input    *Input
	ctx      context.Context
	ranges   []*pb.FileRange // those still to open
	finished int64           // stored bytes in the ranges that are closed

	// These are of the open range, and nil between ranges.
	source  *source
	archive *unpack.Content // nil unless the file is one
	names   memberNames

	// These are of the open File, and nil once its records have ended.
	content *unpack.Content
	records record.Records

	file      *File
	record    record.Record
	endOffset int64
	err       error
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
	for r.err == nil && r.records == nil {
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
	return r.records != nil && r.err == nil && r.moved(r.records.Next(&r.record))
}

// Find moves on to the first record of the current file that starts at an offset or
// later, but may leave out its data.
func (r *Reader) Find(offset int64) bool {
	return r.records != nil && r.err == nil && r.moved(r.records.Find(offset, &r.record))
}

func (r *Reader) moved(err error) bool {
	if err != nil {
		r.endFile(err)
	}
	return err == nil
}

// File returns the current file. It does not change afterwards.
func (r *Reader) File() *File { return r.file }

// Record returns the current record, without its terminator. It is valid until
// the Reader moves. The data's spare capacity holds later records, so never
// append to it.
func (r *Reader) Record() *record.Record { return &r.record }

// TakeCheckpoint returns one from which the current record can be reached, or nil if there is
// none since the last call. Those that are not taken pile up.
func (r *Reader) TakeCheckpoint() *pb.Checkpoint { return r.content.TakeCheckpoint(r.record.Offset) }

// CanCut reports whether several ranges could share the current file.
func (r *Reader) CanCut() bool { return r.records.Layout().Cutting != record.Never }

// EndOffset returns where the records of the last file that was read through came to an end.
func (r *Reader) EndOffset() int64 { return r.endOffset }

// Err returns the error that ended the reading, if any.
func (r *Reader) Err() error { return r.err }

// Consumed returns how many of the ranges' bytes have been used.
func (r *Reader) Consumed() int64 {
	if r.source == nil {
		return r.finished
	}
	planned, position := r.source.planned, r.source.offset.Load()
	if r.records != nil && r.CanCut() {
		position = r.records.Position()
	}
	return r.finished + min(max(0, position-planned.Offset), planned.Length)
}

// RangesLeft returns how many ranges have yet to be opened.
func (r *Reader) RangesLeft() int { return len(r.ranges) }

// Close releases the open file. After the first call it does nothing.
func (r *Reader) Close() {
	r.ranges = nil
	r.closeRange()
}

func (r *Reader) closeFile() {
	if r.records != nil {
		r.records.Close()
	}
	if r.content != nil {
		r.content.Close()
	}
	r.records, r.content = nil, nil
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
	r.source, r.archive, r.names = nil, nil, nil
}

// endFile takes the error that ended the current file's records.
func (r *Reader) endFile(err error) {
	if !unpack.IsEnd(err) {
		r.err = r.explain(err)
		return
	}
	r.endOffset = r.records.Position()
	r.closeFile()
	if r.archive == nil && r.source != nil {
		r.err = r.endRange()
	}
}

func (r *Reader) endRange() error {
	defer r.closeRange()
	return r.source.checkUnchanged()
}

// nextRange opens the next range as a file or as an archive.
func (r *Reader) nextRange() (err error) {
	planned := r.ranges[0]
	r.ranges = r.ranges[1:]
	r.file = r.input.newFile(string(planned.Path), planned)
	switch {
	case r.LeaveOut[r.file.Name]:
		return nil
	case planned.Unreadable != "":
		return &BadFileError{r.file.Name, errors.New(planned.Unreadable)}
	case planned.Offset < 0 || planned.Length < 0 || planned.Length > planned.Total()-planned.Offset:
		return fmt.Errorf("range %d+%d lies outside the %d bytes of %s",
			planned.Offset, planned.Length, planned.Total(), printable.Line(planned.Path))
	case r.file.Open != nil:
		r.finished += planned.Length
		r.records, err = record.Formats[record.WholeFile](record.Content{Name: r.file.Name}, nil)
		return err
	}
	if r.source, err = openSource(r.ctx, r.input.fsys, planned); err != nil {
		return err
	}
	r.source.givesUpAt = r.GivesUpAt
	open := unpack.Open
	if r.KeepsCheckpoints {
		open = unpack.OpenWithCheckpoints
	}
	if r.content, err = open(r.source.stored(), r.file.Name); err != nil {
		return err
	}
	if r.content.NextMember != nil {
		r.archive, r.content, r.names = r.content, nil, memberNames{}
		return nil
	}
	if err = r.openRecords(r.input.plannedFormat(planned)); err == nil && planned.IsPart() && !r.CanCut() {
		return record.Errorf("it is compressed or encoded, and can only be read whole")
	}
	return err
}

// recordContent returns r.content as a format takes it.
func (r *Reader) recordContent() record.Content {
	planned := r.file.Range
	content := record.Content{Reader: r.content, Name: r.file.Name, Head: r.content.Head, To: math.MaxInt64, Warn: r.warn}
	switch {
	case r.archive != nil:
		return content
	case !r.content.Compressed:
		content = withStored(content, r.source.stored())
	case r.content.CanResume() && (planned.Packed != nil || r.KeepsCheckpoints):
		content.ReaderFrom = func(offset int64) (io.Reader, error) {
			return r.content, r.content.Resume(r.source.stored(), planned.Packed.Checkpoint, offset)
		}
	}
	if planned.IsPart() {
		content.From, content.To, content.LinesBefore = planned.Offset, planned.Offset+planned.Length, planned.LinesBefore
	}
	if planned.Packed != nil && content.To == planned.Total() {
		content.To = math.MaxInt64 // The decoder comes to the checksum only if it is asked for more.
	}
	return content
}

func withStored(content record.Content, stored *io.SectionReader) record.Content {
	content.Stored, content.ReaderFrom = stored, func(offset int64) (io.Reader, error) {
		return io.NewSectionReader(stored, offset, stored.Size()-offset), nil
	}
	return content
}

func (r *Reader) openRecords(format string) (err error) {
	content, options := r.recordContent(), r.input.records
	// A stored plan that names no formats was made when any CR ended a line.
	options.EndsAtCR = options.EndsAtCR || r.file.Range.Format == ""
	if named := unpack.Named(r.file.Name); named != nil && !r.content.Compressed && r.content.Packing == nil {
		r.warn("misnamed", fmt.Sprintf("has the name of %s data, but holds text and is read as that; "+
			"check that it is the file you meant, and rename it", named.Name))
	}
	if r.records, err = r.input.open(format, r.content.Packing, content, &options); err != nil {
		return err
	}
	layout := r.records.Layout()
	r.file.Header, r.file.Dialect = layout.Header, layout.Dialect
	r.file.StartsAtCut = content.From > 0 && layout.Dialect == nil && layout.Cutting != record.BetweenBlocks
	return r.checkHeader()
}

// plannedFormat serves stored plans too, in which every file has the job's format.
func (in *Input) plannedFormat(planned *pb.FileRange) string {
	return cmp.Or(planned.Format, in.format, record.Lines)
}

// warn takes the rest of a sentence about the current file. Saved records are known to be odd.
func (r *Reader) warn(topic, text string) {
	if r.Warn != nil && !isSaved(r.file.Name) {
		r.Warn(topic, printable.Line(r.file.Name)+" "+text)
	}
}
