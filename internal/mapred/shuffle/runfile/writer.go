package runfile

import (
	"bufio"
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/cespare/xxhash/v2"
)

// writeSize is how much a Writer gathers for one system call. The kernel keeps
// writes of a power of two in few large pages, which are cheaper to fill and to free.
const writeSize = 256 << 10

// Summary describes a finished file.
type Summary struct {
	// Digest depends only on the records, their order and their partitions. It
	// is never 0.
	Digest uint64
	Bytes  int64
}

// A Writer makes one file. The file is not synced: it can be made again.
type Writer struct {
	file      *os.File
	out       *bufio.Writer // which repeats its first error
	segments  []Segment     // so far, by partition
	partition int           // the one being written
	frame     []byte        // the records of the open frame
	packer    *packer       // nil if no frame is packed
	// digest takes frames before they are packed, since a codec's output may differ
	// between machines.
	digest *xxhash.Digest
}

// NewWriter takes over an empty file. If compress is set, it packs the frames that
// shrink. The caller must call Finish or Abort.
func NewWriter(file *os.File, partitions int, compress bool) *Writer {
	w := &Writer{
		file: file, out: bufio.NewWriterSize(file, writeSize), segments: make([]Segment, partitions), digest: xxhash.New(),
	}
	for p := range w.segments {
		w.segments[p].Checksum = uint32(p)
	}
	if compress {
		w.packer = &packer{}
	}
	return w
}

// Add appends a record. Records must come in order of partition and key.
func (w *Writer) Add(partition int, key, value []byte) error {
	size := MaxRecordOverhead + len(key) + len(value)
	if partition != w.partition || len(w.frame)+size > frameSize {
		if partition < w.partition || partition >= len(w.segments) {
			return fmt.Errorf("a record of partition %d cannot follow partition %d of %d",
				partition, w.partition, len(w.segments))
		}
		if err := w.closeFrame(); err != nil {
			return err
		}
		w.partition = partition
	}
	w.segments[partition].Records++
	switch {
	case size <= frameSize:
		w.frame = AppendRecord(w.frame, key, value)
		return nil
	case size > math.MaxUint32:
		return fmt.Errorf("a record of %d bytes is over the shuffle's limit of 4 GiB", len(key)+len(value))
	}
	return w.writeFrame(appendLengths(nil, len(key), len(value)), key, value)
}

func (w *Writer) closeFrame() error {
	if len(w.frame) == 0 {
		return nil
	}
	records := w.frame
	w.frame = w.frame[:0]
	return w.writeFrame(records)
}

// writeFrame takes either some records, or the pieces of a large one.
func (w *Writer) writeFrame(pieces ...[]byte) (err error) {
	for _, piece := range pieces {
		_, _ = w.digest.Write(le.AppendUint64(nil, uint64(w.partition)<<32|uint64(len(piece)))) // never fails
		_, _ = w.digest.Write(piece)
	}
	if w.packer != nil && len(pieces) == 1 {
		pieces[0] = w.packer.pack(pieces[0])
	}
	s, length := &w.segments[w.partition], 0
	for _, piece := range pieces {
		s.Checksum = checksum(s.Checksum, piece)
		length += len(piece)
	}
	s.Length += int64(frameHeaderSize + length)
	_, err = w.out.Write(le.AppendUint32(le.AppendUint32(nil, uint32(length)), s.Checksum))
	for _, piece := range pieces {
		_, err = w.out.Write(piece)
	}
	return err
}

// Finish writes the index and closes the file. After an error the file is gone.
func (w *Writer) Finish() (Summary, error) {
	_ = w.closeFrame() // Flush tells
	summary := Summary{Digest: max(w.digest.Sum64(), 1)}
	for p, s := range w.segments {
		entry := le.AppendUint64(w.out.AvailableBuffer(), uint64(summary.Bytes))
		entry = le.AppendUint64(entry, uint64(s.Length))
		entry = le.AppendUint64(entry, uint64(s.Records))
		entry = le.AppendUint32(entry, s.Checksum)
		_, _ = w.out.Write(le.AppendUint32(entry, entryChecksum(summary.Digest, p, entry)))
		summary.Bytes += s.Length
	}
	summary.Bytes += int64(len(w.segments))*entrySize + trailerSize
	trailer := le.AppendUint32([]byte(magic), format)
	trailer = le.AppendUint32(trailer, uint32(len(w.segments)))
	trailer = le.AppendUint64(trailer, summary.Digest)
	trailer = le.AppendUint64(trailer, uint64(summary.Bytes))
	_, _ = w.out.Write(le.AppendUint32(trailer, checksum(0, trailer)))
	if err := errors.Join(w.out.Flush(), w.file.Close()); err != nil {
		w.Abort()
		return Summary{}, err
	}
	return summary, nil
}

// Abort removes the unfinished file, as far as a failing disk allows.
func (w *Writer) Abort() {
	_ = w.file.Close()
	_ = os.Remove(w.file.Name())
}
