package input

import (
	"fmt"
	"io"

	"github.com/mrmini/mrmini/internal/mapred/unpack"
)

// A Format says where a file may be cut, what a record is, and what each start
// of a mapper gets first. To add one whose records are lines of text, implement it
// in a file of its own, and name it in newFormat and in config.RecordFormat.
// Planning, decompression, archives and skipping then work with it.
//
// A Format serves one file, and may keep buffers between calls.
type Format interface {
	cutting() cutting
	// readHeader takes what precedes the file's first record, and returns the part
	// that each start of a mapper gets first, or nil.
	readHeader(lines *scanner) ([]byte, error)
	// readRecord takes the next record, whose data is valid until the next call.
	// After the last it returns io.EOF. Text that is not of the format gives a
	// *formatError.
	readRecord(lines *scanner, into *Record) error
}

// A skipper is a Format that can pass over records faster than it reads them.
type skipper interface {
	// skipRecords passes over any number of sound records that end by an offset.
	skipRecords(lines *scanner, offset int64)
}

// A Record is a unit of input, and its place in its file.
type Record struct {
	Data []byte
	// Offset counts decoded bytes.
	Offset int64
	// Line counts from 1. It is 0 if the lines before the record's range have not
	// been counted: see LineNumbers.
	Line int64
}

// cutting is where a format lets a file be cut.
type cutting int

const (
	// atAnyByte: a reader that starts anywhere can find the next record.
	atAnyByte cutting = iota
	// betweenRecords: only a reader that starts at the file's beginning can tell
	// where records begin, so the planner reads the file.
	betweenRecords
	// never: the file is one record, and is not even decoded.
	never
)

// A formatError is text that is not of the job's format.
type formatError struct{ error }

// A warnFunc tells the user where the input may not have been read as meant. A
// job shows one text for each topic.
type warnFunc func(topic, text string)

func (o *Options) newFormat(warn warnFunc) Format {
	switch {
	case o.Format == "csv" || o.Format == "tsv":
		return &rowFormat{dialect: o.Dialect, hasHeader: o.Header != "none", warn: warn}
	case o.Format == "file":
		return &wholeFileFormat{}
	case o.RecordLines > 1:
		return &multiLineFormat{lines: o.RecordLines}
	}
	return lineFormat{}
}

func (o *Options) cutting() cutting { return o.newFormat(nil).cutting() }

// noHeader is part of the formats whose files start with a record.
type noHeader struct{}

func (noHeader) readHeader(*scanner) ([]byte, error) { return nil, nil }

// In lineFormat a record is a line.
type lineFormat struct{ noHeader }

func (lineFormat) cutting() cutting { return atAnyByte }

func (lineFormat) readRecord(lines *scanner, into *Record) error {
	err := lines.next()
	if err == nil {
		lines.asRecord(into)
	}
	return err
}

// In multiLineFormat a record is a fixed number of lines, joined by LF.
type multiLineFormat struct {
	noHeader
	lines  int
	joined []byte
}

func (*multiLineFormat) cutting() cutting { return betweenRecords }

func (f *multiLineFormat) readRecord(lines *scanner, into *Record) error {
	if err := lines.next(); err != nil {
		return err
	}
	lines.asRecord(into)
	f.joined = append(f.joined[:0], into.Data...)
	for have := 1; have < f.lines; have++ {
		err := lines.next()
		onlyBlankLines := len(f.joined) == have-1
		switch {
		case unpack.IsEnd(err) && onlyBlankLines:
			return io.EOF // Editors leave those at the end of a file.
		case unpack.IsEnd(err):
			return &formatError{fmt.Errorf("it ends after %d of the %d lines of the record at line %d; "+
				"check that the file is whole, and --record-lines and --skip-lines", have, f.lines, into.Line)}
		case err != nil:
			return err
		}
		f.joined = append(append(f.joined, '\n'), lines.text()...)
		if len(f.joined) > lines.limit {
			return lines.tooLong(into.Offset)
		}
	}
	into.Data = f.joined
	return nil
}
