package input

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

const (
	// minFrameGuess is in stored bytes. Smaller frames are decoded several at a time.
	minFrameGuess = 256 << 10
	// maxKeptFrames is in decoded bytes, and is the size of pzstd's frames at its default level.
	maxKeptFrames   = 8 << 20
	maxFrameGuesses = 3
)

// A framing is a codec whose files may have many frames, as those of bgzip and pzstd
// do, and all that were joined with cat. Gzip calls its frames members.
type framing struct {
	// indexOfMark returns where the first frame may start, or -1.
	indexOfMark func(stored []byte) int
	// decode fails unless it gets whole frames and nothing else.
	decode func(stored []byte) ([]byte, error)
	// openInOrder reads d.stored to its end, one frame after the other.
	openInOrder func(d *decompressor) (io.Reader, error)
}

func (d *decompressor) openGzip() (io.Reader, error) {
	return d.openFrames(framing{indexOfGzipMark, decodeGzipMembers, (*decompressor).openGzipInOrder})
}

func (d *decompressor) openZstd() (io.Reader, error) {
	return d.openFrames(framing{indexOfZstdMark, decodeZstdFrames, (*decompressor).openZstdInOrder})
}

func (d *decompressor) openFrames(f framing) (io.Reader, error) {
	switch _, err := d.stored.Peek(storedBufferSize); {
	case isEnd(err): // A small file is not worth a window.
		return f.openInOrder(d)
	case err != nil:
		return nil, err
	}
	d.startGuessing(maxFrameGuesses)
	return &frameReader{framing: f, decompressor: d}, nil
}

// A frameReader decodes frames on several cores, as guess.go describes. From the
// first place for which it has no good guess, it reads the rest in order. That
// place is the start of a file of one frame, and at the latest the last frame.
type frameReader struct {
	framing      framing
	decompressor *decompressor

	nextGuess int64
	decoded   []byte
	inOrder   io.Reader
	err       error // from opening inOrder
}

func (f *frameReader) Read(p []byte) (int, error) {
	for len(f.decoded) == 0 && f.inOrder == nil && f.err == nil {
		f.advance()
	}
	switch {
	case f.err != nil:
		return 0, f.err
	case f.inOrder != nil:
		return f.inOrder.Read(p)
	}
	n := copy(p, f.decoded)
	f.decoded = f.decoded[n:]
	return n, nil
}

func (f *frameReader) advance() {
	d := f.decompressor
	f.guessAhead()
	if g := d.guesses.take(d.window.start); g != nil && g.err == nil {
		f.decoded = g.data
		d.window.dropBefore(g.end)
		return
	}
	d.guesses.dropAll()
	d.readThroughWindow()
	f.decoded = nil
	if f.inOrder, f.err = f.framing.openInOrder(d); f.err != nil {
		f.err = unexpectedEnd(f.err)
	}
}

func (f *frameReader) guessAhead() {
	window, guesses := f.decompressor.window, f.decompressor.guesses
	for guesses.hasRoom() {
		end, found := f.findMark(f.nextGuess+minFrameGuess, window.start+maxLookAhead)
		if !found {
			return
		}
		stored := window.slice(f.nextGuess, end)
		guesses.add(f.nextGuess, end, func() ([]byte, error) { return f.framing.decode(stored) })
		f.nextGuess = end
	}
}

func (f *frameReader) findMark(from, to int64) (offset int64, found bool) {
	const step, longestMark = storedBufferSize, gzipHeaderSize
	for ; from < to; from += step {
		stored := f.decompressor.window.slice(from, from+step+longestMark)
		if len(stored) == 0 {
			break
		}
		if i := f.framing.indexOfMark(stored); i >= 0 {
			return from + int64(i), true
		}
	}
	return 0, false
}

const gzipHeaderSize = 10

// indexOfGzipMark also checks the header's fields, since three bytes alone often come by chance.
func indexOfGzipMark(stored []byte) int {
	for at := 0; ; at++ {
		i := bytes.Index(stored[at:], []byte("\x1f\x8b\x08"))
		if at += i; i < 0 || at+gzipHeaderSize > len(stored) {
			return -1
		}
		flags, effort, system := stored[at+3], stored[at+8], stored[at+9]
		if flags < 1<<5 && effort <= 4 && (system <= 19 || system == 255) {
			return at
		}
	}
}

func indexOfZstdMark(stored []byte) int { return bytes.Index(stored, []byte(zstdMark)) }

var errTooLargeToKeep = errors.New("the frames are too large to decode ahead")

// bufferForFrames is large enough for most text, since growing would double its memory.
func bufferForFrames(stored []byte) *bytes.Buffer {
	const usualRatio = 5
	return bytes.NewBuffer(make([]byte, 0, min(usualRatio*len(stored), maxKeptFrames)+2*bytes.MinRead))
}

// keepFrames adds all that a decoder gives to data.
func keepFrames(data *bytes.Buffer, decoder io.Reader) error {
	_, err := data.ReadFrom(io.LimitReader(decoder, int64(maxKeptFrames+1-data.Len())))
	if data.Len() > maxKeptFrames {
		return errTooLargeToKeep
	}
	return err
}

func decodeGzipMembers(stored []byte) ([]byte, error) {
	data := bufferForFrames(stored)
	var member gzip.Reader
	for rest := bytes.NewReader(stored); rest.Len() > 0; {
		if err := member.Reset(rest); err != nil {
			return nil, err
		}
		member.Multistream(false)
		if err := keepFrames(data, &member); err != nil {
			return nil, err
		}
	}
	return data.Bytes(), nil
}

// zstdGuessers holds decoders that refuse a large window, of which a file gets only one.
var zstdGuessers sync.Pool

func decodeZstdFrames(stored []byte) (_ []byte, err error) {
	decoder, pooled := zstdGuessers.Get().(*zstd.Decoder)
	if !pooled {
		if decoder, err = newZstdDecoder(maxKeptFrames); err != nil {
			return nil, err
		}
	}
	defer zstdGuessers.Put(decoder)
	if err := decoder.Reset(bytes.NewReader(stored)); err != nil {
		return nil, err
	}
	data := bufferForFrames(stored)
	err = keepFrames(data, decoder)
	return data.Bytes(), err
}
