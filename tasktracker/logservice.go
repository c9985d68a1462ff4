package tasktracker

import (
	"errors"
	"io"
	"io/fs"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/tasktracker/internal/tasklog"
)

type logService struct {
	pb.UnimplementedTaskTrackerServer
	tracker string
	logs    *tasklog.Store
}

func (s *logService) ReadLog(request *pb.AttemptRequest, stream pb.TaskTracker_ReadLogServer) error {
	attempt, err := id.ParseAttempt(request.Attempt)
	if err != nil {
		return status.Error(codes.InvalidArgument, err.Error())
	}
	err = s.logs.Read(attempt, func(log io.Reader) error {
		return rpc.SendChunks(log, func(data []byte) error { return stream.Send(&pb.Chunk{Data: data}) })
	})
	if errors.Is(err, fs.ErrNotExist) {
		return status.Errorf(codes.NotFound, "%s has no log of %v: "+
			"it never started there, its log has expired (%s), or its local directory has failed",
			s.tracker, attempt, config.LogRetention.Name)
	}
	return err
}
