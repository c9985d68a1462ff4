package worker

import (
	"bytes"
	"io"
)

// writeSize is how much output is gathered before it is written.
const writeSize = 256 << 10

// A lineBuffer gathers output lines. Those of the current record or key can be
// rolled back, up to holdLimit: see undo.go.
type lineBuffer struct {
	out          io.Writer
	data         []byte
	committed    int  // the bytes of data that are from earlier records
	wrotePending bool // some of the current record's output has gone to out

	linesWritten, bytesWritten int64
}

// limitPending must follow each append to data.
func (b *lineBuffer) limitPending() error {
	if len(b.data)-b.committed < holdLimit {
		return nil
	}
	b.wrotePending = true
	return b.flush()
}

// add adds text. What is too long to be rolled back is not copied either.
func (b *lineBuffer) add(text []byte) error {
	if len(text) < holdLimit {
		b.data = append(b.data, text...)
		return b.limitPending()
	}
	b.wrotePending = true
	if err := b.flush(); err != nil {
		return err
	}
	return b.writeOut(text)
}

// commit makes the current record's output final.
func (b *lineBuffer) commit() error {
	b.committed = len(b.data)
	b.wrotePending = false
	if b.committed < writeSize {
		return nil
	}
	return b.flush()
}

// rollBack forgets the current record's output, and reports whether that was all of it.
func (b *lineBuffer) rollBack() (complete bool) {
	complete = !b.wrotePending
	b.data = b.data[:b.committed]
	b.wrotePending = false
	return complete
}

func (b *lineBuffer) flush() error {
	if len(b.data) == 0 {
		return nil
	}
	err := b.writeOut(b.data)
	b.data = b.data[:0]
	b.committed = 0
	return err
}

func (b *lineBuffer) writeOut(text []byte) error {
	b.linesWritten += int64(bytes.Count(text, []byte{'\n'}))
	b.bytesWritten += int64(len(text))
	_, err := b.out.Write(text)
	return err
}

// addLine adds a pair to a buffer as a line of text.
func (p *program[V]) addLine(b *lineBuffer, key []byte, value V) error {
	if len(key) >= holdLimit {
		return p.addLongLine(b, key, value)
	}
	data, err := p.appendLine(b.data, key, value)
	if err != nil {
		return codecError(err, skippable)
	}
	b.data = append(data, '\n')
	return b.limitPending()
}

// addLongLine is addLine without a copy of the key.
func (p *program[V]) addLongLine(b *lineBuffer, key []byte, value V) error {
	afterKey, err := p.appendLine(nil, nil, value)
	if err != nil {
		return codecError(err, skippable)
	}
	if err := b.add(key); err != nil {
		return err
	}
	return b.add(append(afterKey, '\n'))
}
