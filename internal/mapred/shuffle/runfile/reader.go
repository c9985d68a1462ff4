package runfile

// A reader steps through the records of a segment. It shows none before the
// checksum of its frame has passed, and holds one frame at a time.
type reader struct {
	key, value []byte // of a large record, only the start of its key
	large      *largeRecord
	unread     []byte // the rest of the frame
	records    int64  // read so far
	err        error

	segment  Segment
	offset   int64 // of the next frame, in the segment
	sum      uint32
	buffer   []byte
	unpacked []byte
}

func (r *reader) reset(s Segment) {
	*r = reader{segment: s, sum: uint32(s.Partition), buffer: r.buffer, unpacked: r.unpacked}
	if size := int(min(s.Length, frameSize+frameHeaderSize)); len(r.buffer) < size {
		r.buffer = make([]byte, size)
	}
}

// next moves to the next record. Once it returns false, err tells why.
func (r *reader) next() bool {
	if len(r.unread) == 0 {
		if r.offset == r.segment.Length {
			r.err = r.checkCount()
			return false
		}
		if r.err = r.readFrame(); r.err != nil {
			return false
		}
		if r.large != nil {
			r.records++
			return true
		}
	}
	var size int
	if r.key, r.value, size = CutRecord(r.unread); size == 0 {
		r.err = r.malformed()
		return false
	}
	r.unread = r.unread[size:]
	r.records++
	return true
}

func (r *reader) checkCount() error {
	if r.records != r.segment.Records {
		return corrupt("partition %d has %d records, and was written with %d",
			r.segment.Partition, r.records, r.segment.Records)
	}
	return nil
}

func (r *reader) malformed() error {
	return corrupt("record %d of partition %d is malformed", r.records, r.segment.Partition)
}

// readFrame fills the buffer before it knows the frame's length, to need only one system call.
func (r *reader) readFrame() error {
	start, s := r.offset, &r.segment
	data := r.buffer[:min(int64(len(r.buffer)), s.Length-start)]
	if len(data) <= frameHeaderSize {
		return s.damaged(start)
	}
	if err := readAt(s.Source, data, s.Offset+start); err != nil {
		return err
	}
	length, want := int64(le.Uint32(data)), le.Uint32(data[4:])
	r.offset += frameHeaderSize + length
	if length == 0 || r.offset > s.Length || r.offset == s.Length && want != s.Checksum {
		return s.damaged(start)
	}
	if length > frameSize {
		return r.readLarge(&largeRecord{segment: s, frame: start, size: int(length), seed: r.sum, sum: want})
	}
	stored := data[frameHeaderSize:][:length]
	if r.sum = checksum(r.sum, stored); r.sum != want {
		return s.damaged(start)
	}
	records, err := r.unpack(stored)
	r.unread, r.large = records, nil
	return err
}

// readLarge checks a large record, and keeps only its start.
func (r *reader) readLarge(large *largeRecord) error {
	if err := large.check(r.buffer); err != nil {
		return err
	}
	head := r.buffer[:frameSize]
	if err := large.readAt(head, 0); err != nil {
		return err
	}
	var end int
	if large.keyStart, large.keyEnd, end = recordBounds(head); end != large.size {
		return r.malformed()
	}
	r.key, r.value = head[large.keyStart:min(large.keyEnd, len(head))], nil
	r.large, r.sum = large, large.sum
	return nil
}
