package unpack

import (
	"bytes"
	"errors"
	"io"
	"math/big"
	"runtime"
	"slices"
	"sync"

	"github.com/dsnet/compress/bzip2"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A bzip2 file is one or more streams, whose parts are packed bit by bit:
//
//	stream   "BZh", a digit for the size of blocks, blocks, end mark, checksum, bits to fill a byte
//	block    block mark, checksum, data
//
// To use several cores, the file is cut into pieces at every mark, and each block is
// decoded as a stream of its own. That succeeds only if the piece is exactly one
// block, so no bit of the file goes unchecked. Data may hold a mark by chance. A
// block that fails is therefore tried again with the next piece joined to it.
//
// Positions in this file count bits.
const (
	bzip2BlockMark = 0x314159265359
	bzip2EndMark   = 0x177245385090
	markBits       = 48
	sumBits        = 32

	// maxPiece is in stored bytes. A block has at most 900,000 codes of 20 bits.
	maxPiece = 3 << 20
	// maxDecodedAhead is in bytes. A block gives about 900 kB, but up to 46 MB if it
	// has long runs of one byte.
	maxDecodedAhead = 2 << 20
	// maxFalseMarks is for one block. Chance makes one in about 16 TiB.
	maxFalseMarks = 8
	maxBzip2Cores = 6
)

// A piece is the bits from one mark to the next, or to an end of the file.
type piece struct {
	stored   []byte // from the byte that holds its first bit
	from, to int64
	last     bool

	decoding *background // nil unless it starts as a block
	text     io.Reader
	err      error
}

type bzip2Reader struct {
	*decoder
	cores chan struct{} // a token for each running decoder: more would only push each other out of the cache

	open   *piece // as far as it has been read, or nil after the last
	recent uint64 // the last bits that were read
	queue  []*piece
	taken  int

	streamSum uint32
	text      io.Reader // of the current block
	err       error     // what follows it
}

func (d *decoder) openBzip2() (io.Reader, error) {
	cores := make(chan struct{}, min(runtime.GOMAXPROCS(0), maxBzip2Cores))
	d.bzip2 = bzip2Reader{decoder: d, cores: cores, open: &piece{from: 8 * d.storedOffset()}, recent: ^uint64(0), text: bytes.NewReader(nil)}
	header := d.bzip2.take()
	if d.from != nil { // That was only the bits before the first block's mark.
		d.bzip2.streamSum = d.from.Checksum
		return &d.bzip2, nil
	}
	return &d.bzip2, d.bzip2.startStream(header, 0)
}

func (b *bzip2Reader) Read(p []byte) (int, error) {
	for b.err == nil {
		n, err := b.text.Read(p)
		switch {
		case !IsEnd(err):
			return n, err
		case n > 0:
			return n, nil
		}
		b.err = b.usePiece()
	}
	return 0, b.err
}

// close waits for the blocks that are being decoded.
func (b *bzip2Reader) close() {
	for _, p := range b.queue {
		p.wait()
	}
	*b = bzip2Reader{}
}

// usePiece passes over a block, or the end of a stream.
func (b *bzip2Reader) usePiece() error {
	p := b.take()
	switch {
	case p.to-p.from < markBits+sumBits, p.last && p.decoding != nil:
		return io.ErrUnexpectedEOF
	case p.decoding == nil && p.checksum() != b.streamSum:
		return b.layer.explain(errors.New("the checksum of a stream is wrong"), p.from/8)
	case p.decoding == nil:
		return b.startStream(p, (p.from%8+markBits+sumBits+7)/8)
	}
	for joined := 0; p.err != nil && !p.last && joined < maxFalseMarks; joined++ {
		next := b.take()
		p.stored, p.to, p.last = slices.Concat(p.stored[:p.size()], next.stored), next.to, next.last
		p.decode()
	}
	switch {
	case p.err != nil:
		return b.layer.explain(errors.New("the block that starts there is not valid"), p.from/8)
	case p.last:
		return io.ErrUnexpectedEOF
	}
	if b.checkpoints.wants(b.unpacked) {
		b.checkpoints.add(&pb.Checkpoint{StoredBit: p.from, UnpackedOffset: b.unpacked, Checksum: b.streamSum})
	}
	b.text, b.streamSum = p.text, (b.streamSum<<1|b.streamSum>>31)^p.checksum()
	return nil
}

// startStream checks what a piece has after its first bytes: a stream's header, or
// the file's end, which zeros may follow. At the end it returns io.EOF.
func (b *bzip2Reader) startStream(p *piece, skip int64) error {
	rest := p.stored[min(skip, p.size()):p.size()]
	switch {
	case p.last && skip > 0 && !bytes.HasPrefix(rest, []byte("B")):
		return skipPadding(io.MultiReader(bytes.NewReader(rest), b.stored))
	case p.last && len(rest) < len("BZh9")+markBits/8:
		return io.ErrUnexpectedEOF
	case p.last || len(rest) != len("BZh9") || string(rest[:3]) != "BZh" || rest[3] < '1' || rest[3] > '9':
		return b.layer.explain(errors.New("no stream starts there"), p.from/8+skip)
	}
	b.streamSum = 0
	return nil
}

// take returns the next piece, decoded if it is a block. It starts on few of those
// after it at first, since many readers want only a file's start.
func (b *bzip2Reader) take() *piece {
	b.taken++
	for b.open != nil && len(b.queue) < min(b.taken, 2*cap(b.cores)+1) {
		p := b.cut()
		if p.from > 0 && p.to-p.from >= markBits+sumBits && p.bits(0, markBits).Int64() == bzip2BlockMark {
			p.decoding = inBackground(func() {
				b.cores <- struct{}{}
				defer func() { <-b.cores }()
				p.decode()
			})
		}
		b.queue = append(b.queue, p)
	}
	p := b.queue[0]
	b.queue[0], b.queue = nil, b.queue[1:]
	p.wait()
	return p
}

// inMark tells whether a byte can be the last but one of a mark, at any alignment.
var inMark = func() (table [256]bool) {
	for shift := range 8 {
		table[byte(uint64(bzip2BlockMark)>>(8-shift))] = true
		table[byte(uint64(bzip2EndMark)>>(8-shift))] = true
	}
	return table
}()

// cut reads on to the next mark, and returns the piece before it.
func (b *bzip2Reader) cut() *piece {
	p := b.open
	for len(p.stored) < maxPiece {
		next, err := b.stored.ReadByte()
		if err != nil {
			break // The layer reports a failure.
		}
		p.stored, b.recent = append(p.stored, next), b.recent<<8|uint64(next)
		if !inMark[byte(b.recent>>8)] {
			continue
		}
		for shift := range int64(8) {
			if mark := b.recent >> shift & (1<<markBits - 1); mark == bzip2BlockMark || mark == bzip2EndMark {
				p.to = p.end() - shift - markBits
				b.open = &piece{stored: bytes.Clone(p.stored[p.size():]), from: p.to}
				return p
			}
		}
	}
	p.to, p.last, b.open = p.end(), true, nil
	return p
}

// end returns the position after the stored bytes.
func (p *piece) end() int64 { return 8 * (p.from/8 + int64(len(p.stored))) }

// size returns how many of the stored bytes lie wholly before the next piece.
func (p *piece) size() int64 { return p.to/8 - p.from/8 }

func (p *piece) checksum() uint32 { return uint32(p.bits(markBits, sumBits).Uint64()) }

// bits returns some of the piece's bits as a number.
func (p *piece) bits(index, count int64) *big.Int {
	from, to := p.from%8+index, p.from%8+index+count
	stored := bytes.Clone(p.stored[from/8 : (to+7)/8])
	stored[0] &= 0xff >> (from % 8)
	n := new(big.Int).SetBytes(stored)
	return n.Rsh(n, uint(-to&7))
}

func (p *piece) wait() {
	if p.decoding != nil {
		p.decoding.wait()
	}
}

// blockDecoders holds only those that have reached a clean end, since Reset keeps
// any text that was left unread.
var blockDecoders = sync.Pool{New: func() any { return new(bzip2.Reader) }}

// decode puts a block between a header and an end. The checksum of such a stream is
// that of its block. What it does not decode at once is decoded as it is read.
func (p *piece) decode() {
	length := p.to - p.from
	stream := p.bits(0, length)
	stream.Lsh(stream, markBits).Or(stream, big.NewInt(bzip2EndMark))
	stream.Lsh(stream, sumBits).Or(stream, p.bits(markBits, sumBits))
	stream.Lsh(stream, uint(-length&7))
	block := blockDecoders.Get().(*bzip2.Reader)
	_ = block.Reset(bytes.NewReader(append([]byte("BZh9"), stream.Bytes()...))) // It cannot fail.

	var text []byte
	text, p.err = io.ReadAll(io.LimitReader(block, maxDecodedAhead))
	p.text = bytes.NewReader(text)
	if len(text) == maxDecodedAhead {
		p.text = io.MultiReader(p.text, block)
	} else if p.err == nil {
		blockDecoders.Put(block)
	}
}
