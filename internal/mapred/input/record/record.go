// Package record reads the content of a file as records. Each format is a file of
// its own, and those of text share text.go.
package record

import (
	"fmt"
	"io"
)

// A Format opens the records of one file.
type Format func(Content, *Options) (Records, error)

// The names of the formats, as a plan stores them.
const (
	Lines      = "lines"
	LineGroups = "line-groups"
	CSV        = "csv"
	TSV        = "tsv"
	WholeFile  = "file"
	// Plain and PlainRows are for a command whose job names no format.
	Plain     = "plain"
	PlainRows = "plain-rows"
)

// Formats holds the formats that a job or a file's name can choose.
var Formats = map[string]Format{
	Lines: openLines, LineGroups: openLineGroups, CSV: openCSV, TSV: openTSV, WholeFile: openWholeFile,
	Plain: openPlain(false), PlainRows: openPlain(true),
}

// Content is what a file holds, and the part of it that is wanted.
type Content struct {
	// Reader gives the bytes from their start. Its errors must be returned as they are.
	io.Reader
	Name string
	// Head is the first few bytes. It is valid until the first Read.
	Head []byte
	// Stored gives the same bytes from any place. It is nil if they had to be unpacked.
	// A read that does not follow on the last may cost a request to a distant store.
	Stored *io.SectionReader
	// ReaderFrom gives them from an offset on, in place of Reader. It is nil if that takes
	// reading all before. Where they are unpacked, the offset must be From.
	ReaderFrom func(offset int64) (io.Reader, error)
	// The records to give are those that start at From or later, and before To. So
	// ranges that cover a file give each record once.
	From, To int64
	// LinesBefore is how many lines precede From, if the planner has put From at the
	// start of a record. Otherwise it is 0.
	LinesBefore int64
	// Saved says that these are the records that a job has skipped, each written with Append.
	// They are not typical of their format, so nothing is inferred from them.
	Saved bool
	// Warn takes the rest of a sentence about the file, which may not have been read as
	// meant. A job shows one text for each topic.
	Warn func(topic, text string)
}

// Records are those of one file. Content that is not of the format gives an *Error.
type Records interface {
	Layout() Layout
	// Next takes the next record, whose data is valid until the next call. After the
	// last it returns io.EOF.
	Next(into *Record) error
	// Find is Next for the first record that starts at an offset or later. It may leave
	// out the data, and need not check what it passes over.
	Find(offset int64, into *Record) error
	// Position returns how far into the content the records have come.
	Position() int64
	Close()
}

// A Record is a unit of input, and its place in its file.
type Record struct {
	Data []byte
	// Offset counts unpacked and decoded bytes. Records that cannot be parted share one.
	Offset int64
	// Line counts from 1. It is 0 if the lines before the record's range have not been counted.
	Line int64
	// Unended says that a command must get no line end after it.
	Unended bool
}

// A Layout is what is known of a file once it is open.
type Layout struct {
	Cutting Cutting
	// Header is the row that names the cells, or nil.
	Header []byte
	// Dialect is nil unless the records are rows of cells.
	Dialect *Dialect
}

// Cutting is where a file may be cut.
type Cutting int

const (
	// Never is for a file that can only be read from its start.
	Never Cutting = iota
	// AtAnyByte is for one in which a reader that starts anywhere can find the next record.
	AtAnyByte
	// BetweenRecords is for one in which the planner has to Find where records start.
	BetweenRecords
	// BetweenBlocks is for one whose records come in blocks, which Find looks up in an
	// index. Each record says by itself where it ends, so any program may get a part.
	BetweenBlocks
	// BetweenMembers is for an archive, of which a range has the members that start in it.
	BetweenMembers
	// AtCheckpoints is for a compressed file, which the planner has to read through to learn more.
	AtCheckpoints
)

// An Error means that a file is not of its format, however often it is read.
type Error struct{ error }

// Errorf returns an *Error, whose text follows the file's name and a colon.
func Errorf(format string, args ...any) error { return &Error{fmt.Errorf(format, args...)} }
