package render

import (
	"io"
	"unicode/utf8"

	"github.com/mrmini/mrmini/internal/base/printable"
)

// Guard returns a writer for what a user's program has printed. A terminal gets
// its control characters escaped, and anything else gets its bytes as they are.
// Close flushes it, and leaves w open.
func Guard(w io.Writer) io.WriteCloser { return &guard{out: w, escape: IsTerminal(w)} }

type guard struct {
	out     io.Writer
	escape  bool
	partial []byte // the start of a character that the next write may finish
}

func (g *guard) Write(data []byte) (int, error) {
	if !g.escape {
		return g.out.Write(data)
	}
	text := append(g.partial, data...)
	end := len(text)
	for start := end - 1; start >= max(0, end-utf8.UTFMax); start-- {
		if utf8.RuneStart(text[start]) {
			if !utf8.FullRune(text[start:]) {
				end = start
			}
			break
		}
	}
	g.partial = text[end:]
	_, err := io.WriteString(g.out, printable.Lines(text[:end]))
	return len(data), err
}

func (g *guard) Close() (err error) {
	if len(g.partial) > 0 {
		_, err = io.WriteString(g.out, printable.Lines(g.partial))
	}
	return err
}
