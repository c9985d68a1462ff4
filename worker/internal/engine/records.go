package engine

import (
	"cmp"
	"context"

	"github.com/mrmini/mrmini/internal/mapred/input"
	"github.com/mrmini/mrmini/internal/mapred/input/record"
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

	source recordSource
	file   *input.File
	record *record.Record
	peeked bool // the source already stands on the record that Next gives

	// The gauge shows how far the program is in the task's own input.
	split      *input.Reader // nil for any other source
	splitBytes int64
	splitFiles int
	reads      int64
}

// A recordSource gives records file by file. After an error it gives no more.
type recordSource interface {
	// NextFile may be called only once Next has returned false.
	NextFile() bool
	Next() bool
	File() *input.File
	// Record returns where the source keeps its current record, the same each time.
	Record() *record.Record
}

func newRecords(source recordSource, cursor *Cursor) *Records {
	return &Records{Cursor: cursor, source: source, record: source.Record()}
}

// openSplit returns a map task's own input. The caller closes its split.
func (r *runner) openSplit(ctx context.Context, pass *pb.Pass, cursor *Cursor) *Records {
	split := r.input.NewReader(ctx, r.launch.GetSplit().GetRanges()...)
	split.LeaveOut = map[string]bool{}
	for _, name := range pass.OmitFiles {
		split.LeaveOut[string(name)] = true
	}
	in := newRecords(split, cursor)
	in.split, in.splitBytes, in.splitFiles = split, r.launch.GetSplit().Bytes(), split.RangesLeft()
	return in
}

// Within calls use with the records within the current file, which is a whole one with a format.
// They are no items of a search.
func (r *Records) Within(t *Task, use func(*Records) error) error {
	reader := r.file.Unpack(t.ctx)
	defer reader.Close()
	reader.Warn = t.WarnOnce
	err := use(newRecords(reader, newCursor(new(gauge), &pb.Pass{})))
	return cmp.Or(reader.Err(), err)
}

// NextFile moves to the next file, past any unread records of this one.
func (r *Records) NextFile() bool {
	r.peeked = false
	for r.file != nil && r.advance() {
		continue
	}
	for r.source.NextFile() {
		if r.file = r.source.File(); r.split != nil {
			r.Cursor.gauge.filesDone = max(r.Cursor.gauge.filesDone, int64(r.splitFiles-r.split.RangesLeft()-1))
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
	r.Cursor.nextItem()
	return true
}

// File returns the current file.
func (r *Records) File() *input.File { return r.file }

// Record returns the record without its line end. It is valid until Next. Its
// spare capacity holds later records, so never append to it.
func (r *Records) Record() []byte { return r.record.Data }

// Offset returns where the record begins in its file, once decoded.
func (r *Records) Offset() int64 { return r.record.Offset }

// Unended reports whether a command must get the record with no line end after it.
func (r *Records) Unended() bool { return r.record.Unended }
