package runfile

import (
	"errors"
	"fmt"
	"io"
	"os"
)

// A File is an open run file whose trailer has been checked.
type File struct {
	Digest     uint64
	file       *os.File
	partitions int
	index      int64 // its offset, which is also the size of all segments
}

// Open opens a file and checks its trailer and its size.
func Open(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &File{file: file}
	if err := f.readTrailer(); err != nil {
		file.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func (f *File) readTrailer() error {
	size, err := f.file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if size < trailerSize {
		return corrupt("the file has only %d bytes", size)
	}
	trailer := make([]byte, trailerSize)
	if err := readAt(f.file, trailer, size-trailerSize); err != nil {
		return err
	}
	if string(trailer[:4]) != magic || le.Uint32(trailer[28:]) != checksum(0, trailer[:28]) {
		return corrupt("the file's trailer is damaged or cut off")
	}
	if written := le.Uint32(trailer[4:]); written > format {
		return fmt.Errorf("the file has format %d, and this build of mrmini reads up to format %d", written, format)
	}
	f.partitions, f.Digest = int(le.Uint32(trailer[8:])), le.Uint64(trailer[12:])
	f.index = size - trailerSize - int64(f.partitions)*entrySize
	if written := le.Uint64(trailer[20:]); written != uint64(size) || f.index < 0 {
		return corrupt("the file has %d bytes, and was written with %d", size, written)
	}
	return nil
}

// Segment finds a partition's records. They can be read until the file is closed.
func (f *File) Segment(partition int) (Segment, error) {
	if partition < 0 || partition >= f.partitions {
		return Segment{}, corrupt("%s has %d partitions, and none numbered %d", f.file.Name(), f.partitions, partition)
	}
	entry := make([]byte, entrySize)
	if err := readAt(f.file, entry, f.index+int64(partition)*entrySize); err != nil {
		return Segment{}, err
	}
	s := Segment{
		Source:    f.file,
		Partition: partition,
		Offset:    int64(le.Uint64(entry)),
		Length:    int64(le.Uint64(entry[8:])),
		Records:   int64(le.Uint64(entry[16:])),
		Checksum:  le.Uint32(entry[24:]),
	}
	inBounds := s.Offset|s.Length >= 0 && s.Length <= f.index-s.Offset
	if le.Uint32(entry[28:]) != entryChecksum(f.Digest, partition, entry) || !inBounds {
		return Segment{}, corrupt("the index of %s is damaged at partition %d", f.file.Name(), partition)
	}
	return s, nil
}

// Close closes the file.
func (f *File) Close() error { return f.file.Close() }

// readAt fills data from a source that is known to have held that much.
func readAt(source io.ReaderAt, data []byte, offset int64) error {
	n, err := source.ReadAt(data, offset)
	switch {
	case n == len(data):
		return nil
	case errors.Is(err, io.EOF):
		return corrupt("the file ends early, at byte %d", offset+int64(n))
	}
	return err
}
