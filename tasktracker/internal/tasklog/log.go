// Package tasklog keeps what an attempt prints: bounded, and readable at any time.
package tasklog

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"os"
	"sync"
	"time"
)

const (
	longestTail = 1 << 20 // bounds a log's memory, whatever its limit
	excerptSize = 4 << 10
	// saveDelay is how much of an overlong log a killed tracker can lose.
	saveDelay = time.Second
)

// A Log is the log of a running attempt. Its file is always plain text: all that
// was printed or, past the limit, the head, a line about the gap, and the tail.
//
// Errors of the file are ignored. A lost log must not fail its attempt, and the
// directory's check finds the cause.
type Log struct {
	head, tail int64 // the most that is kept of each

	mu     sync.Mutex
	file   *os.File
	size   int64       // of all that was printed
	recent []byte      // ends with the tail, and with the excerpt
	saving *time.Timer // set while the file's tail is out of date
}

// New starts a log in a file, of which it keeps about limit bytes; 0 is no limit.
func New(file *os.File, limit int64) *Log {
	if limit == 0 {
		return &Log{file: file, head: math.MaxInt64}
	}
	tail := min(limit/2, longestTail)
	return &Log{file: file, head: limit - tail, tail: tail}
}

// Write never fails.
func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if room := l.head + l.tail - l.size; room > 0 {
		_, _ = l.file.Write(p[:min(room, int64(len(p)))])
	}
	l.size += int64(len(p))
	l.recent = append(l.recent, p...)
	if keep := max(l.tail, excerptSize); int64(len(l.recent)) > 2*keep {
		l.recent = append(l.recent[:0], last(l.recent, keep)...)
	}
	if l.size > l.head+l.tail && l.saving == nil {
		l.saving = time.AfterFunc(saveDelay, l.save)
	}
	return len(p), nil
}

// save never shortens the file, as the line about the gap only grows.
func (l *Log) save() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.saving != nil {
		l.saving.Stop()
		l.saving = nil
		_, _ = l.file.WriteAt(l.afterHead(), l.head)
	}
}

func (l *Log) afterHead() []byte {
	var text []byte
	if gap := l.size - l.head - l.tail; gap > 0 {
		text = fmt.Appendf(nil, "\n[... %d bytes left out ...]\n", gap)
	}
	return append(text, last(l.recent, min(l.tail, max(0, l.size-l.head)))...)
}

// Snapshot returns the log as it is now, given a reader of its file. It takes from that
// only the head, which will not change.
func (l *Log) Snapshot(file io.Reader) io.Reader {
	l.mu.Lock()
	defer l.mu.Unlock()
	return io.MultiReader(io.LimitReader(file, min(l.size, l.head)), bytes.NewReader(l.afterHead()))
}

// Excerpt returns the last few lines, for a report of failure.
func (l *Log) Excerpt() []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	excerpt := last(l.recent, excerptSize)
	if _, lines, _ := bytes.Cut(excerpt, []byte{'\n'}); l.size > excerptSize && len(lines) > 0 {
		excerpt = lines
	}
	return bytes.Clone(excerpt)
}

// Close completes the file.
func (l *Log) Close() {
	l.save()
	l.file.Close()
}

func last(text []byte, n int64) []byte { return text[max(0, int64(len(text))-n):] }
