package runfile

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// writeSize is how much a Writer gathers for one system call.
const writeSize = 192 << 10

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
	partition int    // the one being written
	pending   []byte // whole frames, then the open one
	frame     int    // where the open frame starts in pending
	written   int64
	packer    *packer // nil if no frame is packed

	records []int64  // by partition
	stored  []extent // by partition

	// The digest is that of the file with no frame packed, since a codec's output may
	// differ between machines. plain describes that file. With no packer it is stored.
	digest *xxhash.Digest
	plain  []extent
}

// An extent sums up the frames of a segment so far.
type extent struct {
	length   int64
	checksum uint32
}

// NewWriter takes over an empty file. If compress is set, it packs the frames that
// shrink. The caller must call Finish or Abort.
func NewWriter(file *os.File, partitions int, compress bool) *Writer {
	w := &Writer{
		file: file, records: make([]int64, partitions), plain: make([]extent, partitions), digest: xxhash.New(),
	}
	for p := range w.plain {
		w.plain[p].checksum = uint32(p)
	}
	w.stored = w.plain
	if compress {
		w.packer, w.stored = &packer{}, slices.Clone(w.plain)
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
	w.records[partition]++
	return nil
}

func (w *Writer) nextFrame(partition int) error {
	if partition < w.partition || partition >= len(w.records) {
		return fmt.Errorf("a record of partition %d cannot follow partition %d of %d",
			partition, w.partition, len(w.records))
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

// closeFrame completes the open frame, whose payload goes on with rest. An empty
// frame is dropped.
func (w *Writer) closeFrame(rest ...[]byte) {
	payload := w.frame + frameHeaderSize
	if len(w.pending) == payload {
		w.pending = w.pending[:w.frame]
		return
	}
	w.plain[w.partition].addFrame(w.pending[w.frame:], rest)
	_, _ = w.digest.Write(w.pending[w.frame:]) // never fails
	for _, data := range rest {
		_, _ = w.digest.Write(data)
	}
	if w.packer == nil {
		return
	}
	if len(rest) == 0 {
		w.pending = append(w.pending[:payload], w.packer.pack(w.pending[payload:])...)
	}
	w.stored[w.partition].addFrame(w.pending[w.frame:], rest)
}

// addFrame fills in the header of the next frame, whose payload goes on with rest.
func (e *extent) addFrame(frame []byte, rest [][]byte) {
	payload := frame[frameHeaderSize:]
	length, sum := len(payload), checksum(e.checksum, payload)
	for _, data := range rest {
		length, sum = length+len(data), checksum(sum, data)
	}
	le.PutUint32(frame, uint32(length))
	le.PutUint32(frame[4:], sum)
	e.length += int64(frameHeaderSize + length)
	e.checksum = sum
}

// addLarge writes a record as a frame of its own, without copying it.
func (w *Writer) addLarge(key, value []byte) error {
	if size := int64(len(key) + len(value)); size > math.MaxUint32-MaxRecordOverhead {
		return fmt.Errorf("a record of %d bytes is over the shuffle's limit of 4 GiB", size)
	}
	w.pending = appendLengths(w.pending, len(key), len(value))
	w.closeFrame(key, value)
	w.records[w.partition]++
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
	index := len(w.pending)
	_, _ = w.digest.Write(w.appendIndex(nil, w.plain)) // never fails
	summary.Digest = max(w.digest.Sum64(), 1)
	w.pending = w.appendIndex(w.pending, w.stored)
	for p := range w.stored {
		entry := w.pending[index+p*entrySize:]
		le.PutUint32(entry[entrySize-4:], entryChecksum(summary.Digest, p, entry))
	}

	format := uint32(plainFormat)
	if w.packer != nil {
		format = packedFormat
	}
	trailer := len(w.pending)
	summary.Bytes = w.written + int64(trailer) + trailerSize
	w.pending = append(w.pending, magic...)
	w.pending = le.AppendUint32(w.pending, format)
	w.pending = le.AppendUint32(w.pending, uint32(len(w.records)))
	w.pending = le.AppendUint64(w.pending, summary.Digest)
	w.pending = le.AppendUint64(w.pending, uint64(summary.Bytes))
	w.pending = le.AppendUint32(w.pending, checksum(0, w.pending[trailer:]))
	return summary
}

// appendIndex leaves the entries' own checksums zero, since those need the digest.
func (w *Writer) appendIndex(dst []byte, extents []extent) []byte {
	var offset int64
	for p, e := range extents {
		dst = le.AppendUint64(dst, uint64(offset))
		dst = le.AppendUint64(dst, uint64(e.length))
		dst = le.AppendUint64(dst, uint64(w.records[p]))
		dst = le.AppendUint32(dst, e.checksum)
		dst = le.AppendUint32(dst, 0)
		offset += e.length
	}
	return dst
}

// Abort removes the unfinished file, as far as a failing disk allows.
func (w *Writer) Abort() {
	_ = w.file.Close()
	_ = os.Remove(w.file.Name())
}
