package input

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
// one chunk in the background while the other is read.
//
// Until pause or close, all that lies under it belongs to the background, down to
// the source.
type readAhead struct {
	src      io.Reader
	position func() int64 // how many stored bytes src has used

	readDirectly  int
	current, next chunk
	filling       *background // nil until the first chunk
}

type chunk struct {
	buffer   *[chunkSize]byte
	unread   []byte
	err      error // what follows the bytes
	position int64
}

func (a *readAhead) Read(p []byte) (int, error) {
	if a.readDirectly < readAheadAfter {
		n, err := a.src.Read(p)
		a.readDirectly += n
		return n, err
	}
	if len(a.current.unread) == 0 && a.current.err == nil {
		a.takeNextChunk()
	}
	if len(a.current.unread) == 0 {
		return 0, a.current.err
	}
	n := copy(p, a.current.unread)
	a.current.unread = a.current.unread[n:]
	return n, nil
}

func (a *readAhead) takeNextChunk() {
	if a.filling == nil {
		a.filling = inBackground(a.fillNext)
	}
	a.filling.wait()
	a.current, a.next = a.next, a.current
	if a.current.err == nil {
		a.filling = inBackground(a.fillNext)
	}
}

// fillNext cannot use io.ReadFull, which would make a clean end look like a cut.
func (a *readAhead) fillNext() {
	c := &a.next
	if c.buffer == nil {
		c.buffer = chunkBuffers.Get().(*[chunkSize]byte)
	}
	size := 0
	for size < chunkSize && c.err == nil {
		var n int
		n, c.err = a.src.Read(c.buffer[size:])
		size += n
	}
	c.unread, c.position = c.buffer[:size], a.position()
}

// storedPosition returns how many stored bytes lie before the current chunk's end.
func (a *readAhead) storedPosition() int64 {
	if a.filling == nil {
		return a.position()
	}
	return a.current.position
}

// pause waits for the background, which then rests until the next Read.
func (a *readAhead) pause() {
	if a.filling != nil {
		a.filling.wait()
	}
}

func (a *readAhead) close() {
	a.pause()
	for _, buffer := range []*[chunkSize]byte{a.current.buffer, a.next.buffer} {
		if buffer != nil {
			chunkBuffers.Put(buffer)
		}
	}
}
