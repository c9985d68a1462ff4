package unpack

import (
	"io"
	"sync"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A decoder can start within a file, given a little of its state: after any block of gzip or
// bzip2, and after any frame of zstd. So one reading of a file, which also proves it whole,
// finds the places at which several readers can share it.

// CheckpointSpacing is the least distance between two, in unpacked bytes.
const CheckpointSpacing = 128 << 10

// checkpoints passes them from a decoder, which runs ahead, to its reader.
type checkpoints struct {
	lastAdded int64 // the decoder's own

	mu   sync.Mutex
	list []*pb.Checkpoint
}

func (c *checkpoints) wants(unpacked int64) bool {
	return c != nil && unpacked >= c.lastAdded+CheckpointSpacing
}

func (c *checkpoints) add(checkpoint *pb.Checkpoint) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.list, c.lastAdded = append(c.list, checkpoint), checkpoint.UnpackedOffset
}

// CanResume reports whether the content is compressed once, by a codec that has checkpoints.
func (c *Content) CanResume() bool {
	return len(c.decoders) == 1 && c.decoders[0].layer.packing.HasCheckpoints && c.Packing == nil
}

// TakeCheckpoint returns the last at or before an offset that has been read, or nil if there
// is none since the last call. It is for content that was opened to keep them, and forgets the others.
func (c *Content) TakeCheckpoint(offset int64) (last *pb.Checkpoint) {
	noted := c.checkpoints
	noted.mu.Lock()
	defer noted.mu.Unlock()
	for ; len(noted.list) > 0 && noted.list[0].UnpackedOffset <= offset; noted.list = noted.list[1:] {
		last = noted.list[0]
	}
	return last
}

// Resume moves content that CanResume to an offset, by way of a checkpoint at or before it.
func (c *Content) Resume(stored *io.SectionReader, from *pb.Checkpoint, offset int64) error {
	codec, start := c.decoders[0].layer.packing, from.StoredBit/8
	c.Close()
	d := decoders.Get().(*decoder)
	*c = Content{Compressed: true, decoders: []*decoder{d}, ahead: readAhead{src: d}}
	c.Reader = &c.ahead
	if err := d.start(codec, io.NewSectionReader(stored, start, stored.Size()-start), from, nil); err != nil {
		return err
	}
	_, err := io.CopyN(io.Discard, d, offset-from.UnpackedOffset)
	return d.layer.explain(unexpectedEnd(err), d.storedOffset())
}
