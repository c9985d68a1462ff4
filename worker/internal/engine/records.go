package attempt

import pb "github.com/mrmini/mrmini/proto/mapredpb"

// Records is the input of a call of Map, file by file:
//
//	for in.NextFile() {
//		for in.Next() { use(in.Record()) }
//	}
//
// One goroutine at a time may use it. A program that has failed should stop
// reading soon, since how far it got narrows the search for a bad record.
type Records struct {
	*cursor
	source recordSource
	file   *pb.FileRange
	peeked bool // the source already stands on the record that Next gives
}

// A recordSource gives records file by file. After an error it gives no more.
type recordSource interface {
	// NextFile returns nil after the last file. Next must have returned false.
	NextFile() *pb.FileRange
	Next() bool
	Record() []byte
	Offset() int64
}

// NextFile moves to the next file, past any unread records of this one.
func (r *Records) NextFile() bool {
	if r.peeked {
		r.peeked = false
		r.taken--
	}
	for r.file != nil && r.source.Next() {
		r.pass()
	}
	for {
		if r.file = r.source.NextFile(); r.file == nil || !r.omitsNext() {
			return r.file != nil
		}
		// Without its omitted records the file may be empty, and so no input.
		if r.peeked = r.Next(); r.peeked {
			return true
		}
	}
}

// File returns the current file's path, and the range of it that the task reads.
func (r *Records) File() *pb.FileRange { return r.file }

// Next moves to the current file's next record.
func (r *Records) Next() bool {
	if r.peeked {
		r.peeked = false
		return true
	}
	for r.source.Next() {
		if r.take() {
			return true
		}
	}
	return false
}

// Record returns the record without its line end. It is valid until Next. Its
// spare capacity holds later records, so never append to it.
func (r *Records) Record() []byte { return r.source.Record() }

// Offset returns where the record begins in its file, once decompressed.
func (r *Records) Offset() int64 { return r.source.Offset() }
