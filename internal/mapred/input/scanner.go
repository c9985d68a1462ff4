package input

import (
	"bytes"
	"errors"
	"io"
	"runtime/debug"
	"sync"
)

const (
	// Slack is the least spare capacity behind a record, so that its users may
	// load whole words past its end.
	Slack = 64

	// maxRead is small enough for the bytes to be in cache when they are used.
	maxRead = 128 << 10
	minRead = 4 << 10

	// hugeRecord is the size from which a buffer matters to a worker's peak memory.
	hugeRecord = 8 << 20
)

var (
	errTooLong = errors.New("record too long")
	utf8BOM    = []byte("\xef\xbb\xbf")
)

type buffer [maxRead + minRead + Slack]byte

// buffers lets the thousands of files of a packed split share one buffer.
var buffers = sync.Pool{New: func() any { return new(buffer) }}

// A scanner cuts a stream into records, and stops at the first one that starts
// at or after end. Offsets count from the start of the whole stream.
type scanner struct {
	src       io.Reader
	delimiter []byte // empty for LF, CRLF and CR
	limit     int    // the longest record
	end       int64

	pooled  *buffer
	buf     []byte // the bytes in hand, with Slack behind them
	base    int64  // the offset of buf[0]
	pos     int    // where the next record starts in buf
	readErr error  // what src gave after the bytes in hand

	// In buf[pos:plain] only the byte stop ends a record, and nothing else needs
	// care: no CR, no byte-order mark, no end of the range, no record too long.
	plain int
	stop  byte
	// buf[pos:noCR] holds no CR, so that no byte is searched for one twice.
	noCR int

	// The current record is buf[from:to]. A byte-order mark lies between its
	// start and from.
	start, from, to int
	err             error
}

func newScanner(src io.Reader, offset, end int64, delimiter []byte, limit int) scanner {
	pooled := buffers.Get().(*buffer)
	s := scanner{src: src, delimiter: delimiter, limit: limit, end: end, pooled: pooled, buf: pooled[:0], base: offset, stop: '\n'}
	if len(delimiter) > 0 {
		s.stop = delimiter[0]
	}
	return s
}

// release gives up the buffer, and with it the current record.
func (s *scanner) release() {
	buffers.Put(s.pooled)
	*s = scanner{base: s.position()}
}

// position returns the offset of the next record.
func (s *scanner) position() int64 { return s.base + int64(s.pos) }

// nextPlain takes the next record if a single search finds it.
func (s *scanner) nextPlain() bool {
	length := bytes.IndexByte(s.buf[s.pos:s.plain], s.stop)
	if length < 0 {
		return false
	}
	s.start, s.from, s.to = s.pos, s.pos, s.pos+length
	s.pos = s.to + 1
	return true
}

// next takes any record.
func (s *scanner) next() bool {
	if s.position() >= s.end || s.err != nil {
		return false
	}
	length, width := s.findEnd()
	s.start, s.from, s.to = s.pos, s.pos, s.pos+length
	if s.position() == 0 && bytes.HasPrefix(s.buf[:length], utf8BOM) {
		s.from = len(utf8BOM)
	}
	if s.to-s.from > s.limit {
		s.err = errTooLong
	}
	if s.err != nil || s.from == s.to+width {
		s.plain = s.pos
		return false
	}
	s.pos = s.to + width
	s.markPlain()
	return true
}

// findEnd reads until the record at pos is in hand or clearly too long. It
// returns the lengths of the record and of its terminator, if it has one.
func (s *scanner) findEnd() (length, width int) {
	for {
		at, width := s.search(s.pos + length)
		length = at - s.pos
		if width > 0 || length > s.limit+len(utf8BOM) {
			return length, width
		}
		if s.readErr != nil {
			s.noteReadError()
			return len(s.buf) - s.pos, 0
		}
		s.fill()
	}
}

