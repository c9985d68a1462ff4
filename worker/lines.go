package worker

import (
	"bytes"
	"io"
)

// writeSize is how much output is gathered before it is written.
const writeSize = 256 << 10

// A lineBuffer gathers output lines.
type lineBuffer struct {
	out  io.Writer
	data []byte

	linesWritten, bytesWritten int64
}

// flushIfFull must follow each append to data.
func (b *lineBuffer) flushIfFull() error {
	if len(b.data) < writeSize {
		return nil
	}
	return b.flush()
}

// add adds text, without a copy if it is long.
func (b *lineBuffer) add(text []byte) error {
	if len(text) < writeSize {
		b.data = append(b.data, text...)
		return b.flushIfFull()
	}
	if err := b.flush(); err != nil {
		return err
	}
	return b.writeOut(text)
}

func (b *lineBuffer) flush() error {
	if len(b.data) == 0 {
		return nil
	}
	err := b.writeOut(b.data)
	b.data = b.data[:0]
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
	if len(key) >= writeSize {
		return p.addLongLine(b, key, value)
	}
	data, err := p.appendLine(b.data, key, value)
	if err != nil {
		return codecError(err, skippable)
	}
	b.data = append(data, '\n')
	return b.flushIfFull()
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
