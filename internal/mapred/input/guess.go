package input

import (
	"bufio"
	"runtime"
)

// Decoding on several cores
//
// The blocks of bzip2, the members of gzip and the frames of zstd can each be
// decoded alone. Only a decoder can tell where one ends, but each begins with a
// mark. So the bytes from one mark to a later one are taken as a guess, and several
// guesses are decoded at once.
//
// Compressed data may hold a mark by chance. A guess therefore counts only if it
// starts where the data before it has proved to end, and decodes without a fault
// up to its very end, which proves the next start. A guess that fails says nothing
// about the file: a decoder that reads on from the proved start has the last word.

// maxLookAhead bounds the stored bytes that are held for guesses.
const maxLookAhead = 6 << 20

// A guess is a stretch of the stored bytes, and what a decoder made of it.
type guess struct {
	start, end int64
	decoding   *background
	data       []byte
	err        error
}

// guesses is a queue in the order of the file.
type guesses struct {
	most    int
	cores   chan struct{} // a token for each running decoder: more would only push each other out of the cache
	pending []*guess
	taken   int
}

// newGuesses allows a few more than there are cores, so that no core waits for the oldest.
func newGuesses(most int) *guesses {
	cores := runtime.GOMAXPROCS(0)
	return &guesses{most: min(most, cores+2), cores: make(chan struct{}, cores)}
}

// hasRoom allows few at first, since many readers want only a file's start.
func (q *guesses) hasRoom() bool { return len(q.pending) < min(q.most, q.taken+1) }

func (q *guesses) add(start, end int64, decode func() ([]byte, error)) {
	g := &guess{start: start, end: end}
	g.decoding = inBackground(func() {
		q.cores <- struct{}{}
		defer func() { <-q.cores }()
		g.data, g.err = decode()
	})
	q.pending = append(q.pending, g)
}

// take returns the guess that has a start, or nil. It drops those before it.
func (q *guesses) take(start int64) *guess {
	for len(q.pending) > 0 && q.pending[0].start <= start {
		g := q.pending[0]
		q.pending[0], q.pending = nil, q.pending[1:]
		q.taken++
		g.decoding.wait()
		if g.start == start {
			return g
		}
	}
	return nil
}

func (q *guesses) dropAll() {
	for len(q.pending) > 0 {
		q.take(q.pending[0].start)
	}
}

// A window holds the stored bytes that have been read and not yet used. It never
// overwrites a byte, so decoders may go on reading the slices that it gave.
type window struct {
	src    *bufio.Reader
	held   []byte
	start  int64 // the offset of held[0]
	srcEnd error // what src gave after held
}

func (w *window) end() int64 { return w.start + int64(len(w.held)) }

// slice returns the bytes between two offsets, or fewer if src ends before.
func (w *window) slice(from, to int64) []byte {
	for w.end() < to && w.srcEnd == nil {
		if len(w.held) == cap(w.held) {
			w.held = append(make([]byte, 0, 2*len(w.held)+storedBufferSize), w.held...)
		}
		room := w.held[len(w.held):cap(w.held)]
		var n int
		n, w.srcEnd = w.src.Read(room[:min(len(room), storedBufferSize)])
		w.held = w.held[:len(w.held)+n]
	}
	return w.held[min(from, w.end())-w.start : min(to, w.end())-w.start]
}

// unused returns how many bytes have been read from under src, and not yet used.
func (w *window) unused() int { return len(w.held) + w.src.Buffered() }

func (w *window) dropBefore(offset int64) {
	w.held, w.start = w.held[offset-w.start:], offset
}

// Read gives what is held, and then the rest of src. It ends the use of slice.
func (w *window) Read(p []byte) (int, error) {
	switch {
	case len(w.held) > 0:
		n := copy(p, w.held)
		w.held = w.held[n:]
		return n, nil
	case w.srcEnd != nil:
		return 0, w.srcEnd
	}
	w.held = nil
	return w.src.Read(p)
}
