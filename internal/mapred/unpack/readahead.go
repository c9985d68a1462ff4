package unpack

import (
	"io"
	"sync"
)

const (
	// readAheadAfter spares a small file, or a look at a file's start, the buffers
	// and the goroutines.
	readAheadAfter = 256 << 10
	chunkSize      = 1 << 20
)

var chunkBuffers = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// A readAhead lets a file be decompressed while its records are mapped: it fills
// one chunk in the background while the other is read. Until close, src belongs to
// the background.
type readAhead struct {
	src           io.Reader
	readDirectly  int
	current, next chunk
	filling       *background // nil until the first chunk
}

type chunk struct {
	buffer *[chunkSize]byte
	unread []byte
	err    error // what follows the bytes
}

func (a *readAhead) Read(p []byte) (int, error) {
	if a.readDirectly < readAheadAfter {
		n, err := a.src.Read(p)
		a.readDirectly += n
		return n, err
	}
	if a.filling == nil {
		a.current.buffer, a.next.buffer = chunkBuffers.Get().(*[chunkSize]byte), chunkBuffers.Get().(*[chunkSize]byte)
		a.filling = inBackground(a.fillNext)
	}
	if len(a.current.unread) == 0 && a.current.err == nil {
		a.filling.wait()
		if a.current, a.next = a.next, a.current; a.current.err == nil {
			a.filling = inBackground(a.fillNext)
		}
	}
	if len(a.current.unread) == 0 {
		return 0, a.current.err
	}
	n := copy(p, a.current.unread)
	a.current.unread = a.current.unread[n:]
	return n, nil
}

// fillNext cannot use io.ReadFull, which would make a clean end look like a cut.
func (a *readAhead) fillNext() {
	c, size := &a.next, 0
	for size < chunkSize && c.err == nil {
		var n int
		n, c.err = a.src.Read(c.buffer[size:])
		size += n
	}
	c.unread = c.buffer[:size]
}

func (a *readAhead) close() {
	if a.filling != nil {
		a.filling.wait()
		chunkBuffers.Put(a.current.buffer)
		chunkBuffers.Put(a.next.buffer)
		a.filling = nil
	}
}

// A background is a function that runs in a goroutine of its own. Whoever starts
// one waits for it. The wait needs no deadline, since the function only decodes a
// bounded number of bytes, or reads a source, which has its own.
type background struct {
	done     chan struct{}
	panicked any
}

func inBackground(f func()) *background {
	b := &background{done: make(chan struct{})}
	go func() {
		defer close(b.done)
		defer func() { b.panicked = recover() }()
		f()
	}()
	return b
}

// wait passes on a panic, so that a server can still recover from a decoder's.
func (b *background) wait() {
	<-b.done
	if cause := b.panicked; cause != nil {
		b.panicked = nil
		panic(cause)
	}
}
