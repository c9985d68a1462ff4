package script

import (
	"bytes"
	"io"
	"strconv"
)

const (
	longestReport = 64 << 10 // a longer line is only logged
	endKept       = 512      // bytes of stderr from which an error quotes
)

// A reporter takes what a command says in its reporter lines.
type reporter interface {
	Count(group, name string, n int64) error
	SetStatus(status string)
	Warn(text string)
}

// A stderrFilter acts on the reporter lines in what is written to it, and logs
// the rest at once, in bulk, in bounded memory.
type stderrFilter struct {
	reporter reporter
	log      io.Writer
	prefix   []byte
	next     []byte // a newline and prefix

	held    []byte // an unfinished line that may be a reporter line
	midLine bool   // the start of the current line has been logged
	end     []byte // the end of what has been logged
}

func newStderrFilter(r reporter, log io.Writer, prefix string) *stderrFilter {
	return &stderrFilter{reporter: r, log: log, prefix: []byte(prefix), next: []byte("\n" + prefix)}
}

func (f *stderrFilter) Write(data []byte) (int, error) {
	rest := data
	if len(f.held) > 0 {
		rest, f.held = append(f.held, data...), f.held[:0]
	}
	for len(rest) > 0 {
		if f.midLine || !bytes.HasPrefix(rest, f.prefix[:min(len(rest), len(f.prefix))]) {
			rest = f.logOrdinaryLines(rest)
			continue
		}
		end := bytes.IndexByte(rest[:min(len(rest), longestReport)], '\n')
		switch {
		case end >= 0:
			if err := f.report(rest[:end+1]); err != nil {
				return 0, err
			}
			rest = rest[end+1:]
		case len(rest) >= longestReport:
			rest = f.logOrdinaryLines(rest)
		default:
			f.held, rest = append(f.held, rest...), nil
		}
	}
	return len(data), nil
}

// finish deals with a last line that has no end.
func (f *stderrFilter) finish() error {
	if len(f.held) == 0 {
		return nil
	}
	return f.report(f.held)
}

// logOrdinaryLines logs text up to a later line that may be a reporter line,
// and returns the rest.
func (f *stderrFilter) logOrdinaryLines(text []byte) []byte {
	end := bytes.Index(text, f.next)
	if end < 0 {
		end = bytes.LastIndexByte(text, '\n')
	}
	if f.midLine = end < 0; f.midLine {
		end = len(text) - 1
	}
	f.logText(text[:end+1])
	return text[end+1:]
}

func (f *stderrFilter) logText(text []byte) {
	_, _ = f.log.Write(text) // A job does not fail for want of a log.
	f.end = append(f.end, text[max(0, len(text)-endKept):]...)
	f.end = f.end[max(0, len(f.end)-endKept):]
}

// report acts on a reporter line, or logs a line that is not one.
func (f *stderrFilter) report(line []byte) error {
	if body, ok := bytes.CutPrefix(line, f.prefix); ok {
		if status, ok := bytes.CutPrefix(body, []byte("status:")); ok {
			f.reporter.SetStatus(string(bytes.TrimSpace(status)))
			return nil
		}
		if counter, ok := bytes.CutPrefix(body, []byte("counter:")); ok {
			group, rest, _ := bytes.Cut(bytes.TrimSpace(counter), []byte(","))
			name, amount, _ := bytes.Cut(rest, []byte(","))
			if n, err := strconv.ParseInt(string(bytes.TrimSpace(amount)), 10, 64); err == nil {
				return f.reporter.Count(string(group), string(name), n)
			}
			f.reporter.Warn("a counter line is not of the form " + string(f.prefix) + "counter:GROUP,NAME,AMOUNT, so it went to the log uncounted")
		}
	}
	f.logText(line)
	return nil
}

// lastLine returns the end of the last logged line that is not blank.
func (f *stderrFilter) lastLine() []byte {
	text := bytes.TrimSpace(f.end)
	return text[bytes.LastIndexByte(text, '\n')+1:]
}
