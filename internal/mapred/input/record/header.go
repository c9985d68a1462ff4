package record

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/mrmini/mrmini/internal/base/printable"
)

// checkedRows is how many rows a header is compared with.
const checkedRows = 100

// readHeader takes Excel's sep= line and the header, if the file has them.
func (r *rows) readHeader() error {
	if r.heedSepLine() {
		_, _ = r.line() // It has just been seen.
	}
	if r.layout.Dialect = &r.dialect; r.dialect.Quoted {
		r.cutOnlyBetweenRecords()
	}
	if first, _, _ := bytes.Cut(r.head(), []byte("\n")); bytes.IndexByte(first, 0) >= 0 {
		return Errorf("it has NUL bytes in its first line; for UTF-16 or UTF-32 give --encoding, as in --encoding utf-16le")
	}
	if !r.options.HasHeader {
		return nil
	}
	var header Record
	r.parse = r.parseRow
	if err := r.Next(&header); err != nil {
		return err
	}
	r.parse = r.parseRecord
	r.layout.Header = bytes.Clone(header.Data)
	r.headerCells = len(r.dialect.cellsOf(r.layout.Header))
	if r.content.Saved {
		return nil
	}
	if len(r.buf)-r.pos < headSize/2 && r.srcEnd == nil {
		r.fill(headSize, r.options.Limit) // after a long title or header
	}
	return r.checkHeader(r.layout.Header, r.peek(r.parseRow, checkedRows))
}

// heedSepLine reports whether the next line names the delimiter, which it then sets.
func (r *rows) heedSepLine() bool {
	first := r.peek(r.parseLine, 1)
	if len(first) == 0 || delimiterNamedBy(first[0]) == nil {
		return false
	}
	r.dialect.Delimiter, r.dialect.Quoted, r.delimiterIsKnown = delimiterNamedBy(first[0]), true, true
	return true
}

// delimiterNamedBy returns the character of a line such as sep=; or else nil.
func delimiterNamedBy(line []byte) []byte {
	if len(line) > 2 && line[0] == quote && line[len(line)-1] == quote {
		line = line[1 : len(line)-1]
	}
	const prefix = len("sep=")
	if len(line) <= prefix || !bytes.EqualFold(line[:prefix], []byte("sep=")) || utf8.RuneCount(line[prefix:]) > 1 {
		return nil
	}
	return bytes.Clone(line[prefix:])
}

// checkHeader finds the two ways in which a file is most often misread: with the wrong
// delimiter, and with a title for its header. Most of the first rows must show a fault,
// so that a few bad ones can be skipped.
func (r *rows) checkHeader(header []byte, first [][]byte) error {
	cure := fmt.Sprintf("if that is a title or a comment, leave it out with --skip-lines; "+
		"if it is the header, give --header none --skip-lines %d", r.lineNumber-1)
	d, shown := r.dialect, printable.Short(header, 80)
	names := d.cellsOf(header)
	misfits := func(row []byte) bool {
		cells := d.cellsOf(row)
		return usedWidth(cells) > len(names) || len(cells) < usedWidth(names)
	}
	switch others := anyDialect.cellsOf(header); {
	case len(first) == 0 && bytes.Count(bytes.TrimSpace(header), []byte("\r")) > bytes.Count(header, []byte("\n")):
		return Errorf("it has no row below its header (%s), in which a lone CR ends no line, since the file has "+
			"an LF too; give its lines one kind of end", shown)
	case len(names) <= 1 && len(others) > 1 && !r.delimiterIsKnown && !most(first, d.isWide):
		return Errorf("its header is one cell (%s); give --format csv with the --delimiter that parts the cells, "+
			"even if it has just one column; if that is a title, leave it out with --skip-lines", shown)
	case bytes.HasPrefix(header, []byte("# ")), bytes.HasPrefix(header, []byte("##")), isComment(header) && most(first, misfits):
		return Errorf("its header looks like a comment (%s); %s", shown, cure)
	case d.isTitle(header, first):
		return Errorf("its header is one name (%s), and the rows below are wider; "+
			"if another character parts the cells, give --delimiter; %s", shown, cure)
	case !most(first, misfits):
		return nil
	}
	fault := fmt.Sprintf("has %s in its header (%s), and most of the first rows do not; %s%s",
		printable.Count(len(names), "cell"), shown, d.escapeAdvice(slices.Concat(first...)), cure)
	if r.options.HeaderMustFit {
		return Errorf("it %s", fault)
	}
	r.content.Warn("header", fault)
	return nil
}

// isTitle reports whether a line has only its first cell, above rows that mostly have more.
func (d Dialect) isTitle(line []byte, below [][]byte) bool {
	// Comments may be many, and so outnumber the rows of a small file.
	below = slices.DeleteFunc(slices.Clone(below), isComment)
	return !d.isWide(line) && most(below, d.isWide)
}

func isComment(line []byte) bool { return bytes.HasPrefix(line, []byte("#")) }

func (d Dialect) isWide(row []byte) bool { return usedWidth(d.cellsOf(row)) > 1 }

// usedWidth counts cells up to the last that is not empty, since spreadsheets pad rows.
func usedWidth(cells [][]byte) int {
	for len(cells) > 0 && len(bytes.TrimSpace(cells[len(cells)-1])) == 0 {
		cells = cells[:len(cells)-1]
	}
	return len(cells)
}

func most(rows [][]byte, holds func([]byte) bool) bool {
	return 2*len(slices.DeleteFunc(slices.Clone(rows), holds)) < len(rows)
}

// SameHeader reports whether two headers differ at most in their quotes and line ends.
func SameHeader(a, b []byte) bool {
	bare := func(header []byte) []byte {
		return bytes.ReplaceAll(bytes.TrimRight(header, "\r\n"), []byte{quote}, nil)
	}
	return bytes.Equal(bare(a), bare(b))
}

// CountNames returns how many of a line's cells are names of a header, how many are not,
// and whether it has every name. A program that prints names may part them otherwise than
// its input did. A number is no name, since data may well equal it.
func (d Dialect) CountNames(line, header []byte) (names, others int, hasAll bool) {
	if d.Quoted = true; bytes.ContainsAny(d.Delimiter, usualDelimiters) {
		d.Delimiter = nil
	}
	seen := map[string]bool{}
	for _, name := range d.cellsOf(bytes.TrimSuffix(header, []byte("\r"))) {
		if _, err := strconv.ParseFloat(string(name), 64); err != nil && len(name) > 0 {
			seen[string(name)] = false
		}
	}
	cells, err := (&Cells{Dialect: d}).Split(bytes.TrimSuffix(line, []byte("\r")))
	if err != nil {
		return 0, 1, false
	}
	for _, cell := range cells {
		if _, isName := seen[string(cell)]; isName {
			seen[string(cell)], names = true, names+1
		}
	}
	return names, len(cells) - names, !slices.Contains(slices.Collect(maps.Values(seen)), false)
}
