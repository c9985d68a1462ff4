package plan

import (
	"context"
	"slices"

	"github.com/mrmini/mrmini/internal/mapred/input"
	"github.com/mrmini/mrmini/internal/mapred/input/record"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/mapred/unpack"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// mostStarts bounds the ranges of a compressed file, each of which holds a checkpoint of up to 32 KiB.
const mostStarts = 1024

// A packedFile is a compressed file that has been read through. It is cut as its unpacked bytes
// would be, and each cut then moves on to a start.
type packedFile struct {
	stored       storage.Info
	unpackedSize int64
	starts       []start
}

// isWorthUnpacking reports whether a file would keep its map at work long after the others. To cut
// it costs reading it twice, and one map of it already has work for two cores.
func (p *planner) isWorthUnpacking(file storage.Info, total int64) bool {
	slots := fixedSplits / 2
	if p.FollowsSlots {
		slots = p.MapSlots
	}
	return !p.KeepsPackedWhole && file.Size > max(fileCost, p.MinSplitSize) && file.Size*int64(slots) > 2*total
}

// readPacked returns nil for a file that is not compressed, cannot be cut, or is bad. So
// one map meets any damage, and can leave out all of the file.
func (p *planner) readPacked(ctx context.Context, file storage.Info) (*packedFile, error) {
	if cutting, err := p.in.Cutting(ctx, file); cutting != record.AtCheckpoints {
		return nil, input.IgnoreBadFile(err)
	}
	reader := p.in.NewReader(ctx, p.in.Range(file, 0, file.Size))
	defer reader.Close()
	reader.KeepsCheckpoints = true
	if !reader.NextFile() || !reader.CanCut() {
		return nil, input.IgnoreBadFile(reader.Err())
	}
	var starts []start
	// No two starts share a checkpoint, so the maps together unpack no byte more than twice.
	for spacing, last := int64(unpack.CheckpointSpacing), int64(0); p.find(reader, reader.Record().Offset+unpack.CheckpointSpacing); {
		next := startOf(reader)
		next.checkpoint = reader.TakeCheckpoint()
		switch {
		case next.checkpoint == nil && len(starts) == 0 && next.offset > maxSplit: // as in one frame of zstd
			return nil, nil
		case next.checkpoint == nil || next.offset < last+spacing:
			continue
		case p.mustStayWhole(file):
			return &packedFile{stored: file}, nil
		}
		if starts, last = append(starts, next), next.offset; len(starts) == mostStarts {
			starts, spacing = spread(starts, mostStarts/2), 2*last/mostStarts
			slices.Reverse(starts)
		}
	}
	if reader.Err() != nil || len(starts) == 0 {
		return nil, input.IgnoreBadFile(reader.Err())
	}
	return &packedFile{file, reader.EndOffset(), starts}, nil
}

// align takes ranges that were planned for the unpacked bytes, as if those were the file.
func (f *packedFile) align(ranges []*pb.FileRange) {
	for _, r := range ranges {
		r.FileSize, r.Packed = f.stored.Size, &pb.PackedPart{UnpackedSize: f.unpackedSize}
	}
	moveCuts(ranges, f.starts, f.unpackedSize)
	end := f.stored.Size
	for _, r := range slices.Backward(ranges) {
		if r.Length > 0 {
			r.Packed.StoredEnd, end = end, r.Packed.Checkpoint.GetStoredBit()/8
		}
	}
}
