package runfile

import (
	"bytes"
	"runtime/debug"
)

// A largeRecord fills a frame of more than frameSize bytes. It stays on disk
// until its turn comes, so that a merge holds one such record at a time, not
// one for each segment.
type largeRecord struct {
	segment          *Segment
	frame            int64 // its place in the segment
	size             int
	keyStart, keyEnd int
	seed, sum        uint32 // the checksum before and after it
}

func (l *largeRecord) readAt(data []byte, offset int) error {
	return readAt(l.segment.Source, data, l.segment.Offset+l.frame+frameHeaderSize+int64(offset))
}

// check passes the record through buffer, which is left holding all of it if
// it is large enough.
func (l *largeRecord) check(buffer []byte) error {
	sum := l.seed
	for offset := 0; offset < l.size; offset += len(buffer) {
		chunk := buffer[:min(len(buffer), l.size-offset)]
		if err := l.readAt(chunk, offset); err != nil {
			return err
		}
		sum = checksum(sum, chunk)
	}
	if sum != l.sum {
		return l.segment.damaged(l.frame)
	}
	return nil
}

// hugeRecord is the size from which a record's buffer matters to a worker's
// peak memory.
const hugeRecord = 8 << 20

// largeBuffers is the memory with which a merge handles large records.
type largeBuffers struct {
	record []byte
	chunks [2][]byte
}

// load reads a whole record. It is valid until the next load.
func (b *largeBuffers) load(l *largeRecord) (key, value []byte, err error) {
	if len(b.record) < l.size {
		b.record = nil
		if l.size >= hugeRecord {
			debug.FreeOSMemory() // the buffer that last held such a record
		}
		b.record = make([]byte, l.size)
	}
	if err := l.check(b.record); err != nil {
		return nil, nil, err
	}
	return b.record[l.keyStart:l.keyEnd:l.keyEnd], b.record[l.keyEnd:l.size:l.size], nil
}

// compareKeys orders the keys of two readers, chunk by chunk.
func (b *largeBuffers) compareKeys(x, y *reader) (int, error) {
	const chunkSize = 16 << 10
	if b.chunks[0] == nil {
		b.chunks = [2][]byte{make([]byte, chunkSize), make([]byte, chunkSize)}
	}
	for offset := 0; ; offset += chunkSize {
		xChunk, err := x.keyChunk(b.chunks[0], offset)
		if err != nil {
			return 0, err
		}
		yChunk, err := y.keyChunk(b.chunks[1], offset)
		if err != nil {
			return 0, err
		}
		if order := bytes.Compare(xChunk, yChunk); order != 0 || len(xChunk) < chunkSize {
			return order, nil
		}
	}
}

// keyChunk returns as much of the key from offset on as buffer can hold.
func (r *reader) keyChunk(buffer []byte, offset int) ([]byte, error) {
	length := len(r.key)
	if r.large != nil {
		length = r.large.keyEnd - r.large.keyStart
	}
	end := min(offset+len(buffer), length)
	if end <= len(r.key) {
		return r.key[offset:end], nil
	}
	buffer = buffer[:end-offset]
	return buffer, r.large.readAt(buffer, r.large.keyStart+offset)
}
