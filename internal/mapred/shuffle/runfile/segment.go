package runfile

import (
	"bufio"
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

// Copy moves the segment's frames from src to dst, and checks them. It reads no
// further than the segment's end, and does not use s.Source.
func (s Segment) Copy(dst io.Writer, src io.Reader) error {
	// Packed frames are small, and must not cost system calls of their own.
	src = bufio.NewReaderSize(io.TeeReader(io.LimitReader(src, s.Length), dst), int(min(s.Length, writeSize)))
	header, buffer := make([]byte, frameHeaderSize), make([]byte, min(s.Length, frameSize))
	sum := uint32(s.Partition)
	for start := int64(0); start < s.Length; {
		_, err := io.ReadFull(src, header)
		length := int(le.Uint32(header))
		for left := length; left > 0 && err == nil; left -= len(buffer) {
			piece := buffer[:min(left, len(buffer))]
			_, err = io.ReadFull(src, piece)
			sum = checksum(sum, piece)
		}
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		if err != nil || length == 0 || sum != le.Uint32(header[4:]) {
			return s.damaged(start)
		}
		start += int64(frameHeaderSize + length)
	}
	if sum != s.Checksum {
		return s.damaged(s.Length)
	}
	return nil
}

func (s Segment) damaged(frame int64) error {
	return corrupt("partition %d fails its checksum in the frame at byte %d", s.Partition, frame)
}
