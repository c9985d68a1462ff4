package jobtracker

import (
	"google.golang.org/protobuf/proto"

	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/rpc"
	"github.com/mrmini/mrmini/jobtracker/internal/scheduler"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// ListDropped sends a job's dropped tasks from the journal, in id order.
func (s *service) ListDropped(request *pb.JobRequest, stream pb.JobTracker_ListDroppedServer) error {
	page, size := &pb.DroppedPage{}, 0
	err := s.readAttempts(request.Job, func(attempts []*pb.Attempt) error {
		for _, attempt := range attempts {
			if !attempt.DroppedTask {
				continue
			}
			task, err := s.taskDroppedBy(attempt)
			if err != nil {
				return historyError(err)
			}
			page.Tasks = append(page.Tasks, task)
			if size += proto.Size(task); size >= rpc.PageSize {
				if err := stream.Send(page); err != nil {
					return err
				}
				page, size = &pb.DroppedPage{}, 0
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return stream.Send(page)
}

func (s *service) taskDroppedBy(last *pb.Attempt) (*pb.DroppedTask, error) {
	name, err := id.ParseAttempt(last.Id)
	if err != nil {
		return nil, err
	}
	split, err := s.journal.Split(name.Task)
	return &pb.DroppedTask{Id: name.Task.String(), Reason: scheduler.DropReason(last), Split: split}, err
}
