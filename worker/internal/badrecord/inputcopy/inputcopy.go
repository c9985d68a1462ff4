// Package spool keeps a task's input on local disk, so that any stretch of it
// can be read again, also by another process.
//
// The input is a list of items, each of one or more pairs of a key and a value.
// The data file holds each pair as two 32-bit sizes and then the bytes. The index
// file holds the 64-bit position at which each item ends. Neither outlives its
// attempt, so the format has no version.
package spool

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"slices"
)

const (
	bufferSize   = 256 << 10
	headerSize   = 8
	positionSize = 8
)

// A Spool is written from its start, and can be read at any time.
type Spool struct {
	data, index             *os.File
	dataWriter, indexWriter *bufio.Writer
	size, items             int64
}

// Create makes an empty spool in a directory.
func Create(dir string) (*Spool, error) {
	data, err := os.CreateTemp(dir, "spool-")
	if err != nil {
		return nil, err
	}
	index, err := os.CreateTemp(dir, "spool-index-")
	if err != nil {
		remove(data)
		return nil, err
	}
	return &Spool{
		data: data, index: index,
		dataWriter: bufio.NewWriterSize(data, bufferSize), indexWriter: bufio.NewWriterSize(index, bufferSize),
	}, nil
}

// Add adds a pair to the current item. An error shows in Flush.
func (s *Spool) Add(key, value []byte) {
	header := binary.LittleEndian.AppendUint32(s.dataWriter.AvailableBuffer(), uint32(len(key)))
	_, _ = s.dataWriter.Write(binary.LittleEndian.AppendUint32(header, uint32(len(value))))
	_, _ = s.dataWriter.Write(key)
	_, _ = s.dataWriter.Write(value)
	s.size += int64(headerSize + len(key) + len(value))
}

// EndItem ends the current item.
func (s *Spool) EndItem() {
	_, _ = s.indexWriter.Write(binary.LittleEndian.AppendUint64(s.indexWriter.AvailableBuffer(), uint64(s.size)))
	s.items++
}

// Items returns the number of items that have ended.
func (s *Spool) Items() int64 { return s.items }

// Flush makes the items readable.
func (s *Spool) Flush() error { return cmp.Or(s.dataWriter.Flush(), s.indexWriter.Flush()) }

// Remove closes the spool, and removes its files.
func (s *Spool) Remove() {
	remove(s.data)
	remove(s.index)
}

func remove(file *os.File) {
	file.Close()
	os.Remove(file.Name())
}

// A Span is where some items are stored. The zero Span holds none.
type Span struct {
	Path       []byte
	Start, End int64
}

// Span locates the flushed items from from up to to.
func (s *Spool) Span(from, to int64) (Span, error) {
	start, startErr := s.position(from)
	end, endErr := s.position(to)
	return Span{[]byte(s.data.Name()), start, end}, cmp.Or(startErr, endErr)
}

func (s *Spool) position(item int64) (int64, error) {
	if item == 0 {
		return 0, nil
	}
	var position [positionSize]byte
	if _, err := s.index.ReadAt(position[:], (item-1)*positionSize); err != nil {
		return 0, fmt.Errorf("find item %d in %s: %w", item, s.index.Name(), err)
	}
	return int64(binary.LittleEndian.Uint64(position[:])), nil
}

// A Reader reads spans, and keeps their files open until Close. The zero value
// is ready for Reset.
type Reader struct {
	files  map[string]*os.File
	spans  []Span // those still to begin
	buffer *bufio.Reader
	left   int64 // bytes of the current span

	pair    []byte
	keySize int
	err     error
}

// Reset starts to read the pairs of some spans, one after the other.
func (r *Reader) Reset(spans ...Span) {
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
			r.err = fmt.Errorf("read the spooled input: %w", err)
		}
	}
	return r.err == nil
}

func (r *Reader) begin(span Span) (err error) {
	if r.left = span.End - span.Start; r.left == 0 {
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
