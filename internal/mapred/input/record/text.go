package record

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"unicode/utf8"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/unpack"
)

// headSize is how much of a text counts as near its start.
const headSize = 32 << 10

// A text is the Records of any format whose records are made of lines.
type text struct {
	window
	pooled  *buffer
	content Content
	options *Options
	layout  Layout

	ends       lineEnds
	checksUTF8 bool
	end        int64 // no line is given that starts here or later
	lineNumber int64 // of the next line; negative if it is unknown

	parse parser
	// joinsOnlyInQuotes says that a line with no quote ends the record that it starts.
	joinsOnlyInQuotes bool
}

// A parser takes the lines of one record from text.line, and sets the record's data. It
// passes on the errors of line: after errShort it is called again, from the same place.
type parser func(into *Record) error

var (
	errShort    = errors.New("the line is not all in hand")
	errNoRecord = errors.New("the lines are no record") // from a parser, which is to go on
)

func newText(content Content, options *Options, quoted bool) *text {
	decoded, converted := toUTF8(content, options.Encoding)
	t := &text{
		pooled: buffers.Get().(*buffer), content: content, options: options,
		checksUTF8: converted || options.Encoding != nil, end: math.MaxInt64, lineNumber: 1,
	}
	t.window = window{src: decoded, buf: t.pooled[:0]}
	t.fill(headSize, options.Limit)
	t.ends = lineEndsOf(t.head(), options, quoted)
	if content.ReaderFrom != nil && !converted {
		t.layout.Cutting = AtAnyByte
	}
	if t.ends.overlaps() {
		t.cutOnlyBetweenRecords()
	}
	return t
}

// head returns the bytes that tell what kind of text this is. It is valid until a record is read.
func (t *text) head() []byte {
	if t.content.Saved { // It is always ordinary text, in which LF ends lines.
		return onlyLF.terminator
	}
	return t.buf[:min(len(t.buf), headSize)]
}

func (t *text) cutOnlyBetweenRecords() {
	if t.layout.Cutting == AtAnyByte {
		t.layout.Cutting = BetweenRecords
	}
}

