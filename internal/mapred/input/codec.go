package input

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"
	"github.com/pierrec/lz4/v4"
)

// A decoder holds the end of what it has decoded, as much as the file asks for.
// The bounds are those of zstd --long=31 and of the xz tool's largest dictionary.
const (
	maxZstdWindow   = 2 << 30
	maxXZDictionary = 1536 << 20
)

const storedBufferSize = 64 << 10

// A decompressor holds the buffers and tables that one file can leave to the next.
type decompressor struct {
	stored *bufio.Reader // what a decoder reads
	spare  *bufio.Reader // for readThroughWindow
	gzip   gzip.Reader
	zstd   *zstd.Decoder

	// These belong to the current file, and are nil unless its codec guesses.
	window  *window
	guesses *guesses
}

var decompressors = sync.Pool{New: func() any {
	return &decompressor{
		stored: bufio.NewReaderSize(nil, storedBufferSize),
		spare:  bufio.NewReaderSize(nil, storedBufferSize),
	}
}}

func (d *decompressor) startGuessing(mostGuesses int) {
	d.window, d.guesses = &window{src: d.stored}, newGuesses(mostGuesses)
}

// readThroughWindow makes d.stored go on from the window's start.
func (d *decompressor) readThroughWindow() {
	d.stored, d.spare = d.spare, d.stored
	d.stored.Reset(d.window)
}

// unused returns how many of the stored bytes have been read and not yet used.
func (d *decompressor) unused() int {
	switch {
	case d.window == nil:
		return d.stored.Buffered()
	case d.window.src == d.stored:
		return d.window.unused()
	}
	return d.stored.Buffered() + d.window.unused()
}

func (d *decompressor) release() {
	if d.guesses != nil {
		d.guesses.dropAll()
	}
	d.window, d.guesses = nil, nil
	d.stored.Reset(nil)
	d.spare.Reset(nil)
	decompressors.Put(d)
}

// newZstdDecoder returns one that starts no goroutine, and needs no Close.
func newZstdDecoder(maxWindow uint64) (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
}

func (d *decompressor) openZstdInOrder() (_ io.Reader, err error) {
	if d.zstd == nil {
		if d.zstd, err = newZstdDecoder(maxZstdWindow); err != nil {
			return nil, err
		}
	}
	return d.zstd, d.zstd.Reset(d.stored)
}

func (d *decompressor) openXZ() (io.Reader, error) { return xz.NewReader(d.stored, maxXZDictionary) }

func (d *decompressor) openSnappy() (io.Reader, error) { return s2.NewReader(d.stored), nil }

func (d *decompressor) openLZ4() (io.Reader, error) {
	return lz4.NewReader(&lz4Guard{stored: d.stored}), nil
}

const (
	lz4LegacyMark     = "\x02\x21\x4c\x18"
	maxEmptyLZ4Frames = 10_000
)

// lz4Guard ends a long run of empty legacy frames. The library calls itself for
// each of them, until the stack has no more room.
type lz4Guard struct {
	stored      io.Reader
	emptyFrames int
}

func (g *lz4Guard) Read(p []byte) (int, error) {
	n, err := g.stored.Read(p)
	switch {
	case string(p[:n]) == lz4LegacyMark:
		g.emptyFrames++
	case n >= len(lz4LegacyMark): // A shorter read may be a piece of the mark.
		g.emptyFrames = 0
	}
	if g.emptyFrames > maxEmptyLZ4Frames {
		return 0, errors.New("it has too many empty frames in a row")
	}
	return n, err
}

func (d *decompressor) openGzipInOrder() (io.Reader, error) {
	startMember := func() error {
		err := d.gzip.Reset(d.stored)
		d.gzip.Multistream(false)
		return err
	}
	return &joinedStreams{stored: d.stored, stream: &d.gzip, startNext: startMember}, startMember()
}

func (d *decompressor) openZlib() (io.Reader, error) {
	stream, err := zlib.NewReader(d.stored)
	startNext := func() error { return stream.(zlib.Resetter).Reset(d.stored, nil) }
	return &joinedStreams{stored: d.stored, stream: stream, startNext: startNext}, err
}

// joinedStreams reads every stream of a file that was joined from several, and
// passes over the zeros with which tapes and block devices pad the last.
type joinedStreams struct {
	stored    *bufio.Reader
	stream    io.Reader
	startNext func() error
}

// Read goes on past empty streams, since bufio takes many empty reads for a fault.
func (j *joinedStreams) Read(p []byte) (int, error) {
	for {
		n, err := j.readStream(p)
		if n > 0 || err != nil || len(p) == 0 {
			return n, err
		}
	}
}

func (j *joinedStreams) readStream(p []byte) (int, error) {
	n, err := j.stream.Read(p)
	if !isEnd(err) {
		return n, err
	}
	next, err := j.stored.Peek(1)
	switch {
	case err != nil:
		return n, err
	case next[0] == 0:
		return n, skipPadding(j.stored)
	}
	return n, j.startNext()
}

var errDataAfterEnd = errors.New("there is more data after its end")

// skipPadding returns io.EOF if all that is left is zeros.
func skipPadding(r io.Reader) error {
	block := make([]byte, minRead)
	for {
		n, err := r.Read(block)
		if len(bytes.TrimLeft(block[:n], "\x00")) > 0 {
			return errDataAfterEnd
		}
		if err != nil {
			return err
		}
	}
}

// isEnd reports whether err is a clean end. An error that wraps io.EOF is not.
func isEnd(err error) bool { return err == io.EOF } //nolint:errorlint // see above
