package unpack

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"
	"github.com/pierrec/lz4/v4"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A decoder holds the end of what it has decoded, as much as the file asks for.
// The bounds are those of zstd --long=31 and of the xz tool's largest dictionary.
const (
	maxZstdWindow   = 2 << 30
	maxXZDictionary = 1536 << 20
)

// A decoder decompresses one file. It has the buffers and tables of an earlier one.
type decoder struct {
	layer   layer
	stored  *bufio.Reader // over layer
	library io.Reader     // over stored

	from        *pb.Checkpoint // nil at the file's start
	checkpoints *checkpoints   // nil unless they are wanted
	end         error          // io.EOF or a failure, once it has come
	unpacked    int64          // the offset of the next byte that it gives

	gzip  gzipMember
	zstd  *zstd.Decoder
	bzip2 bzip2Reader
}

var decoders = sync.Pool{New: func() any {
	return &decoder{stored: bufio.NewReaderSize(nil, 64<<10), gzip: gzipMember{inflater: flate.NewReader(nil)}}
}}

// start makes d give the decompressed bytes. With a checkpoint, stored begins at that. The caller
// releases d, also after an error.
func (d *decoder) start(codec *Packing, stored io.Reader, from *pb.Checkpoint, noted *checkpoints) (err error) {
	d.layer = layer{packing: codec, src: stored, offset: from.GetStoredBit() / 8}
	d.from, d.checkpoints, d.unpacked, d.end = from, noted, from.GetUnpackedOffset(), nil
	d.stored.Reset(&d.layer)
	d.library, err = codec.open(d)
	return d.layer.explain(unexpectedEnd(err), d.storedOffset())
}

func (d *decoder) Read(p []byte) (int, error) {
	if d.end != nil {
		return 0, d.end
	}
	n, err := d.library.Read(p)
	d.unpacked, d.end = d.unpacked+int64(n), d.layer.explain(err, d.storedOffset())
	return n, d.end
}

func (d *decoder) storedOffset() int64 { return d.layer.offset - int64(d.stored.Buffered()) }

func (d *decoder) release() {
	d.bzip2.close()
	d.layer, d.library, d.from, d.checkpoints = layer{}, nil, nil, nil
	decoders.Put(d)
}

func (d *decoder) openXZ() (io.Reader, error) { return xz.NewReader(d.stored, maxXZDictionary) }

func (d *decoder) openSnappy() (io.Reader, error) { return s2.NewReader(d.stored), nil }

func (d *decoder) openLZ4() (io.Reader, error) {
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

func (d *decoder) openZlib() (io.Reader, error) {
	stream, err := zlib.NewReader(d.stored)
	startNext := func() error { return stream.(zlib.Resetter).Reset(d.stored, nil) }
	return &joinedStreams{stream, func() error { return d.startIfMore(startNext) }}, err
}

// joinedStreams reads every stream of a file that was joined from several.
type joinedStreams struct {
	stream      io.Reader
	afterStream func() error // starts the next, or returns io.EOF
}

// Read goes on past empty streams, since bufio takes many empty reads for a fault.
func (j *joinedStreams) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil && len(p) > 0 {
		if n, err = j.stream.Read(p); IsEnd(err) && n > 0 {
			return n, nil // The stream says so again, once these bytes have been counted.
		} else if IsEnd(err) {
			err = j.afterStream()
		}
	}
	return n, err
}

// startIfMore passes over the zeros with which tapes and block devices pad the last stream.
func (d *decoder) startIfMore(start func() error) error {
	if next, err := d.stored.Peek(1); err != nil || next[0] == 0 {
		return skipPadding(d.stored)
	}
	return start()
}

var errDataAfterEnd = errors.New("there is more data after its end")

// skipPadding returns io.EOF if all that is left is zeros.
func skipPadding(r io.Reader) error {
	block := make([]byte, 4<<10)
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
