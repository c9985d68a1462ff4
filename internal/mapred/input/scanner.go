package input

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"runtime/debug"
	"sync"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/unpack"
)

const (
	// maxRead is small enough for the bytes to be in cache when they are used.
	maxRead = 128 << 10
	minRead = 4 << 10

	// hugeLine is the size from which a buffer matters to a worker's peak memory.
	hugeLine = 8 << 20
)

var utf8BOM = []byte("\xef\xbb\xbf")

type buffer [maxRead + minRead]byte

// buffers lets the thousands of files of a packed split share one buffer.
var buffers = sync.Pool{New: func() any { return new(buffer) }}

// A scanner cuts a stream into lines, and stops at the first one that starts at
// or after end. Offsets count from the start of the whole stream.
//
// In general a line takes care: it may end in LF, CRLF, CR or a delimiter of
// several bytes, start with a byte-order mark, run past the buffer, be too long,
// or lie outside the range. Nearly all lines do none of that. So after each
// careful line the scanner works out how far ahead none of it can happen, and up
// to there, simpleEnd, a line costs one search for one byte.
type scanner struct {
	src       io.Reader
	delimiter []byte // empty for LF, CRLF and CR
	limit     int    // the longest line
	end       int64

	pooled    *buffer
	buf       []byte // the bytes in hand
	bufOffset int64  // the offset of buf[0]
	pos       int    // where the next line starts in buf
	srcEnd    error  // what src gave after the bytes in hand: io.EOF or a failure

	simpleEnd        int
	simpleTerminator byte
	// buf[pos:noCRBefore] holds no CR, so that no byte is searched for one twice.
	noCRBefore int

	// The current line starts at buf[lineStart], perhaps with a byte-order mark.
	// Its text is buf[textStart:textEnd], and its terminator buf[textEnd:pos].
	lineStart, textStart, textEnd int

	linesBefore int64 // the lines before the first that next gave, or unknownLines
	lines       int64 // that next has given
	loneCRs     int64 // lines that ended in a CR with no LF
	otherEnds   int64 // lines with no terminator, or with one that is part of a record
}

const unknownLines = -1

// newScanner takes the lines from src, which stands at an offset of the file.
func (o *Options) newScanner(src io.Reader, offset int64) *scanner {
	pooled := buffers.Get().(*buffer)
	s := &scanner{
		src: src, delimiter: o.RecordDelimiter, limit: o.RecordLimit, end: math.MaxInt64,
		pooled: pooled, buf: pooled[:0], bufOffset: offset, simpleTerminator: '\n',
	}
	if len(s.delimiter) > 0 {
		s.simpleTerminator = s.delimiter[0]
	}
	return s
}

// release gives up the buffer, and with it the current line.
func (s *scanner) release() {
	buffers.Put(s.pooled)
	*s = scanner{bufOffset: s.position()}
}

// position returns the offset of the next line.
func (s *scanner) position() int64 { return s.bufOffset + int64(s.pos) }

// asRecord makes a record the current line. Returning one would copy it for every line.
func (s *scanner) asRecord(record *Record) {
	record.Data, record.Offset, record.Line = s.text(), s.bufOffset+int64(s.lineStart), s.lineNumber()
}

// lineNumber is that of the current line, or 0 if it is unknown.
func (s *scanner) lineNumber() int64 {
	if s.linesBefore == unknownLines {
		return 0
	}
	return s.linesBefore + s.lines
}

// takeTerminatorAsText returns the current line's terminator, which a format has
// found to be part of a record.
func (s *scanner) takeTerminatorAsText() []byte {
	if s.endsInLoneCR() {
		s.loneCRs--
	}
	s.otherEnds++
	return s.buf[s.textEnd:s.pos]
}

func (s *scanner) endsInLoneCR() bool {
	return len(s.delimiter) == 0 && s.pos == s.textEnd+1 && s.buf[s.textEnd] == '\r'
}

