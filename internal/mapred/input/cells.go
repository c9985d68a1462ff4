package input

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/mrmini/mrmini/internal/config"
)

const quote = '"'

// A Dialect is how the cells of a row are written.
//
// A quote has a meaning only at the start of a cell, so 5" disk is plain text.
// Inside quotes, two quotes stand for one.
type Dialect struct {
	Delimiter []byte
	Quoted    bool
}

// DialectOf returns TSV's dialect if that is the job's format, and otherwise CSV's.
func DialectOf(settings config.Settings) Dialect {
	if config.RecordFormat.Get(settings) == "tsv" {
		return Dialect{Delimiter: []byte("\t")}
	}
	return Dialect{Delimiter: []byte(config.CellDelimiter.Get(settings)), Quoted: true}
}

// EndsInQuotes reports whether a line ends inside a quoted cell, so that its row
// goes on in the next line.
func (d Dialect) EndsInQuotes(line []byte, startsInQuotes bool) bool {
	rest, inQuotes := line, startsInQuotes
	for {
		if inQuotes {
			var closed bool
			if rest, closed = afterClosingQuote(rest); !closed {
				return true
			}
		}
		i := bytes.IndexByte(rest, quote)
		if i < 0 {
			return false
		}
		before := line[:len(line)-len(rest)+i]
		inQuotes = d.startsCell(before)
		rest = rest[i+1:]
	}
}

// afterClosingQuote takes text that starts inside quotes, and returns what follows
// the quote that closes them.
func afterClosingQuote(text []byte) (rest []byte, closed bool) {
	for {
		i := bytes.IndexByte(text, quote)
		if i < 0 {
			return nil, false
		}
		text = text[i+1:]
		if len(text) == 0 || text[0] != quote {
			return text, true
		}
		text = text[1:]
	}
}

// startsCell reports whether a cell starts after the first part of a row.
func (d Dialect) startsCell(before []byte) bool {
	return len(before) == 0 || bytes.HasSuffix(before, d.Delimiter)
}

// endsCell reports whether a cell may end before the rest of a row.
func (d Dialect) endsCell(rest []byte) bool {
	return len(rest) == 0 || bytes.HasPrefix(rest, d.Delimiter)
}

func (d Dialect) countCells(row []byte) int {
	cells := Cells{Dialect: d}
	list, _ := cells.Split(row) // The cells before a fault are count enough.
	return len(list)
}

var errTextAfterQuote = errors.New(
	`a quoted cell has text after its closing quote (CSV writes a quote in a cell as "")`)

// Cells cuts rows into cells, with buffers that it uses again for each row.
type Cells struct {
	Dialect  Dialect
	list     [][]byte
	unquoted []byte
}

// Split returns a row's cells, unquoted and with LF for CRLF. They are valid until
// the next call, and as long as row is.
func (c *Cells) Split(row []byte) ([][]byte, error) {
	c.list, c.unquoted = c.list[:0], c.unquoted[:0]
	delimiter := c.Dialect.Delimiter
	for rest := row; ; rest = rest[len(delimiter):] {
		if len(delimiter) == 1 {
			rest = c.takePlainCells(rest)
		}
		var cell []byte
		if c.Dialect.Quoted && len(rest) > 0 && rest[0] == quote {
			after, closed := afterClosingQuote(rest[1:])
			if !closed || !c.Dialect.endsCell(after) {
				return c.list, errTextAfterQuote
			}
			closingQuote := len(rest) - len(after) - 1
			cell, rest = c.unquote(rest[1:closingQuote]), after
		} else if end := bytes.Index(rest, delimiter); end >= 0 {
			cell, rest = rest[:end], rest[end:]
		} else {
			cell, rest = rest, nil
		}
		c.list = append(c.list, cell[:len(cell):len(cell)])
		if len(rest) == 0 {
			return c.list, nil
		}
	}
}

// takePlainCells takes cells that end in a delimiter of one byte, until one starts
// with a quote, and returns the rest. Most cells are too short to repay a search of
// their own, so it looks for all the delimiters in eight bytes at once.
func (c *Cells) takePlainCells(row []byte) (rest []byte) {
	const eachByte = 0x0101010101010101
	const low7 = 0x7f * eachByte
	delimiters := uint64(c.Dialect.Delimiter[0]) * eachByte
	list, start := c.list, 0
	for at := 0; at+8 <= len(row) && row[start] != quote; at += 8 {
		differing := binary.LittleEndian.Uint64(row[at:]) ^ delimiters
		found := ^((differing&low7 + low7) | differing | low7) // the high bit of each zero byte
		for ; found != 0 && row[start] != quote; found &= found - 1 {
			end := at + bits.TrailingZeros64(found)/8
			list, start = append(list, row[start:end:end]), end+1
		}
	}
	c.list = list
	return row[start:]
}

// unquote takes what lies between a cell's quotes.
func (c *Cells) unquote(text []byte) []byte {
	if bytes.IndexByte(text, quote) < 0 && bytes.IndexByte(text, '\r') < 0 {
		return text
	}
	start := len(c.unquoted)
	for i := 0; i < len(text); i++ {
		if text[i] == quote || bytes.HasPrefix(text[i:], []byte("\r\n")) {
			i++ // Of each pair the second byte counts.
		}
		c.unquoted = append(c.unquoted, text[i])
	}
	return c.unquoted[start:]
}