// skipTo passes over the records that start before offset, however long they
// are, but reads no further than the range needs.
func (s *scanner) skipTo(offset int64) {
	defer s.markPlain()
	for s.position() < s.end {
		at, width := s.search(s.pos)
		s.pos = at + width
		switch {
		case width > 0 && s.position() >= offset:
			return
		case width > 0, s.position() >= s.end:
		case s.readErr != nil:
			s.noteReadError()
			s.pos = len(s.buf)
			return
		default:
			s.fill()
		}
	}
}

func (s *scanner) noteReadError() {
	if s.readErr != io.EOF { //nolint:errorlint // only a bare EOF is a clean end
		s.err = s.readErr
	}
}

// search returns the place and width of the first terminator in buf[from:].
// With none in hand the width is 0, and the place is where one may yet begin.
func (s *scanner) search(from int) (at, width int) {
	if len(s.delimiter) > 0 {
		if i := bytes.Index(s.buf[from:], s.delimiter); i >= 0 {
			return from + i, len(s.delimiter)
		}
		return max(from, len(s.buf)-len(s.delimiter)+1), 0
	}
	cr := s.nextCR(from)
	if i := bytes.IndexByte(s.buf[from:cr], '\n'); i >= 0 {
		return from + i, 1
	}
	switch rest := s.buf[cr:]; {
	case len(rest) == 0, len(rest) == 1 && s.readErr == nil:
		return cr, 0
	case len(rest) > 1 && rest[1] == '\n':
		return cr, 2
	}
	return cr, 1
}

// nextCR returns the place of the first CR in buf[from:], or len(buf).
func (s *scanner) nextCR(from int) int {
	s.noCR = max(s.noCR, from)
	if s.noCR < len(s.buf) && s.buf[s.noCR] != '\r' {
		if i := bytes.IndexByte(s.buf[s.noCR:], '\r'); i >= 0 {
			s.noCR += i
		} else {
			s.noCR = len(s.buf)
		}
	}
	return s.noCR
}

func (s *scanner) markPlain() {
	var plain int
	switch len(s.delimiter) {
	case 0:
		plain = s.nextCR(s.pos)
	case 1:
		plain = len(s.buf)
	}
	s.plain = max(s.pos, int(min(int64(min(plain, s.pos+s.limit)), s.end-s.base)))
}

// fill drops the bytes before pos and reads more.
func (s *scanner) fill() {
	if s.pos > 0 {
		s.buf = s.buf[:copy(s.buf, s.buf[s.pos:])]
		s.base += int64(s.pos)
		s.noCR = max(0, s.noCR-s.pos)
		s.pos, s.plain = 0, 0
	}
	held := len(s.buf)
	if cap(s.buf)-Slack-held < minRead {
		longest := s.limit + len(utf8BOM) + len(s.delimiter)
		s.buf = append(make([]byte, 0, max(held, min(4*held, longest))+maxRead+Slack), s.buf...)
		if held >= hugeRecord {
			debug.FreeOSMemory() // the buffers that it has outgrown
		}
	}
	// Near the end of the range read little, so that a short range is cheap.
	wanted := int(min(maxRead, max(s.end-s.base, 2*int64(held))-int64(held))) + minRead
	n, err := s.src.Read(s.buf[held:min(held+wanted, cap(s.buf)-Slack)])
	s.buf, s.readErr = s.buf[:held+n], err
}

// peek returns the bytes in hand at the start of a stream: n or more, if it has
// that many.
func (s *scanner) peek(n int) []byte {
	for len(s.buf) < n && s.readErr == nil {
		s.fill()
	}
	return s.buf
}

// restartThrough makes the scanner read its stream anew, through a decoder.
// Only peek may come before it.
func (s *scanner) restartThrough(decode func(io.Reader) io.Reader) {
	rest := s.src
	if s.readErr != nil {
		rest = failedReader{s.readErr}
	}
	s.src = decode(io.MultiReader(bytes.NewReader(bytes.Clone(s.buf)), rest))
	s.buf, s.readErr = s.buf[:0], nil
}

type failedReader struct{ err error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.err }