// hasMixedLineEnds reports whether some lines ended in a lone CR, and some in LF.
func (s *scanner) hasMixedLineEnds() bool { return s.loneCRs > 0 && s.loneCRs+s.otherEnds < s.lines }

// stopAt changes the offset at or after which no line is given.
func (s *scanner) stopAt(end int64) {
	s.end = end
	s.findSimpleEnd()
}

// text returns the current line without its terminator. It is valid until next.
func (s *scanner) text() []byte { return s.buf[s.textStart:s.textEnd] }

// next moves to the next line. After the last it returns io.EOF.
func (s *scanner) next() error {
	length := bytes.IndexByte(s.buf[s.pos:s.simpleEnd], s.simpleTerminator)
	if length < 0 {
		return s.nextCarefully()
	}
	s.lineStart, s.textStart, s.textEnd = s.pos, s.pos, s.pos+length
	s.pos = s.textEnd + 1
	s.lines++
	return nil
}

func (s *scanner) nextCarefully() error {
	if s.position() >= s.end {
		return io.EOF
	}
	length, terminatorWidth, err := s.bufferLine()
	if err != nil {
		return err
	}
	s.lineStart, s.textStart, s.textEnd = s.pos, s.pos, s.pos+length
	if s.position() == 0 && bytes.HasPrefix(s.text(), utf8BOM) {
		s.textStart += len(utf8BOM)
	}
	if len(s.text()) > s.limit {
		return s.tooLong(s.position())
	}
	if len(s.text()) == 0 && terminatorWidth == 0 {
		return io.EOF
	}
	s.pos = s.textEnd + terminatorWidth
	s.lines++
	if s.endsInLoneCR() {
		s.loneCRs++
	} else if terminatorWidth == 0 {
		s.otherEnds++
	}
	s.findSimpleEnd()
	return nil
}

func (s *scanner) tooLong(offset int64) error {
	return &formatError{fmt.Errorf("the record at offset %d is longer than %d bytes; "+
		"raise %s, or check the record delimiter", offset, s.limit, config.RecordLimit.Name)}
}

// bufferLine reads until the line at pos is in hand or clearly too long. It
// returns the lengths of the line and of its terminator, if it has one.
func (s *scanner) bufferLine() (length, terminatorWidth int, err error) {
	for {
		at, width := s.findTerminator(s.pos + length)
		length = at - s.pos
		switch {
		case width > 0, length > s.limit+len(utf8BOM):
			return length, width, nil
		case s.srcEnd != nil:
			return len(s.buf) - s.pos, 0, s.readFailure()
		}
		s.fill()
	}
}

// skipTo passes over the lines that start before offset, however long they are,
// but reads no further than the range needs.
func (s *scanner) skipTo(offset int64) error {
	defer s.findSimpleEnd()
	for s.position() < s.end {
		at, width := s.findTerminator(s.pos)
		s.pos = at + width
		found := width > 0
		switch {
		case found && s.position() >= offset:
			return nil
		case found, s.position() >= s.end:
			continue
		case s.srcEnd != nil:
			s.pos = len(s.buf)
			return s.readFailure()
		}
		s.fill()
	}
	return nil
}

// skipLinesWithout passes over lines in hand that lack a byte and end by an offset.
// It counts them, and is much faster than next. It may stop sooner, or do nothing.
func (s *scanner) skipLinesWithout(b byte, offset int64) {
	inHand := min(offset-s.bufOffset, int64(len(s.buf)), int64(s.pos+s.limit))
	if len(s.delimiter) > 0 || s.loneCRs > 0 || inHand <= int64(s.pos) {
		return
	}
	lines := s.buf[s.pos:inHand]
	if i := bytes.IndexByte(lines, b); i >= 0 {
		lines = lines[:i]
	}
	lines = lines[:bytes.LastIndexByte(lines, '\n')+1]
	mayHoldCR := s.pos+len(lines) > s.noCRBefore
	if mayHoldCR && bytes.Count(lines, []byte("\r")) != bytes.Count(lines, []byte("\r\n")) {
		return
	}
	s.lines += int64(bytes.Count(lines, []byte("\n")))
	s.pos += len(lines)
	s.simpleEnd = max(s.simpleEnd, s.pos)
}

