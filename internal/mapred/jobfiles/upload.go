package jobfiles

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// Upload sends the JobTracker those of a job's parcels that it lacks. It may be
// repeated, and errors keep their gRPC status.
func Upload(ctx context.Context, jobTracker pb.JobTrackerClient, parcels ...*Parcel) error {
	for _, parcel := range parcels {
		if err := parcel.upload(ctx, jobTracker); err != nil {
			return fmt.Errorf("ship %q: %w", parcel.Sources[0], err)
		}
	}
	return nil
}

func (p *Parcel) upload(ctx context.Context, jobTracker pb.JobTrackerClient) error {
	has, err := jobTracker.HasFile(ctx, &pb.FileRequest{Sha256: p.File.Sha256})
	if err != nil || has.Stored {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := jobTracker.PutFile(ctx)
	if err != nil {
		return err
	}
	send := func(data []byte) error { return stream.Send(&pb.Chunk{Data: data}) }
	// When Send gives io.EOF, CloseAndRecv has the cause.
	if err := rpc.SendChunks(io.NewSectionReader(p.content, 0, p.File.Size), send); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	stored, err := stream.CloseAndRecv()
	if err != nil {
		return err
	}
	if stored.Sha256 != p.File.Sha256 {
		return errors.New("it changed while it was being sent: run the job again")
	}
	return nil
}
