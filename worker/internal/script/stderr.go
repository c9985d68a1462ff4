package script

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/mrmini/mrmini/internal/base/printable"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const (
	longestReport = 64 << 10 // a longer line is only logged
	tailSize      = 512      // bytes of stderr from which an error quotes
	longestSample = 200      // bytes of a line in a sample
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
	// If copied is set, it is logged as original: the user knows nothing of a file's copy.
	copied, original []byte

	held     []byte // an unfinished line that may be a reporter line
	midLine  bool   // the start of the current line has been logged
	tail     []byte // the end of what has been logged
	head     []byte // its start, less white space
	newlines int    // in what has been logged
}

func newStderrFilter(r reporter, log io.Writer, prefix string) *stderrFilter {
	return &stderrFilter{reporter: r, log: log, prefix: []byte(prefix)}
}

func (f *stderrFilter) Write(data []byte) (int, error) {
	text := data
	if len(f.held) > 0 {
		text, f.held = append(f.held, data...), nil
	}
	var logged, end int // offsets in text
	for line := range bytes.Lines(text) {
		end += len(line)
		mayBeReport := bytes.HasPrefix(line, f.prefix) || bytes.HasPrefix(f.prefix, line)
		isWhole := line[len(line)-1] == '\n'
		if f.midLine || !mayBeReport || len(line) > longestReport {
			f.midLine = !isWhole
			continue
		}
		f.logText(text[logged : end-len(line)])
		if logged = end; !isWhole {
			f.held = slices.Clone(line)
		} else if err := f.report(line); err != nil {
			return 0, err
		}
	}
	f.logText(text[logged:])
	return len(data), nil
}

// finish deals with a last line that has no end.
func (f *stderrFilter) finish() error {
	if len(f.held) == 0 {
		return nil
	}
	return f.report(f.held)
}

func (f *stderrFilter) logText(text []byte) {
	if len(text) == 0 {
		return
	}
	if len(f.copied) > 0 {
		text = bytes.ReplaceAll(text, f.copied, f.original)
	}
	_, _ = f.log.Write(text) // A job does not fail for want of a log.
	f.newlines += bytes.Count(text, []byte("\n"))
	start := text
	if len(f.head) == 0 {
		start = bytes.TrimLeft(text, " \t\r\n")
	}
	f.head = append(f.head, start[:min(len(start), tailSize-len(f.head))]...)
	f.tail = append(f.tail, lastBytes(text, tailSize)...)
	f.tail = lastBytes(f.tail, tailSize)
}

func lastBytes(text []byte, n int) []byte { return text[max(0, len(text)-n):] }

// report acts on a reporter line, or logs a line that is not one.
func (f *stderrFilter) report(line []byte) error {
	body, hasPrefix := bytes.CutPrefix(line, f.prefix)
	status, isStatus := bytes.CutPrefix(body, []byte("status:"))
	counter, isCounter := bytes.CutPrefix(body, []byte("counter:"))
	switch {
	case hasPrefix && isStatus:
		f.reporter.SetStatus(string(bytes.TrimSpace(status)))
		return nil
	case hasPrefix && isCounter:
		group, rest, _ := bytes.Cut(bytes.TrimSpace(counter), []byte(","))
		name, amount, _ := bytes.Cut(rest, []byte(","))
		n, err := strconv.ParseInt(string(bytes.TrimSpace(amount)), 10, 64)
		if err == nil {
			return f.reporter.Count(string(group), string(name), n)
		}
		form := string(f.prefix) + "counter:GROUP,NAME,AMOUNT"
		f.reporter.Warn("a counter line is not of the form " + form + ", so it went to the log uncounted")
	}
	f.logText(line)
	return nil
}

// lastLines returns the end of what has been logged: at most n lines, with " / "
// between them, and no white space after the last.
func (f *stderrFilter) lastLines(n int) []byte {
	lines := bytes.Split(bytes.TrimSpace(f.tail), []byte("\n"))
	return bytes.Join(lines[max(0, len(lines)-n):], []byte(" / "))
}

// sample quotes the first and the last line that have been logged, which is where
// programs tell of trouble. It is empty if there was only white space.
func (f *stderrFilter) sample() string {
	if len(f.head) == 0 {
		return ""
	}
	first, _, _ := bytes.Cut(f.head, []byte("\n"))
	sample := printable.Short(bytes.TrimSpace(first), longestSample)
	lines := f.newlines
	if !bytes.HasSuffix(f.tail, []byte("\n")) {
		lines++
	}
	if lines > 1 {
		sample += fmt.Sprintf(" (%s, the last: %s)",
			printable.Count(lines, "line"), printable.Short(f.lastLines(1), longestSample))
	}
	return sample
}

// noteStderr tells the job that a command has succeeded but written on stderr. That may
// be the only sign that it dropped a record, as jq does.
func (t *task) noteStderr(cmd command, stderr *stderrFilter) {
	sample := stderr.sample()
	if sample == "" {
		return
	}
	source := cmd.String()
	if cmd.file != "" {
		source += " on " + printable.Line(cmd.file)
	}
	if t.engine.SkipRecords {
		source += ", which went on, so a record that it complains of is not in _skipped"
	}
	t.engine.Add(pb.StandardCounter_COMMANDS_WITH_STDERR, 1)
	t.engine.WarnOnce(pb.StderrTopic, source+": "+sample)
}
