package runfile

import (
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/cespare/xxhash/v2"
)

// writeSize is how much a Writer gathers for one system call.
const writeSize = 192 << 10

// Summary describes a finished file.
type Summary struct {
	// Digest depends only on the records, their order and their partitions. It
	// is never 0.
	Digest  uint64
	Records int64
	Bytes   int64
}

// A Writer makes one file. The file is not synced: it can be made again.
type Writer struct {
	file      *os.File
	segments  []Segment
	partition int    // the one being written
	pending   []byte // whole frames, then the open one
	frame     int    // where the open frame starts in pending
	written   int64
	digest    *xxhash.Digest
}

// NewWriter takes over an empty file. The caller must call Finish or Abort.
func NewWriter(file *os.File, partitions int) *Writer {
	w := &Writer{file: file, segments: make([]Segment, partitions), digest: xxhash.New()}
	for p := range w.segments {
		w.segments[p].Checksum = uint32(p)
	}
	w.openFrame()
	return w
}

// Add appends a record. Records must come in order of partition and key.
func (w *Writer) Add(partition int, key, value []byte) error {
	size := MaxRecordOverhead + len(key) + len(value)
	if partition != w.partition || len(w.pending)-w.frame+size > frameHeaderSize+frameSize {
		if err := w.nextFrame(partition); err != nil {
			return err
		}
		if size > frameSize {
			return w.addLarge(key, value)
		}
	}
	w.pending = AppendRecord(w.pending, key, value)
	w.segments[partition].Records++
	return nil
}

func (w *Writer) nextFrame(partition int) error {
	if partition < w.partition || partition >= len(w.segments) {
		return fmt.Errorf("a record of partition %d cannot follow partition %d of %d", partition, w.partition, len(w.segments))
	}
	w.closeFrame()
	w.partition = partition
	var err error
	if len(w.pending) >= writeSize {
		err = w.flush()
	}
	w.openFrame()
	return err
}

func (w *Writer) openFrame() {
	w.frame = len(w.pending)
	w.pending = le.AppendUint64(w.pending, 0)
}

// closeFrame fills in the header of the open frame, whose payload goes on with
// rest. An empty frame is dropped.
func (w *Writer) closeFrame(rest ...[]byte) {
	header, payload := w.pending[w.frame:], w.pending[w.frame+frameHeaderSize:]
	if len(payload) == 0 {
		w.pending = w.pending[:w.frame]
		return
	}
	segment := &w.segments[w.partition]
	length, sum := len(payload), checksum(segment.Checksum, payload)
	for _, data := range rest {
		length, sum = length+len(data), checksum(sum, data)
	}
	le.PutUint32(header, uint32(length))
	le.PutUint32(header[4:], sum)
	segment.Length += int64(frameHeaderSize + length)
	segment.Checksum = sum
}

// addLarge writes a record as a frame of its own, without copying it.
func (w *Writer) addLarge(key, value []byte) error {
	if size := int64(len(key) + len(value)); size > math.MaxUint32-MaxRecordOverhead {
		return fmt.Errorf("a record of %d bytes is over the shuffle's limit of 4 GiB", size)
	}
	w.pending = appendLengths(w.pending, len(key), len(value))
	w.closeFrame(key, value)
	w.segments[w.partition].Records++
	err := errors.Join(w.flush(), w.write(key), w.write(value))
	w.openFrame()
	return err
}

func (w *Writer) flush() error {
	err := w.write(w.pending)
	w.pending = w.pending[:0]
	return err
}

func (w *Writer) write(data []byte) error {
	_, _ = w.digest.Write(data) // never fails
	w.written += int64(len(data))
	_, err := w.file.Write(data)
	return err
}

// Finish writes the index and closes the file. After an error the file is gone.
func (w *Writer) Finish() (Summary, error) {
	w.closeFrame()
	summary := w.appendFooter()
	_, err := w.file.Write(w.pending)
	if err = errors.Join(err, w.file.Close()); err != nil {
		w.Abort()
		return Summary{}, err
	}
	return summary, nil
}

func (w *Writer) appendFooter() Summary {
	var summary Summary
	var offset int64
	index := len(w.pending)
	for _, segment := range w.segments {
		w.pending = le.AppendUint64(w.pending, uint64(offset))
		w.pending = le.AppendUint64(w.pending, uint64(segment.Length))
		w.pending = le.AppendUint64(w.pending, uint64(segment.Records))
		w.pending = le.AppendUint32(w.pending, segment.Checksum)
		w.pending = le.AppendUint32(w.pending, 0) // its checksum needs the digest
		offset += segment.Length
		summary.Records += segment.Records
	}
	_, _ = w.digest.Write(w.pending) // never fails
	summary.Digest = max(w.digest.Sum64(), 1)
	for p := range w.segments {
		entry := w.pending[index+p*entrySize:]
		le.PutUint32(entry[entrySize-4:], entryChecksum(summary.Digest, p, entry))
	}

	trailer := len(w.pending)
	summary.Bytes = w.written + int64(trailer) + trailerSize
	w.pending = append(w.pending, magic...)
	w.pending = le.AppendUint32(w.pending, formatVersion)
	w.pending = le.AppendUint32(w.pending, uint32(len(w.segments)))
	w.pending = le.AppendUint64(w.pending, summary.Digest)
	w.pending = le.AppendUint64(w.pending, uint64(summary.Bytes))
	w.pending = le.AppendUint32(w.pending, checksum(0, w.pending[trailer:]))
	return summary
}

// Abort removes the unfinished file, as far as a failing disk allows.
func (w *Writer) Abort() {
	_ = w.file.Close()
	_ = os.Remove(w.file.Name())
}