// readFailure returns nil if src has ended cleanly.
func (s *scanner) readFailure() error {
	if unpack.IsEnd(s.srcEnd) {
		return nil
	}
	return s.srcEnd
}

// findTerminator returns the place and width of the first terminator in
// buf[from:]. With none in hand the width is 0, and the place is where one may
// yet begin.
func (s *scanner) findTerminator(from int) (at, width int) {
	if len(s.delimiter) > 0 {
		if i := bytes.Index(s.buf[from:], s.delimiter); i >= 0 {
			return from + i, len(s.delimiter)
		}
		return max(from, len(s.buf)-len(s.delimiter)+1), 0
	}
	cr := s.findCR(from)
	if i := bytes.IndexByte(s.buf[from:cr], '\n'); i >= 0 {
		return from + i, 1
	}
	rest := s.buf[cr:]
	mayBecomeCRLF := len(rest) == 1 && s.srcEnd == nil
	switch {
	case len(rest) == 0, mayBecomeCRLF:
		return cr, 0
	case len(rest) > 1 && rest[1] == '\n':
		return cr, 2
	}
	return cr, 1
}

// findCR returns the place of the first CR in buf[from:], or len(buf).
func (s *scanner) findCR(from int) int {
	s.noCRBefore = max(s.noCRBefore, from)
	if s.noCRBefore == len(s.buf) || s.buf[s.noCRBefore] == '\r' {
		return s.noCRBefore
	}
	if i := bytes.IndexByte(s.buf[s.noCRBefore:], '\r'); i >= 0 {
		s.noCRBefore += i
	} else {
		s.noCRBefore = len(s.buf)
	}
	return s.noCRBefore
}

func (s *scanner) findSimpleEnd() {
	oneByteTerminatorsEnd := s.pos
	switch len(s.delimiter) {
	case 0:
		oneByteTerminatorsEnd = s.findCR(s.pos)
	case 1:
		oneByteTerminatorsEnd = len(s.buf)
	}
	rangeEnd := int(min(s.end-s.bufOffset, int64(len(s.buf))))
	longestLineEnd := s.pos + s.limit
	s.simpleEnd = max(s.pos, min(oneByteTerminatorsEnd, rangeEnd, longestLineEnd))
}

// fill drops the bytes before pos and reads more.
func (s *scanner) fill() {
	if s.pos > 0 {
		s.buf = s.buf[:copy(s.buf, s.buf[s.pos:])]
		s.bufOffset += int64(s.pos)
		s.noCRBefore = max(0, s.noCRBefore-s.pos)
		s.pos, s.simpleEnd = 0, 0
	}
	held := len(s.buf)
	if cap(s.buf)-held < minRead {
		s.grow()
	}
	// Near the end of the range read little, so that a short range is cheap. A
	// line that runs past the end doubles what is held with each read.
	leftInRange := s.end - s.bufOffset - int64(held)
	wanted := int(min(maxRead, max(leftInRange, int64(held)))) + minRead
	n, err := s.src.Read(s.buf[held:min(held+wanted, cap(s.buf))])
	s.buf, s.srcEnd = s.buf[:held+n], err
}

// grow quadruples the buffer, up to what the longest line needs.
func (s *scanner) grow() {
	held := len(s.buf)
	longestLine := len(utf8BOM) + s.limit + len(s.delimiter)
	size := max(held, min(4*held, longestLine)) + maxRead
	s.buf = append(make([]byte, 0, size), s.buf...)
	if held >= hugeLine {
		debug.FreeOSMemory() // the buffers that it has outgrown
	}
}
