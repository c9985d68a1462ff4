package runfile

import (
	"errors"
	"io"
)

// A Segment is the records of one partition: where their frames are, and what
// they must add up to.
type Segment struct {
	Source    io.ReaderAt
	Offset    int64
	Length    int64
	Partition int
	Records   int64
	Checksum  uint32 // that of its last frame
}

// Bytes returns a reader of the segment's frames, unchecked.
func (s Segment) Bytes() io.Reader { return io.NewSectionReader(s.Source, s.Offset, s.Length) }

// Check reads every record of the segment, and returns the first fault.
func (s Segment) Check() error {
	var r reader
	r.reset(s)
	for r.next() {
	}
	return r.err
}

// Copy moves the segment's frames from src to dst by way of buffer, and checks
// them. It reads no further than the segment's end, and does not use s.Source.
func (s Segment) Copy(dst io.Writer, src io.Reader, buffer []byte) error {
	checker := frameChecker{segment: s, sum: uint32(s.Partition)}
	for left := s.Length; left > 0; {
		chunk := buffer[:min(left, int64(len(buffer)))]
		if _, err := io.ReadFull(src, chunk); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return corrupt("partition %d ends early", s.Partition)
		} else if err != nil {
			return err
		}
		if err := checker.consume(chunk); err != nil {
			return err
		}
		if _, err := dst.Write(chunk); err != nil {
			return err
		}
		left -= int64(len(chunk))
	}
	if len(checker.header) > 0 || checker.sum != s.Checksum {
		return s.damaged(checker.start)
	}
	return nil
}

func (s Segment) damaged(frame int64) error {
	return corrupt("partition %d fails its checksum in the frame at byte %d", s.Partition, frame)
}

// A frameChecker verifies frames that arrive in pieces of any size.
type frameChecker struct {
	segment Segment
	start   int64  // where the current frame is in the segment
	header  []byte // as much of its header as has come
	seen    int    // and of its payload
	sum     uint32
}

func (c *frameChecker) consume(data []byte) error {
	for len(data) > 0 {
		n := min(frameHeaderSize-len(c.header), len(data))
		c.header, data = append(c.header, data[:n]...), data[n:]
		if len(c.header) < frameHeaderSize {
			break
		}
		length := int(le.Uint32(c.header))
		n = min(length-c.seen, len(data))
		c.sum, c.seen, data = checksum(c.sum, data[:n]), c.seen+n, data[n:]
		if c.seen < length {
			break
		}
		if length == 0 || c.sum != le.Uint32(c.header[4:]) {
			return c.segment.damaged(c.start)
		}
		c.start += int64(frameHeaderSize + length)
		c.header, c.seen = c.header[:0], 0
	}
	return nil
}
