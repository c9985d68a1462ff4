package transfer

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/hdfsmini/internal/block"
	"github.com/mrmini/mrmini/internal/rpc"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

var errNoReplica = errors.New("has no such replica")

// spareChunks are messages whose memory can take the next chunk.
var spareChunks = sync.Pool{New: func() any { return &hdfspb.Chunk{} }}

// A fetch is one request to one datanode for the chunks from next up to end.
// Its fields belong to the Reader.
type fetch struct {
	from      *hdfspb.Location
	id        block.ID
	next, end int
	silence   time.Duration
	cancel    context.CancelFunc
}

// A delivery is a fetch's next chunk, verified, or the error that ended it.
type delivery struct {
	fetch *fetch
	chunk *hdfspb.Chunk
	err   error
}

// start begins a fetch, which delivers to r.deliveries until it is cancelled.
// Nothing waits for its goroutine, which a hung disk can hold for ever.
func (r *Reader) start(from *hdfspb.Location, b *hdfspb.LocatedBlock, first, end int) {
	ctx, cancel := context.WithCancel(r.ctx)
	f := &fetch{from: from, id: block.FromProto(b.GetId()), next: first, end: end, cancel: cancel}
	r.fetches = append(r.fetches, f)
	deliver := func(d delivery) {
		select {
		case r.deliveries <- d:
		case <-ctx.Done():
		}
	}
	go func() {
		err := r.peers.read(ctx, from, b, first, end, func(chunk *hdfspb.Chunk) {
			deliver(delivery{fetch: f, chunk: chunk})
		})
		if err != nil {
			deliver(delivery{fetch: f, err: err})
		}
	}()
}

func (p *Peers) read(
	ctx context.Context, from *hdfspb.Location, b *hdfspb.LocatedBlock, first, end int, deliver func(*hdfspb.Chunk),
) error {
	conn, err := p.conn(from.GetAddress())
	if err != nil {
		return failedWith(err)
	}
	datanode := hdfspb.NewDataNodeClient(conn)
	if p.shortCircuit && from.GetHost() == p.host {
		if first = readFile(ctx, datanode, b, first, end, deliver); first == end {
			return nil
		}
	}
	request := &hdfspb.ReadRequest{Block: b.GetId(), FirstChunk: uint32(first), Chunks: uint32(end - first)}
	stream, err := datanode.Read(ctx, request, rpc.Bulk)
	if err != nil {
		return failedWith(err)
	}
	for number := first; number < end; number++ {
		chunk := spareChunks.Get().(*hdfspb.Chunk)
		if err := stream.RecvMsg(chunk); err != nil {
			return readError(err)
		}
		if int64(len(chunk.GetData())) != block.Length(b.GetLength(), block.ChunkSize, number) {
			return fmt.Errorf("%w: it has the wrong length", block.ErrDamaged)
		}
		if err := block.FromProto(b.GetId()).Verify(number, chunk); err != nil {
			return err
		}
		deliver(chunk)
	}
	return nil
}

func readError(err error) error {
	switch status.Code(err) {
	case codes.NotFound:
		return errNoReplica
	case codes.DataLoss:
		return fmt.Errorf("%w: %s", block.ErrDamaged, rpc.Message(err))
	default:
		return failedWith(err)
	}
}
