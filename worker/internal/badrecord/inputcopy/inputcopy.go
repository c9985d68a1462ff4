// Package inputcopy keeps a task's input on local disk, so that any stretch of it
// can be read again, also by another process.
//
// The input is a list of items, each of one or more pairs of a key and a value.
// The data file holds each pair as two 32-bit sizes and then the bytes. The index
// file holds the 64-bit position at which each item ends. Neither outlives its
// attempt, so the format has no version.
package inputcopy

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"slices"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const (
	bufferSize   = 256 << 10
	headerSize   = 8
	positionSize = 8
)

// A Copy is written from its start, and can be read at any time.
type Copy struct {
	data, index             *os.File
	dataWriter, indexWriter *bufio.Writer
	size, items             int64
}

// Create makes an empty copy in a directory.
func Create(dir string) (*Copy, error) {
	data, err := os.CreateTemp(dir, "copy-")
	if err != nil {
		return nil, err
	}
	index, err := os.CreateTemp(dir, "copy-index-")
	if err != nil {
		remove(data)
		return nil, err
	}
	return &Copy{
		data: data, index: index,
		dataWriter: bufio.NewWriterSize(data, bufferSize), indexWriter: bufio.NewWriterSize(index, bufferSize),
	}, nil
}

// Add adds a pair to the current item. An error shows in Flush.
func (c *Copy) Add(key, value []byte) {
	header := binary.LittleEndian.AppendUint32(c.dataWriter.AvailableBuffer(), uint32(len(key)))
	_, _ = c.dataWriter.Write(binary.LittleEndian.AppendUint32(header, uint32(len(value))))
	_, _ = c.dataWriter.Write(key)
	_, _ = c.dataWriter.Write(value)
	c.size += int64(headerSize + len(key) + len(value))
}

// EndItem ends the current item.
func (c *Copy) EndItem() {
	_, _ = c.indexWriter.Write(binary.LittleEndian.AppendUint64(c.indexWriter.AvailableBuffer(), uint64(c.size)))
	c.items++
}

// Items returns the number of items that have ended.
func (c *Copy) Items() int64 { return c.items }

// Flush makes the items readable.
func (c *Copy) Flush() error { return cmp.Or(c.dataWriter.Flush(), c.indexWriter.Flush()) }

// Remove closes the copy, and removes its files.
func (c *Copy) Remove() {
	remove(c.data)
	remove(c.index)
}

func remove(file *os.File) {
	file.Close()
	os.Remove(file.Name())
}

// Size returns the position at which the next pair will lie.
func (c *Copy) Size() int64 { return c.size }

// Path returns the file that spans refer to.
func (c *Copy) Path() []byte { return []byte(c.data.Name()) }

// A Span is where some items are stored. A nil one holds none.
type Span = pb.CopiedInput_Span

// Span locates the flushed items from from up to to.
func (c *Copy) Span(from, to int64) (*Span, error) {
	start, startErr := c.position(from)
	end, endErr := c.position(to)
	return &Span{Path: c.Path(), Start: start, End: end}, cmp.Or(startErr, endErr)
}

func (c *Copy) position(item int64) (int64, error) {
	if item == 0 {
		return 0, nil
	}
	var position [positionSize]byte
	if _, err := c.index.ReadAt(position[:], (item-1)*positionSize); err != nil {
		return 0, fmt.Errorf("find item %d in %s: %w", item, c.index.Name(), err)
	}
	return int64(binary.LittleEndian.Uint64(position[:])), nil
}

// A Reader reads spans, and keeps their files open until Close. The zero value
// is ready for Reset.
type Reader struct {
	files  map[string]*os.File
	spans  []*Span // those still to begin
	buffer *bufio.Reader
	left   int64 // bytes of the current span

	pair    []byte
	keySize int
	err     error
}

// Reset starts to read the pairs of some spans, one after the other.
func (r *Reader) Reset(spans ...*Span) {
	if r.files == nil {
		r.files, r.buffer = map[string]*os.File{}, bufio.NewReaderSize(nil, bufferSize)
	}
	r.spans, r.left, r.err = spans, 0, nil
}

// Next moves to the next pair.
func (r *Reader) Next() bool {
	for r.err == nil && r.left == 0 {
		if len(r.spans) == 0 {
			return false
		}
		r.err = r.begin(r.spans[0])
		r.spans = r.spans[1:]
	}
	if r.err == nil {
		if err := r.read(); err != nil {
			r.err = fmt.Errorf("read the copy of the input: %w", err)
		}
	}
	return r.err == nil
}

func (r *Reader) begin(span *Span) (err error) {
	r.left = span.GetEnd() - span.GetStart()
	if r.left == 0 {
		return nil
	}
	file := r.files[string(span.Path)]
	if file == nil {
		if file, err = os.Open(string(span.Path)); err != nil {
			return err
		}
		r.files[string(span.Path)] = file
	}
	r.buffer.Reset(io.NewSectionReader(file, span.Start, r.left))
	return nil
}

func (r *Reader) read() error {
	header, err := r.buffer.Peek(headerSize)
	if err != nil {
		return err
	}
	r.keySize = int(binary.LittleEndian.Uint32(header))
	size := headerSize + r.keySize + int(binary.LittleEndian.Uint32(header[4:]))
	if r.left -= int64(size); r.left < 0 {
		return io.ErrUnexpectedEOF
	}
	r.pair = slices.Grow(r.pair[:0], size)[:size]
	_, err = io.ReadFull(r.buffer, r.pair)
	return err
}

// InLastSpan reports whether the pair is from the last of the spans.
func (r *Reader) InLastSpan() bool { return len(r.spans) == 0 }

// Key returns the pair's key. It is valid until Next.
func (r *Reader) Key() []byte { return r.pair[headerSize:][:r.keySize] }

// Value returns the pair's value. It is valid until Next.
func (r *Reader) Value() []byte { return r.pair[headerSize+r.keySize:] }

// Err returns the error that made Next return false, if any.
func (r *Reader) Err() error { return r.err }

// Close closes the files.
func (r *Reader) Close() {
	for _, file := range r.files {
		file.Close()
	}
	r.files = nil
}