// start takes the lines to skip, has any readHeader take what else precedes the file's
// records, and goes to the first that is wanted. It closes t if it fails.
func (t *text) start(parse parser, readHeader func() error) (_ Records, err error) {
	t.parse = t.parseLine
	for i := 0; i < t.options.SkipLines && err == nil; i++ {
		err = t.Next(new(Record))
	}
	if t.parse = parse; err == nil && readHeader != nil {
		err = readHeader()
	}
	if t.end = t.content.To; err == nil && t.Position() < t.content.From && t.layout.Cutting != Never {
		err = t.enterRange()
	}
	if err != nil && !unpack.IsEnd(err) {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *text) enterRange() error {
	from := t.content.From
	if t.content.LinesBefore > 0 {
		t.lineNumber = t.content.LinesBefore + 1
		return t.jump(from)
	}
	if t.layout.Cutting == AtAnyByte {
		if err := t.jump(max(0, from-int64(len(t.ends.terminator)))); err != nil {
			return err
		}
	}
	// Pass over the lines that start before the range, however long, but no further than its end.
	for t.lineNumber = math.MinInt64; t.Position() < t.end; {
		start := t.pos
		_, err := t.line()
		switch {
		case errors.Is(err, errShort):
			t.pos = max(start, len(t.buf)-len(t.ends.terminator))
			t.fill(t.end-t.Position(), t.options.Limit)
		case err != nil || t.Position() >= from:
			return err
		}
	}
	return nil
}

func (t *text) jump(to int64) error {
	src, err := t.content.ReaderFrom(to)
	t.window = window{src: src, buf: t.buf[:0], bufOffset: to}
	return err
}

// line takes the next line, and returns it without its end. After the last it returns io.EOF.
func (t *text) line() ([]byte, error) {
	rest := t.buf[t.pos:]
	// Nearly every line is like this, and is spared the rest.
	if position := t.Position(); t.ends.crlf && !t.ends.loneCR && 0 < position && position < t.end {
		if length := bytes.IndexByte(rest, '\n'); length > 0 && rest[length-1] != '\r' {
			t.pos, t.lineNumber = t.pos+length+1, t.lineNumber+1
			return rest[:length], nil
		}
	}
	length, endWidth := t.ends.index(rest)
	if t.Position() >= t.end {
		return nil, io.EOF
	}
	// At the end of what is in hand, even a CR may yet become CRLF.
	if length+endWidth == len(rest) && (endWidth == 0 || t.ends.loneCR) {
		switch isEmpty := endWidth == 0 && (length == 0 || t.Position() == 0 && string(rest) == utf8Mark); {
		case t.srcEnd == nil:
			return nil, errShort
		case isEmpty || endWidth == 0 && !unpack.IsEnd(t.srcEnd):
			return nil, t.srcEnd
		}
	}
	line := rest[:length]
	if t.Position() == 0 {
		line = bytes.TrimPrefix(line, []byte(utf8Mark))
	}
	t.pos, t.lineNumber = t.pos+length+endWidth, t.lineNumber+1
	return line, nil
}

func (t *text) parseLine(into *Record) (err error) {
	into.Data, err = t.line()
	return err
}

func (t *text) Next(into *Record) error {
	for limit := t.options.Limit; ; {
		start, lineNumber := t.pos, t.lineNumber
		into.Offset, into.Line, into.Unended = t.Position(), max(0, lineNumber), false
		switch err := t.parse(into); {
		case err == nil && len(into.Data) <= limit && (!t.checksUTF8 || utf8.Valid(into.Data)):
			return nil
		case err == nil && len(into.Data) <= limit:
			return notOfEncoding(into)
		case err == nil, errors.Is(err, errShort) && t.isOverLimit(start):
			return Errorf("the record at offset %d is longer than %d bytes; "+
				"raise %s, or check the record delimiter", into.Offset, limit, config.RecordLimit.Name)
		case errors.Is(err, errShort):
			t.pos, t.lineNumber = start, lineNumber
			t.fill(t.end-t.Position(), limit)
		case !errors.Is(err, errNoRecord):
			return err
		}
	}
}

// isOverLimit reports whether a record that is not all in hand is too long already.
func (t *text) isOverLimit(start int) bool {
	ends := (len(t.ends.terminator) + len("\r")) * max(1, t.options.GroupSize)
	return len(t.buf)-start > len(utf8Mark)+t.options.Limit+ends
}

func notOfEncoding(bad *Record) error {
	place := fmt.Sprintf("offset %d", bad.Offset)
	if bad.Line > 0 {
		place = fmt.Sprintf("line %d", bad.Line)
	}
	return Errorf("the record at %s has bytes that are not of its encoding (%s); check --encoding: text from "+
		"Windows that is not utf-8 is most often windows-1252", place, printable.Short(bytes.ToValidUTF8(bad.Data, []byte(replacement)), 80))
}

// peek returns the next records in hand, up to most, and leaves them to be read.
func (t *text) peek(parse parser, most int) (first [][]byte) {
	pos, lineNumber := t.pos, t.lineNumber
	for next, err := (Record{}), error(nil); len(first) < most && (err == nil || errors.Is(err, errNoRecord)); {
		next.Offset = t.Position()
		if err = parse(&next); err == nil {
			first = append(first, next.Data)
		}
	}
	t.pos, t.lineNumber = pos, lineNumber
	return first
}

func (t *text) Find(offset int64, into *Record) error {
	for {
		if t.joinsOnlyInQuotes && len(t.ends.terminator) == 1 && !t.ends.loneCR {
			t.skipUnquotedLines(offset)
		}
		if err := t.Next(into); err != nil || into.Offset >= offset {
			return err
		}
	}
}

// skipUnquotedLines counts in bulk the lines in hand that end before a quote, and by an offset.
func (t *text) skipUnquotedLines(offset int64) {
	lines := t.buf[t.pos:max(int64(t.pos), min(offset-t.bufOffset, int64(len(t.buf))))]
	if i := bytes.IndexByte(lines, quote); i >= 0 {
		lines = lines[:i]
	}
	lines = lines[:bytes.LastIndexByte(lines, t.ends.terminator[0])+1]
	t.pos, t.lineNumber = t.pos+len(lines), t.lineNumber+int64(bytes.Count(lines, t.ends.terminator))
}

func (t *text) Layout() Layout { return t.layout }

func (t *text) Close() { buffers.Put(t.pooled) }
