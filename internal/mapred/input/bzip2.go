package input

import (
	"bytes"
	"compress/bzip2"
	"io"
	"math/bits"
)

// A bzip2 file is one or more streams, whose parts are packed bit by bit:
//
//	stream   "BZh", a digit for the size of blocks, blocks, end mark, checksum, bits to fill a byte
//	block    block mark, checksum, data
//
// The library reads only whole streams, so each block is made into a stream of its
// own. Positions in this file count bits.
const (
	bzip2BlockMark = 0x314159265359
	bzip2EndMark   = 0x177245385090
	bzip2MarkBits  = 48
	bzip2SumBits   = 32
	bzip2Header    = "BZh9"

	// maxBzip2Block is in stored bytes. A block has at most 900,000 codes of 20 bits.
	maxBzip2Block = 3 << 20
	// maxKeptBlock is in decoded bytes. A block gives about 900 kB, but up to 46 MB
	// if it has long runs of one byte.
	maxKeptBlock    = 2 << 20
	maxBzip2Guesses = 6
)

// A bzip2Reader decodes blocks on several cores, as guess.go describes.
type bzip2Reader struct {
	window  *window
	guesses *guesses

	at        int64 // all before it has proved sound
	nextGuess int64 // the mark at which the guesses end
	inStream  bool
	streamSum uint32

	block io.Reader
	err   error // what follows the block
}

func (d *decompressor) openBzip2() (io.Reader, error) {
	d.startGuessing(maxBzip2Guesses)
	return &bzip2Reader{window: d.window, guesses: d.guesses, block: bytes.NewReader(nil)}, nil
}

func (b *bzip2Reader) Read(p []byte) (int, error) {
	for b.err == nil {
		n, err := b.block.Read(p)
		switch {
		case !isEnd(err):
			return n, err
		case n > 0:
			return n, nil
		}
		b.err = b.advance()
	}
	return 0, b.err
}

// advance passes over a header, a block or the end of a stream.
func (b *bzip2Reader) advance() error {
	if !b.inStream {
		return b.startStream()
	}
	mark, err := b.bits(b.at, bzip2MarkBits)
	if err != nil {
		return err
	}
	sum, err := b.bits(b.at+bzip2MarkBits, bzip2SumBits)
	switch {
	case err != nil:
		return err
	case mark == bzip2BlockMark:
		b.streamSum = (b.streamSum<<1 | b.streamSum>>31) ^ uint32(sum)
		return b.takeBlock()
	case mark != bzip2EndMark:
		return errNoBzip2Mark
	case uint32(sum) != b.streamSum:
		return bzip2.StructuralError("file checksum mismatch")
	}
	b.moveTo(8 * divideUp(b.at+bzip2MarkBits+bzip2SumBits, 8))
	b.inStream = false
	return nil
}

const errNoBzip2Mark = bzip2.StructuralError("no mark of a block or of the end")

// startStream returns io.EOF at the file's end, which zeros may follow.
func (b *bzip2Reader) startStream() error {
	header := b.window.slice(b.at/8, b.at/8+int64(len(bzip2Header)))
	switch {
	case b.at > 0 && (len(header) == 0 || header[0] == 0):
		return skipPadding(b.window)
	case len(header) < len(bzip2Header):
		return b.cutShort()
	case string(header[:3]) != "BZh" || header[3] < '1' || header[3] > '9':
		return bzip2.StructuralError("bad header")
	}
	b.moveTo(b.at + 8*int64(len(header)))
	b.inStream, b.streamSum = true, 0
	return nil
}

func (b *bzip2Reader) moveTo(position int64) {
	b.at = position
	b.window.dropBefore(position / 8)
}

// cutShort is for a window that has ended too soon. Its end is the place of the fault.
func (b *bzip2Reader) cutShort() error {
	b.moveTo(8 * b.window.end())
	return unexpectedEnd(b.window.srcEnd)
}

func (b *bzip2Reader) bits(from, count int64) (uint64, error) {
	stored := b.bitsBetween(from, from+count)
	if stored.count < count {
		return 0, b.cutShort()
	}
	return stored.number(0, count), nil
}

// bitsBetween gives fewer if the file ends before.
func (b *bzip2Reader) bitsBetween(from, to int64) bitString {
	stored := b.window.slice(from/8, divideUp(to, 8))
	return bitString{bytes: stored, skip: from % 8, count: max(0, min(to, 8*b.window.end())-from)}
}

func (b *bzip2Reader) takeBlock() (err error) {
	b.guessAhead()
	g := b.guesses.take(b.at)
	if g == nil || g.err != nil {
		g = &guess{start: b.at}
		if g.end, err = b.findEndOfBlock(); err != nil {
			return err
		}
		if g.data, err = decodeBzip2Block(b.bitsBetween(g.start, g.end)); err != nil {
			b.moveTo(g.end)
			return err
		}
	}
	b.block = bytes.NewReader(g.data)
	if len(g.data) > maxKeptBlock {
		b.block = bzip2.NewReader(bytes.NewReader(asBzip2Stream(b.bitsBetween(g.start, g.end))))
	}
	b.moveTo(g.end)
	return nil
}

