package engine

import (
	"context"
	"io"

	"github.com/mrmini/mrmini/internal/mapred/input"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// Records is the input of a call of Map, file by file:
//
//	for in.NextFile() {
//		for in.Next() { use(in.Record()) }
//	}
//
// One goroutine at a time may use it.
type Records struct {
	Cursor *Cursor

	ctx    context.Context
	runner *runner
	source recordSource
	file   *input.File
	record *input.Record
	peeked bool // the source already stands on the record that Next gives

	// The gauge shows how far the program is in the task's own input.
	split      *input.Reader // nil for any other source
	splitBytes int64
	reads      int64

	// With joinRows, the lines of a .csv file's row are one item.
	joinRows bool
	rows     *input.Dialect // nil unless the current file is such a one
	inQuotes bool           // the row goes on in the next line
}

// A recordSource gives records file by file. After an error it gives no more.
type recordSource interface {
	// NextFile may be called only once Next has returned false.
	NextFile() bool
	Next() bool
	File() *input.File
	// Record returns where the source keeps its current record, the same each time.
	Record() *input.Record
}

func (r *runner) newRecords(ctx context.Context, source recordSource, pass *pb.Pass, cursor *Cursor) *Records {
	return &Records{Cursor: cursor, ctx: ctx, runner: r, source: source, record: source.Record(), joinRows: pass.JoinRows}
}

// openSplit returns a map task's own input. The caller closes its split.
func (r *runner) openSplit(ctx context.Context, pass *pb.Pass, cursor *Cursor) *Records {
	split := r.input.NewReader(ctx, r.launch.GetSplit().GetRanges()...)
	split.LeaveOut = map[string]bool{}
	for _, name := range pass.OmitFiles {
		split.LeaveOut[string(name)] = true
	}
	in := r.newRecords(ctx, split, pass, cursor)
	in.split, in.splitBytes = split, r.launch.GetSplit().Bytes()
	return in
}

// NextFile moves to the next file, past any unread records of this one.
func (r *Records) NextFile() bool {
	r.peeked = false
	for r.file != nil && r.advance() {
		continue
	}
	for r.source.NextFile() {
		r.file, r.rows, r.inQuotes = r.source.File(), nil, false
		if r.joinRows && input.NamedRows(r.file.Name, r.runner.Settings) == "csv" {
			r.rows = new(input.DialectOf(r.runner.Settings))
		}
		if !r.Cursor.omitsNext() {
			return true
		}
		// Without its omitted records the file may be empty, and so no input.
		r.peeked = r.advancePastOmitted()
		if r.peeked {
			return true
		}
	}
	r.file = nil
	return false
}

// Next moves to the current file's next record.
func (r *Records) Next() bool {
	if !r.peeked && !r.advancePastOmitted() {
		return false
	}
	r.peeked = false
	r.Cursor.give()
	return true
}

func (r *Records) advancePastOmitted() bool {
	for r.advance() {
		if !r.Cursor.omitted {
			return true
		}
	}
	return false
}

func (r *Records) advance() bool {
	if r.reads++; worthMeasuring(r.reads) && r.split != nil {
		r.Cursor.gauge.setFraction(r.split.Consumed(), r.splitBytes)
	}
	if !r.source.Next() {
		return false
	}
	r.Cursor.gauge.reads++
	if !r.inQuotes {
		r.Cursor.nextItem()
	}
	if r.rows != nil {
		r.inQuotes = r.rows.EndsInQuotes(r.record.Data, r.inQuotes)
	}
	return true
}

// File returns the current file.
func (r *Records) File() *input.File { return r.file }

// Record returns the record without its line end. It is valid until Next. Its
// spare capacity holds later records, so never append to it.
func (r *Records) Record() []byte { return r.record.Data }

// Offset returns where the record begins in its file, once decoded.
func (r *Records) Offset() int64 { return r.record.Offset }

// OpenWhole stands in for Record where input.IsWholeFile says that records are
// whole files. The program returns its errors, and the reader's, as they are.
func (r *Records) OpenWhole() (io.ReadCloser, error) {
	return input.OpenWhole(r.ctx, r.runner.fs, r.file.Range)
}
