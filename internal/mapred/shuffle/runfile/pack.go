package runfile

import (
	"bytes"
	"slices"

	"github.com/klauspost/compress/s2"
)

// packedMark begins a packed frame. As a key's length it is out of range, so no
// record begins with it.
var packedMark = []byte{0xff, 0xff, 0xff, 0xff, 0x7f}

const (
	// A frame is stored packed if that saves 1/leastSaving of it.
	leastSaving = 8
	// restFrames follow a frame that did not shrink, and are not tried. So data that
	// does not compress costs next to nothing.
	restFrames = 31
	// smallestPacked is the size in bytes below which a frame is not worth a try.
	smallestPacked = 512
)

// A packer compresses the frames of one file.
type packer struct {
	buffer  []byte
	resting int // frames left before the next try
}

// pack returns a frame's records as they are to be stored, valid until its next call.
func (p *packer) pack(records []byte) []byte {
	if len(records) < smallestPacked {
		return records
	}
	if p.resting > 0 {
		p.resting--
		return records
	}
	p.buffer = slices.Grow(append(p.buffer[:0], packedMark...), s2.MaxEncodedLen(len(records)))
	packed := append(p.buffer, s2.Encode(p.buffer[len(packedMark):cap(p.buffer)], records)...)
	if len(packed) > len(records)-len(records)/leastSaving {
		p.resting = restFrames
		return records
	}
	return packed
}

// unpack returns the records of a frame whose checksum has passed.
func (r *reader) unpack(stored []byte) ([]byte, error) {
	block, isPacked := bytes.CutPrefix(stored, packedMark)
	if !isPacked {
		return stored, nil
	}
	size, err := s2.DecodedLen(block)
	if err != nil || size > frameSize {
		return nil, r.malformed()
	}
	if r.unpacked, err = s2.Decode(r.unpacked[:cap(r.unpacked)], block); err != nil {
		return nil, r.malformed()
	}
	return r.unpacked, nil
}
