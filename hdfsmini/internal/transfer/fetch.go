package transfer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/hdfsmini/internal/block"
	"github.com/mrmini/mrmini/hdfsmini/internal/blockfile"
	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/rpc"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

var errNoReplica = errors.New("has no such replica")

// spareChunks are messages whose memory can take the next chunk.
var spareChunks = sync.Pool{New: func() any { return &hdfspb.Chunk{} }}

// A fetch is one request to one datanode for a block's chunks, up to end.
type fetch struct {
	from       *hdfspb.Location
	block      *hdfspb.LocatedBlock
	end        int
	ctx        context.Context
	cancel     context.CancelFunc
	deliveries chan<- delivery
	reading    int // the number of a chunk; only the fetch's goroutine uses it

	// The rest belongs to the Reader.
	next    int // the chunk that it will deliver next
	silence time.Duration
	isRetry bool // and has delivered nothing yet
}

// A delivery is a fetch's next chunk, verified, or the error that ended it.
type delivery struct {
	fetch *fetch
	chunk *hdfspb.Chunk
	err   error
}

// start begins a fetch of the wanted chunk, which delivers until it is cancelled.
// Nothing waits for its goroutine, which a hung disk can hold for ever.
func (r *Reader) start(from *hdfspb.Location) *fetch {
	f := &fetch{from: from, block: r.block, end: r.end, deliveries: r.deliveries, reading: r.number, next: r.number}
	f.ctx, f.cancel = context.WithCancel(r.ctx)
	r.fetches = append(r.fetches, f)
	go func() {
		if err := f.run(r.peers); err != nil {
			f.deliver(nil, err)
		}
	}()
	return f
}

func (f *fetch) deliver(chunk *hdfspb.Chunk, err error) {
	select {
	case f.deliveries <- delivery{f, chunk, err}:
	case <-f.ctx.Done():
	}
}

func (f *fetch) run(p *Peers) error {
	conn, err := p.conn(f.from.GetAddress())
	if err != nil {
		return failedWith(err)
	}
	datanode := hdfspb.NewDataNodeClient(conn)
	// An error in reading the file counts for nothing: it may be closed to this user,
	// and whether it is at fault is for its datanode to find.
	if p.shortCircuit && f.from.GetHost() == p.host && f.fromFile(datanode) == nil {
		return nil
	}
	request := &hdfspb.ReadRequest{
		Block: f.block.GetId(), FirstChunk: uint32(f.reading), Chunks: uint32(f.end - f.reading),
	}
	stream, err := datanode.Read(f.ctx, request, rpc.Bulk)
	if err != nil {
		return failedWith(err)
	}
	return f.deliverAll(func(chunk *hdfspb.Chunk) error { return readError(stream.RecvMsg(chunk)) })
}

// fromFile reads straight from the file of a replica on this host.
func (f *fetch) fromFile(datanode hdfspb.DataNodeClient) error {
	found, err := datanode.Find(f.ctx, f.block.GetId())
	if err != nil {
		return err
	}
	file, err := os.Open(string(found.GetPath()))
	if err != nil {
		return err
	}
	defer file.Close()
	if err := blockfile.CheckHeader(file, block.FromProto(f.block.GetId())); err != nil {
		return err
	}
	return f.deliverAll(func(chunk *hdfspb.Chunk) error {
		return errors.Join(f.ctx.Err(), blockfile.ReadChunk(file, f.block.GetLength(), f.reading, chunk))
	})
}

// deliverAll reads and verifies the chunks that are left.
func (f *fetch) deliverAll(read func(*hdfspb.Chunk) error) error {
	for ; f.reading < f.end; f.reading++ {
		chunk := spareChunks.Get().(*hdfspb.Chunk)
		if err := read(chunk); err != nil {
			return err
		}
		if int64(len(chunk.GetData())) != block.Length(f.block.GetLength(), block.ChunkSize, f.reading) {
			return fmt.Errorf("%w: it has the wrong length", block.ErrDamaged)
		}
		if err := block.FromProto(f.block.GetId()).Verify(f.reading, chunk); err != nil {
			return err
		}
		f.deliver(chunk, nil)
	}
	return nil
}

func readError(err error) error {
	switch status.Code(err) {
	case codes.OK:
		return nil
	case codes.NotFound:
		return errNoReplica
	case codes.DataLoss:
		return errkind.Mark(block.ErrDamaged, errors.New(rpc.Message(err)))
	default:
		return failedWith(err)
	}
}
