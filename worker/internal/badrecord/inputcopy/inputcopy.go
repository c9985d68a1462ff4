// Package inputcopy keeps a task's input on local disk, so that any stretch of it
// can be read again, also by another process.
//
// The input is a list of items, each of one or more pairs of a key and a value.
// The data file holds each pair as two 32-bit sizes and then the bytes. The index
// file holds the 64-bit position at which each item starts. Neither outlives its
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
	// Data is the file that spans refer to.
	Data                    *os.File
	index                   *os.File
	dataWriter, indexWriter *bufio.Writer
	// Size is the position at which the next pair will lie, and Items counts those that have ended.
	Size, Items int64
}

// Create makes an empty copy in a directory, which its caller removes in the end.
func Create(dir string) (*Copy, error) {
	data, dataErr := os.CreateTemp(dir, "copy-")
	index, indexErr := os.CreateTemp(dir, "copy-index-")
	c := &Copy{Data: data, index: index, dataWriter: bufio.NewWriterSize(data, bufferSize), indexWriter: bufio.NewWriter(index)}
	_, _ = c.indexWriter.Write(make([]byte, positionSize))
	return c, cmp.Or(dataErr, indexErr)
}

// Add adds a pair to the current item. An error shows in Flush.
func (c *Copy) Add(key, value []byte) {
	header := binary.LittleEndian.AppendUint32(c.dataWriter.AvailableBuffer(), uint32(len(key)))
	_, _ = c.dataWriter.Write(binary.LittleEndian.AppendUint32(header, uint32(len(value))))
	_, _ = c.dataWriter.Write(key)
	_, _ = c.dataWriter.Write(value)
	c.Size += int64(headerSize + len(key) + len(value))
}

// EndItem ends the current item.
func (c *Copy) EndItem() {
	_, _ = c.indexWriter.Write(binary.LittleEndian.AppendUint64(c.indexWriter.AvailableBuffer(), uint64(c.Size)))
	c.Items++
}

// Flush makes the items readable.
func (c *Copy) Flush() error { return cmp.Or(c.dataWriter.Flush(), c.indexWriter.Flush()) }

// Close closes the files, also after Create has failed.
func (c *Copy) Close() {
	c.Data.Close()
	c.index.Close()
}

// A Span is where some pairs are stored.
type Span = pb.CopiedInput_Span

// Span locates the flushed items from from up to to.
func (c *Copy) Span(from, to int64) (*Span, error) {
	var start, end [positionSize]byte
	_, startErr := c.index.ReadAt(start[:], from*positionSize)
	_, endErr := c.index.ReadAt(end[:], to*positionSize)
	if err := cmp.Or(startErr, endErr); err != nil {
		return nil, fmt.Errorf("find items %d to %d in %s: %w", from, to, c.index.Name(), err)
	}
	return &Span{Start: int64(binary.LittleEndian.Uint64(start[:])), End: int64(binary.LittleEndian.Uint64(end[:]))}, nil
}

// A Reader gives the pairs of some spans. Each is valid until the next.
type Reader struct {
	spans   *bufio.Reader
	left    int64 // bytes
	pair    []byte
	keySize int
	err     error
}

// NewReader takes the data file of a copy.
func NewReader(data io.ReaderAt, spans ...*Span) *Reader {
	r, sections := &Reader{}, make([]io.Reader, len(spans))
	for i, span := range spans {
		sections[i] = io.NewSectionReader(data, span.Start, span.End-span.Start)
		r.left += span.End - span.Start
	}
	r.spans = bufio.NewReaderSize(io.MultiReader(sections...), int(min(r.left, bufferSize)))
	return r
}

// Next moves to the next pair.
func (r *Reader) Next() bool {
	if r.left == 0 || r.err != nil {
		return false
	}
	header, err := r.spans.Peek(headerSize)
	if err == nil {
		r.keySize = int(binary.LittleEndian.Uint32(header))
		size := min(r.left+1, int64(headerSize+r.keySize)+int64(binary.LittleEndian.Uint32(header[4:])))
		r.pair, r.left = slices.Grow(r.pair[:0], int(size))[:size], r.left-size
		_, err = io.ReadFull(r.spans, r.pair)
	}
	if err != nil {
		r.err = fmt.Errorf("read the copy of the input: %w", err)
	}
	return err == nil
}

// Key returns the pair's key.
func (r *Reader) Key() []byte { return r.pair[headerSize:][:r.keySize] }

// Value returns the pair's value.
func (r *Reader) Value() []byte { return r.pair[headerSize+r.keySize:] }

// Err returns the error that made Next return false, if any.
func (r *Reader) Err() error { return r.err }