func (b *bzip2Reader) guessAhead() {
	b.nextGuess = max(b.nextGuess, b.at)
	for b.guesses.hasRoom() {
		start := b.nextGuess
		end, found := b.findMark(start+1, b.at+8*maxLookAhead)
		if !found {
			return
		}
		b.nextGuess = end
		block := b.bitsBetween(start, end)
		if block.count > bzip2MarkBits+bzip2SumBits && block.number(0, bzip2MarkBits) == bzip2BlockMark {
			b.guesses.add(start, end, func() ([]byte, error) { return decodeBzip2Block(block) })
		}
	}
}

// findEndOfBlock does not guess. The library gives a block's first byte once it has
// read the whole block, and it reads no byte before it needs to. So the block ends
// in the last byte that it has read.
func (b *bzip2Reader) findEndOfBlock() (int64, error) {
	rest := b.bitsBetween(b.at, b.at+8*maxBzip2Block)
	stream := bytes.NewReader(rest.appendTo([]byte(bzip2Header)))
	_, err := bzip2.NewReader(stream).Read(make([]byte, 1))
	read := b.at + 8*(stream.Size()-int64(stream.Len()+len(bzip2Header)))
	if err == nil {
		if end, found := b.findMark(read-7, read+1); found {
			return end, nil
		}
		err = errNoBzip2Mark
	}
	if b.bitsBetween(read, read+bzip2MarkBits).count < bzip2MarkBits {
		return 0, b.cutShort()
	}
	if stream.Len() == 0 {
		err = bzip2.StructuralError("a block is too long")
	}
	b.moveTo(read)
	return 0, err
}

// findMark returns the first position in a range at which either mark starts.
func (b *bzip2Reader) findMark(from, to int64) (position int64, found bool) {
	const step = 8 * storedBufferSize
	for ; from < to; from += step {
		stored := b.bitsBetween(from, min(from+step, to)+bzip2MarkBits-1)
		if stored.count < bzip2MarkBits {
			break
		}
		if i := indexOfBzip2Mark(stored); i >= 0 {
			return from + i, true
		}
	}
	return 0, false
}

// indexOfBzip2Mark returns -1 if there is none.
//
// A mark may start at any bit of a byte, and fills the next two bytes in any case.
// Tables say at which bits a mark could start, given those two.
func indexOfBzip2Mark(s bitString) int64 {
	var second, third [256]uint8
	for _, mark := range []uint64{bzip2BlockMark, bzip2EndMark} {
		for bit := range 8 {
			second[byte(mark>>(32+bit))] |= 1 << bit
			third[byte(mark>>(24+bit))] |= 1 << bit
		}
	}
	for i := 0; i+2 < len(s.bytes); i++ {
		possible := second[s.bytes[i+1]] & third[s.bytes[i+2]]
		for ; possible != 0; possible &= possible - 1 {
			index := int64(8*i+bits.TrailingZeros8(possible)) - s.skip
			if index < 0 || index+bzip2MarkBits > s.count {
				continue
			}
			if mark := s.number(index, bzip2MarkBits); mark == bzip2BlockMark || mark == bzip2EndMark {
				return index
			}
		}
	}
	return -1
}

// decodeBzip2Block fails unless the bits are one sound block. It checks all of the
// data, but returns only the start of more than maxKeptBlock bytes.
func decodeBzip2Block(block bitString) ([]byte, error) {
	stream := asBzip2Stream(block)
	// The library clears 400 kB for each step of the header's digit, which would
	// be most of the work in a file that has a stream for each line.
	if len(stream) < minRead {
		small := append([]byte("BZh1"), stream[len(bzip2Header):]...)
		if data, err := decodeBzip2Stream(small); err == nil {
			return data, nil
		}
	}
	return decodeBzip2Stream(stream)
}

func decodeBzip2Stream(stream []byte) ([]byte, error) {
	decoder := bzip2.NewReader(bytes.NewReader(stream))
	data, err := io.ReadAll(io.LimitReader(decoder, maxKeptBlock+1))
	if err == nil {
		_, err = io.Copy(io.Discard, decoder)
	}
	return data, err
}

// asBzip2Stream puts a block between a header and an end. The checksum of such a
// stream is that of its block.
func asBzip2Stream(block bitString) []byte {
	stream := block.appendTo([]byte(bzip2Header))
	length := 8*int64(len(bzip2Header)) + block.count
	stream = appendBits(stream, length, bzip2EndMark, bzip2MarkBits)
	return appendBits(stream, length+bzip2MarkBits, block.number(bzip2MarkBits, bzip2SumBits), bzip2SumBits)
}
