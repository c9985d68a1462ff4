package script

import (
	"bytes"
	"fmt"
	"io"

	"github.com/mrmini/mrmini/internal/attempt"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/printable"
)

// batchSize is how many bytes go to or come from a command at a time.
const batchSize = 128 << 10

// A lineWriter writes lines in batches. Its buffer grows as needed, so a small
// task pays for no large one.
type lineWriter struct {
	*format
	out   io.Writer
	batch []byte
	lines int64
}

func (f *format) newLineWriter(out io.Writer) *lineWriter { return &lineWriter{format: f, out: out} }

func (w *lineWriter) write(r record, separator []byte) error {
	w.batch = w.appendLine(w.batch, r, separator)
	return w.endLine()
}

func (w *lineWriter) writeText(prefix, text []byte) error {
	w.batch = append(append(w.batch, prefix...), text...)
	return w.endLine()
}

func (w *lineWriter) endLine() error {
	w.batch = append(w.batch, '\n')
	w.lines++
	if len(w.batch) < batchSize {
		return nil
	}
	return w.flush()
}

func (w *lineWriter) flush() error {
	if len(w.batch) == 0 {
		return nil
	}
	_, err := w.out.Write(w.batch)
	w.batch = w.batch[:0]
	return err
}

// A lineSplitter cuts what is written to it into lines, and hands each on
// without its end. A line is valid until take returns.
type lineSplitter struct {
	*format
	take func(line []byte) error

	unfinished []byte
	afterCR    bool   // the last write ended in a CR that ended a line
	withoutCR  []byte // a buffer for replaceCR
}

func (f *format) newLineSplitter(take func(line []byte) error) *lineSplitter {
	return &lineSplitter{format: f, take: take}
}

func (s *lineSplitter) Write(data []byte) (int, error) {
	rest := data
	if s.hadoop && (s.afterCR || bytes.IndexByte(data, '\r') >= 0) {
		rest = s.replaceCR(data)
	}
	for {
		end := bytes.IndexByte(rest, '\n')
		if end < 0 {
			s.unfinished = append(s.unfinished, rest...)
			return len(data), s.checkLength(s.unfinished)
		}
		line := rest[:end]
		if len(s.unfinished) > 0 {
			line = append(s.unfinished, line...)
			s.unfinished = line[:0]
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
	return &attempt.UserError{
		Err: fmt.Errorf("a line of output is over the limit of %s (%s); it begins \"%s\"",
			config.FormatSize(int64(s.lineLimit)), config.RecordLimit.Name, printable.Short(line, 40)),
		Hint:       "end each record with a newline, or raise " + config.RecordLimit.Name,
		FromRecord: true,
	}
}
