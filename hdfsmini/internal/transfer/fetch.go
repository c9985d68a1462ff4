package transfer

import (
	"context"
	"errors"
	"fmt"
	"os"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/hdfsmini/internal/block"
	"github.com/mrmini/mrmini/hdfsmini/internal/blockfile"
	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/rpc"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

// A fetch is one request to one datanode for a block's chunks, from next up to end.
type fetch struct {
	from      *hdfspb.Location
	block     *hdfspb.LocatedBlock
	next, end int
	ctx       context.Context
	cancel    context.CancelFunc

	direct bool // the replica is on this host, and is read from its file
	file   *os.File
	stream hdfspb.DataNode_ReadClient

	chunk hdfspb.Chunk // the latest, whose memory takes the next
	err   error        // why there is none
}

func (f *fetch) id() block.ID { return block.FromProto(f.block.GetId()) }

// read reads and verifies the next chunk.
func (f *fetch) read(p *Peers) error {
	conn, err := p.conn(f.from.GetAddress())
	if err != nil {
		return failedWith(err)
	}
	datanode := hdfspb.NewDataNodeClient(conn)
	// An error in reading the file counts for nothing: it may be closed to this user,
	// and whether it is at fault is for its datanode to find.
	if f.direct = f.direct && f.fromFile(datanode) == nil && f.verify() == nil; f.direct {
		return nil
	}
	switch err := f.fromStream(datanode); status.Code(err) {
	case codes.OK:
		return f.verify()
	case codes.DataLoss:
		return errkind.Mark(block.ErrDamaged, errors.New(rpc.Message(err)))
	default:
		return failedWith(err)
	}
}

func (f *fetch) fromStream(datanode hdfspb.DataNodeClient) (err error) {
	if f.stream == nil {
		request := &hdfspb.ReadRequest{Block: f.block.GetId(), FirstChunk: uint32(f.next), Chunks: uint32(f.end - f.next)}
		if f.stream, err = datanode.Read(f.ctx, request, rpc.Bulk); err != nil {
			return err
		}
	}
	return f.stream.RecvMsg(&f.chunk)
}

func (f *fetch) fromFile(datanode hdfspb.DataNodeClient) error {
	if f.file == nil {
		found, err := datanode.Find(f.ctx, f.block.GetId())
		if err != nil {
			return err
		}
		if f.file, err = os.Open(string(found.GetPath())); err != nil {
			return err
		}
		context.AfterFunc(f.ctx, func() { f.file.Close() })
		if err := blockfile.CheckHeader(f.file, f.id()); err != nil {
			return err
		}
	}
	return blockfile.ReadChunk(f.file, f.block.GetLength(), f.next, &f.chunk)
}

func (f *fetch) verify() error {
	if int64(len(f.chunk.GetData())) != block.Length(f.block.GetLength(), block.ChunkSize, f.next) {
		return fmt.Errorf("%w: it has the wrong length", block.ErrDamaged)
	}
	return f.id().Verify(f.next, &f.chunk)
}
