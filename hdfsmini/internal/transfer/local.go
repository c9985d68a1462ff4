package transfer

import (
	"context"
	"os"

	"github.com/mrmini/mrmini/hdfsmini/internal/block"
	"github.com/mrmini/mrmini/hdfsmini/internal/blockfile"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

// readFile delivers chunks straight from the file of a replica on this host, and
// returns the first that it could not. It has no error to tell: the file may be
// closed to this user, and whether it is at fault is for its datanode to show.
func readFile(
	ctx context.Context, datanode hdfspb.DataNodeClient, b *hdfspb.LocatedBlock, first, end int,
	deliver func(*hdfspb.Chunk),
) (next int) {
	found, err := datanode.Find(ctx, b.GetId())
	if err != nil {
		return first
	}
	file, err := os.Open(string(found.GetPath()))
	if err != nil {
		return first
	}
	defer file.Close()
	id := block.FromProto(b.GetId())
	if blockfile.CheckHeader(file, id) != nil {
		return first
	}
	for next = first; next < end && ctx.Err() == nil; next++ {
		chunk := spareChunks.Get().(*hdfspb.Chunk)
		if blockfile.ReadChunk(file, b.GetLength(), next, chunk) != nil || id.Verify(next, chunk) != nil {
			break
		}
		deliver(chunk)
	}
	return next
}
