package worker

import (
	"bufio"
	"bytes"
	"io"
)

// writeSize is how much output is gathered before it is written. It is more than
// the engine's buffer holds, and so is not copied there.
const writeSize = 512 << 10

// A lineCounter counts the output that passes through it.
type lineCounter struct {
	out          io.Writer
	lines, bytes int64
}

func (c *lineCounter) Write(text []byte) (int, error) {
	c.lines += int64(bytes.Count(text, []byte{'\n'}))
	c.bytes += int64(len(text))
	return c.out.Write(text)
}

func (t *Task) openLines(out io.Writer) {
	t.written.out = out
	t.lines = bufio.NewWriterSize(&t.written, writeSize)
	t.wholeLines = t.engine.PartitionColumn != ""
}

// write adds text to the output. If that is partitioned, the text reaches the engine in one
// piece, since the engine refuses a line of which it has to hold more than the record limit.
func (t *Task) write(text []byte) (int, error) {
	if t.wholeLines && len(text) > t.lines.Available() {
		_ = t.lines.Flush() // Write repeats any error.
	}
	return t.lines.Write(text)
}

// addLine writes a pair as a line of text, or nothing if its value has none.
func (p *program[V]) addLine(t *Task, key []byte, value V) (err error) {
	t.encoded = t.encoded[:0]
	if t.wholeLines {
		t.encoded = append(t.encoded, key...)
	}
	if t.encoded, err = p.appendAfterKey(t.encoded, value); err != nil {
		return codecError(err, skippable)
	}
	if t.wholeLines {
		t.encoded = append(t.encoded, '\n')
		_, err = t.write(t.encoded)
		return err
	}
	_, _ = t.lines.Write(key) // The last write repeats any error.
	if len(t.encoded) > 0 {
		_, _ = t.lines.Write(t.encoded)
	}
	return t.lines.WriteByte('\n')
}

// appendAfterKey appends what a pair's line has between its key and its end.
func (p *program[V]) appendAfterKey(line []byte, value V) ([]byte, error) {
	if p.keysOnly {
		return line, nil
	}
	return p.job.Values.AppendText(append(line, '\t'), value)
}
