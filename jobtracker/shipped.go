package jobtracker

import (
	"context"
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// HasFile spares a client an upload.
func (s *service) HasFile(_ context.Context, request *pb.FileRequest) (*pb.HasFileResponse, error) {
	_, err := s.shipped.Keep(request.Sha256)
	return &pb.HasFileResponse{Stored: err == nil}, nil
}

// PutFile stores a shipped file under its hash.
func (s *service) PutFile(stream pb.JobTracker_PutFileServer) error {
	hash, err := s.shipped.Put(func() ([]byte, error) {
		chunk, err := stream.Recv()
		return chunk.GetData(), err
	})
	if err != nil && s.stepAside != nil {
		if full := s.shipped.CheckRoom(); full != nil {
			s.stepAside(fmt.Errorf("cannot store shipped files: %w", full))
			return errStopping
		}
	}
	if err != nil {
		return refuse(codes.FailedPrecondition, err)
	}
	return stream.SendAndClose(&pb.PutFileResponse{Sha256: hash})
}

// GetFile sends a shipped file.
func (s *service) GetFile(request *pb.FileRequest, stream pb.JobTracker_GetFileServer) error {
	err := s.shipped.Read(request.Sha256, func(data []byte) error { return stream.Send(&pb.Chunk{Data: data}) })
	if status.Code(err) == codes.Unknown { // It is not the stream's.
		return refuse(codes.NotFound, err)
	}
	return err
}
