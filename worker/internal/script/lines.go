package script

import (
	"bufio"
	"bytes"
	"fmt"
	"runtime/debug"
	"unicode/utf8"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

// batchSize is how many bytes go to or come from a command at a time.
const batchSize = 128 << 10

// hugeLine is the size from which a buffer matters to a worker's peak memory.
const hugeLine = 4 << 20

// A lineWriter writes lines in batches.
type lineWriter struct {
	*options
	*bufio.Writer
	lines int64

	onItem func() error // nil unless it feeds a command whose failure a search may follow
}

// beginItem must come before each line of a command's input.
func (w *lineWriter) beginItem() error {
	if w.onItem == nil {
		return nil
	}
	return w.onItem()
}

// writeLine joins some pieces and a line end.
func (w *lineWriter) writeLine(pieces ...[]byte) error {
	for _, piece := range pieces {
		_, _ = w.Write(piece) // An error stays for the next call.
	}
	w.lines++
	return w.WriteByte('\n')
}

func (w *lineWriter) writePair(key, tail, separator []byte) error {
	if len(tail) == 0 && !w.hadoopLines {
		return w.writeLine(key)
	}
	return w.writeLine(key, separator, valueOf(tail))
}

func (w *lineWriter) writeForReducer(key, tail []byte) error {
	if w.reducesKeysOnly {
		return w.writeLine(key)
	}
	return w.writePair(key, tail, w.reduceInputSeparator)
}

// A lineSplitter cuts what is written to it into lines, and hands each on
// without its end. A line is valid until take returns.
type lineSplitter struct {
	*options
	take func(line []byte) error

	start      []byte // of all that was written
	unfinished []byte
	afterCR    bool   // the last write ended in a CR that ended a line
	withoutCR  []byte // a buffer for replaceCR
}

func (s *lineSplitter) Write(data []byte) (int, error) {
	const startSize = 4 << 10
	s.start = append(s.start, data[:min(len(data), startSize-len(s.start))]...)
	rest := data
	if s.hadoopLines && (s.afterCR || bytes.IndexByte(data, '\r') >= 0) {
		rest = s.replaceCR(data)
	}
	for {
		end := bytes.IndexByte(rest, '\n')
		if end < 0 {
			s.extend(rest)
			return len(data), s.checkLength(s.unfinished)
		}
		line := rest[:end]
		if len(s.unfinished) > 0 {
			s.extend(line)
			line, s.unfinished = s.unfinished, s.unfinished[:0]
		}
		if len(line) > s.lineLimit {
			return 0, s.checkLength(line)
		}
		if err := s.take(line); err != nil {
			return 0, err
		}
		rest = rest[end+1:]
	}
}

// looksBinary spares text in which NULs part the fields.
func (s *lineSplitter) looksBinary() bool {
	for rest := s.start; utf8.FullRune(rest); {
		r, size := utf8.DecodeRune(rest)
		if r == utf8.RuneError && size == 1 {
			return bytes.IndexByte(s.start, 0) >= 0
		}
		rest = rest[size:]
	}
	return false
}

// extend adds to the unfinished line. A huge line's buffer grows in few steps, and
// leaves no garbage: append's small steps would leave several times the line.
func (s *lineSplitter) extend(piece []byte) {
	if needed := len(s.unfinished) + len(piece); needed > cap(s.unfinished) && needed >= hugeLine {
		size := max(needed, min(4*needed, s.lineLimit)) + batchSize
		s.unfinished = append(make([]byte, 0, size), s.unfinished...)
		debug.FreeOSMemory()
	}
	s.unfinished = append(s.unfinished, piece...)
}

// finish hands on a last line that has no end.
func (s *lineSplitter) finish() error {
	if len(s.unfinished) == 0 {
		return nil
	}
	return s.take(s.unfinished)
}

// replaceCR returns data with LF for each CRLF and each other CR.
func (s *lineSplitter) replaceCR(data []byte) []byte {
	s.withoutCR = s.withoutCR[:0]
	for _, b := range data {
		switch {
		case b == '\r':
			s.withoutCR = append(s.withoutCR, '\n')
		case b != '\n' || !s.afterCR:
			s.withoutCR = append(s.withoutCR, b)
		}
		s.afterCR = b == '\r'
	}
	return s.withoutCR
}

func (s *lineSplitter) checkLength(line []byte) error {
	if len(line) <= s.lineLimit {
		return nil
	}
	return &engine.UserError{
		Err: fmt.Errorf("a line of output is over the limit of %s (%s); it begins \"%s\"",
			config.FormatSize(int64(s.lineLimit)), config.RecordLimit.Name, printable.Short(line, 40)),
		Hint:       "end each record with a newline, or raise " + config.RecordLimit.Name,
		FromRecord: true,
	}
}
