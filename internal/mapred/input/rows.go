package input

import (
	"bytes"
	"fmt"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/unpack"
)

// In rowFormat a record is a row of CSV or TSV, with its bytes as they are. Blank
// lines between rows are no rows.
type rowFormat struct {
	dialect   Dialect
	hasHeader bool
	warn      warnFunc

	joined      []byte // a row of several lines
	headerRow   []byte // until the first row has been compared with it
	sawEmptyRow bool
	sawQuotes   bool // in a dialect that has none
}

func (f *rowFormat) cutting() cutting {
	if f.dialect.Quoted {
		return betweenRecords
	}
	return atAnyByte
}

func (f *rowFormat) readHeader(lines *scanner) ([]byte, error) {
	if !f.hasHeader {
		return nil, nil
	}
	var header Record
	err := f.readRow(lines, &header)
	if unpack.IsEnd(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	f.headerRow = bytes.Clone(header.Data)
	return f.headerRow, nil
}

func (f *rowFormat) readRecord(lines *scanner, into *Record) error {
	if err := f.readRow(lines, into); err != nil {
		return err
	}
	if f.headerRow != nil {
		f.compareWithHeader(into)
		f.headerRow = nil
	}
	if !f.sawEmptyRow && f.hasOnlyEmptyCells(into.Data) {
		f.sawEmptyRow = true
		f.warn("empty-row", fmt.Sprintf("has a row of empty cells at offset %d, which is read as a row; "+
			"if a spreadsheet left it there, remove it or make the program pass over it", into.Offset))
	}
	if !f.dialect.Quoted && !f.sawQuotes && f.hasCellStartingWithQuote(into.Data) {
		f.sawQuotes = true
		f.warn("tsv-quotes", fmt.Sprintf("has a cell that starts with a quote, in the row at offset %d, and TSV "+
			`keeps quotes as text; if a spreadsheet added them, use --format csv --delimiter '\t'`, into.Offset))
	}
	return nil
}

func (f *rowFormat) readRow(lines *scanner, into *Record) error {
	for {
		if err := lines.next(); err != nil {
			return err
		}
		if len(lines.text()) > 0 {
			break
		}
	}
	lines.asRecord(into)
	if !f.dialect.Quoted || !f.dialect.EndsInQuotes(into.Data, false) {
		return nil
	}
	return f.readRestOfRow(lines, into)
}

// skipRecords uses the fact that, from a row's start, lines with no quote are whole rows.
func (f *rowFormat) skipRecords(lines *scanner, offset int64) { lines.skipLinesWithout(quote, offset) }

// readRestOfRow adds lines to a row whose first line ends inside quotes.
func (f *rowFormat) readRestOfRow(lines *scanner, row *Record) error {
	unclosed := func(evidence string) error {
		return &formatError{fmt.Errorf("the row at line %d opens a quote that %s; mend the row or, "+
			"if quotes mean nothing in this file, use --format lines or tsv", row.Line, evidence)}
	}
	f.joined = append(f.joined[:0], row.Data...)
	for inQuotes := true; inQuotes; {
		f.joined = append(f.joined, lines.takeTerminatorAsText()...)
		err := lines.next()
		switch {
		case unpack.IsEnd(err):
			return unclosed("never closes")
		case err != nil:
			return err
		case len(f.joined)+len(lines.text()) > lines.limit:
			return unclosed(fmt.Sprintf("does not close within %s (%s)",
				config.FormatSize(int64(lines.limit)), config.RecordLimit.Name))
		}
		line := lines.text()
		// What looks like the closing quote may open a cell of a later row. Taking it
		// would swallow the rows between.
		if rest, closed := afterClosingQuote(line); closed && !f.dialect.endsCell(rest) {
			return unclosed(fmt.Sprintf("never closes: the next quote, in line %d, does not end a cell",
				lines.lineNumber()))
		}
		f.joined = append(f.joined, line...)
		inQuotes = f.dialect.EndsInQuotes(line, true)
	}
	row.Data = f.joined
	return nil
}

// hasOnlyEmptyCells takes white space for empty too.
func (f *rowFormat) hasOnlyEmptyCells(row []byte) bool {
	if len(row) > 0 && row[0] > ' ' && row[0] != f.dialect.Delimiter[0] {
		return false // as for nearly every row
	}
	for len(row) > 0 {
		rest, _ := bytes.CutPrefix(bytes.TrimLeft(row, " \t"), f.dialect.Delimiter)
		if len(rest) == len(row) {
			return false
		}
		row = rest
	}
	return true
}

func (f *rowFormat) hasCellStartingWithQuote(row []byte) bool {
	for from := 0; ; {
		i := bytes.IndexByte(row[from:], quote)
		if i < 0 {
			return false
		}
		if f.dialect.startsCell(row[:from+i]) {
			return true
		}
		from += i + 1
	}
}

// compareWithHeader warns of the two ways in which a file is most often misread:
// with the wrong delimiter, and with a title for its header.
func (f *rowFormat) compareWithHeader(row *Record) {
	names, cells := f.dialect.countCells(f.headerRow), f.dialect.countCells(row.Data)
	header := printable.Short(f.headerRow, 80)
	switch {
	case names != cells:
		f.warn("header", fmt.Sprintf("has %s in its header (%s) and %d in the row at offset %d; "+
			"if that is no header, or another character parts the cells, use --skip-lines or --delimiter",
			printable.Count(names, "cell"), header, cells, row.Offset))
	case names == 1 && bytes.ContainsAny(f.headerRow, ",;|\t"):
		f.warn("header", fmt.Sprintf("has one cell in its header (%s); "+
			"if another character parts the cells, use --format csv with --delimiter", header))
	case names > 2 && !bytes.Contains(bytes.TrimRight(f.headerRow, string(f.dialect.Delimiter)), f.dialect.Delimiter):
		f.warn("header", fmt.Sprintf("has one name in its header (%s); if that is a title, use --skip-lines", header))
	}
}
