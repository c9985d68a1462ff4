package datanode

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/hdfsmini/datanode/internal/store"
	"github.com/mrmini/mrmini/hdfsmini/internal/block"
	"github.com/mrmini/mrmini/internal/base/diskspace"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

var errNoReplica = status.Error(codes.NotFound, "no such replica")

func (n *node) Find(_ context.Context, id *hdfspb.BlockID) (*hdfspb.ReplicaFile, error) {
	path, ok := n.store.Find(block.FromProto(id))
	if !ok {
		return nil, errNoReplica
	}
	return &hdfspb.ReplicaFile{Path: []byte(path)}, nil
}

// Neither stream has a deadline, since a client may be as slow as the program
// that it serves. gRPC's pings end the streams of clients that have vanished.

func (n *node) Read(request *hdfspb.ReadRequest, stream hdfspb.DataNode_ReadServer) error {
	if request.GetBlock() == nil || request.GetChunks() == 0 {
		return status.Error(codes.InvalidArgument, "a read needs a block and a number of chunks")
	}
	id := block.FromProto(request.GetBlock())
	if _, ok := n.store.Find(id); !ok {
		return errNoReplica
	}
	err := n.store.Read(id, int(request.GetFirstChunk()), int(request.GetChunks()), func(chunk *hdfspb.Chunk) error {
		n.metrics.readBytes.Add(float64(len(chunk.GetData())))
		return stream.Send(chunk)
	})
	switch {
	case errors.Is(err, fs.ErrNotExist):
		n.failedCheck(id, err)
		return errNoReplica
	case errors.Is(err, block.ErrDamaged):
		n.failedCheck(id, err)
		return status.Error(codes.DataLoss, err.Error())
	}
	return n.diskError(id, err)
}

func (n *node) Write(stream hdfspb.DataNode_WriteServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	header := first.GetHeader()
	if header.GetBlock() == nil || len(first.GetData()) > 0 {
		return status.Error(codes.InvalidArgument, "a write starts with a header that names the block")
	}
	if header.GetDatanode() != n.config.Name {
		return status.Errorf(codes.FailedPrecondition, "its address leads to %s; check its --advertise", n.config.Name)
	}
	id := block.FromProto(header.GetBlock())
	switch err := n.receive(id, stream); {
	case errors.Is(err, store.ErrNotJoined):
		return status.Error(codes.Unavailable, err.Error())
	case errors.Is(err, fs.ErrInvalid) || errors.Is(err, block.ErrDamaged):
		return status.Error(codes.InvalidArgument, err.Error())
	default:
		return n.diskError(id, err)
	}
}

func (n *node) receive(id block.ID, stream hdfspb.DataNode_WriteServer) error {
	replica, err := n.store.Create(id)
	if err != nil {
		return err
	}
	defer replica.Abort()
	if err := stream.Send(&hdfspb.WriteReply{}); err != nil {
		return err
	}
	for request := (&hdfspb.WriteRequest{}); ; {
		switch err := stream.RecvMsg(request); {
		case errors.Is(err, io.EOF):
			return status.Error(codes.InvalidArgument, "the write ended without its length")
		case err != nil:
			return err
		case request.GetHeader() != nil || request.GetLength() != 0 && len(request.GetData()) > 0:
			return status.Error(codes.InvalidArgument, "after its header a write has chunks, and then the length")
		case request.GetLength() != 0:
			if err := replica.Commit(request.GetLength()); err != nil {
				return err
			}
			return stream.Send(&hdfspb.WriteReply{})
		}
		if err := replica.Write(&hdfspb.Chunk{Data: request.GetData(), Checksum: request.GetChecksum()}); err != nil {
			return err
		}
		n.metrics.writtenBytes.Add(float64(len(request.GetData())))
	}
}

// diskError passes on the errors of a stream, and logs any other as the disk's.
func (n *node) diskError(id block.ID, err error) error {
	if _, ofStream := status.FromError(err); ofStream {
		return err
	}
	n.log.Error("disk error", "block", id, "error", err)
	n.metrics.diskErrors.Inc()
	if diskspace.IsFull(err) {
		return status.Error(codes.ResourceExhausted, printable.Line(err.Error()))
	}
	return status.Error(codes.Internal, printable.Line(err.Error()))
}
