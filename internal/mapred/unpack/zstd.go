package unpack

import (
	"bufio"
	"io"
	"math"

	"github.com/klauspost/compress/zstd"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// openZstd gives the library one frame at a time, since it does not tell where they begin.
func (d *decoder) openZstd() (_ io.Reader, err error) {
	if d.zstd == nil {
		// Such a decoder starts no goroutine, and needs no Close.
		d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
	}
	startFrame := func() error {
		if _, err := d.stored.Peek(1); err != nil {
			return err
		}
		if d.checkpoints.wants(d.unpacked) {
			d.checkpoints.add(&pb.Checkpoint{StoredBit: 8 * d.storedOffset(), UnpackedOffset: d.unpacked})
		}
		return d.zstd.Reset(newZstdFrame(d.stored))
	}
	return &joinedStreams{d.zstd, startFrame}, startFrame()
}

// A zstdFrame passes on the stored bytes of one frame, by the sizes of its blocks. Of what is
// no frame it passes on all, so that the library names the fault.
type zstdFrame struct {
	piece       io.LimitedReader // the header, or a block
	stored      *bufio.Reader
	isLastPiece bool
	hasChecksum bool
}

func newZstdFrame(stored *bufio.Reader) *zstdFrame {
	var header zstd.Header
	start, _ := stored.Peek(zstd.HeaderMaxSize) // The layer reports a failure.
	if header.Decode(start) != nil {
		return &zstdFrame{piece: io.LimitedReader{R: stored, N: math.MaxInt64}}
	}
	return &zstdFrame{
		piece:  io.LimitedReader{R: stored, N: int64(header.HeaderSize) + int64(header.SkippableSize)},
		stored: stored, isLastPiece: header.Skippable, hasChecksum: header.HasCheckSum,
	}
}

func (f *zstdFrame) Read(p []byte) (int, error) {
	const headerSize, checksumSize, oneByteRepeated = 3, 4, 1
	if f.piece.N > 0 || f.isLastPiece {
		return f.piece.Read(p)
	}
	header, err := f.stored.Peek(headerSize)
	if err != nil {
		return 0, unexpectedEnd(err)
	}
	bits := int64(header[0]) | int64(header[1])<<8 | int64(header[2])<<16
	f.isLastPiece, f.piece.N = bits&1 == 1, headerSize+bits>>3
	if bits>>1&3 == oneByteRepeated {
		f.piece.N = headerSize + 1
	}
	if f.isLastPiece && f.hasChecksum {
		f.piece.N += checksumSize
	}
	return f.piece.Read(p)
}
