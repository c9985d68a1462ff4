package jobtracker

import (
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/jobtracker/internal/scheduler"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// ListDropped sends a job's dropped tasks from the journal, in id order. Each is a page,
// since its split may be large.
func (s *service) ListDropped(request *pb.JobRequest, stream pb.JobTracker_ListDroppedServer) error {
	return s.readAttempts(request.Job, func(attempts []*pb.Attempt) error {
		for _, last := range attempts {
			if !last.DroppedTask {
				continue
			}
			name, err := id.ParseAttempt(last.Id)
			if err != nil {
				return historyError(err)
			}
			split, err := s.journal.Split(name.Task)
			if err != nil {
				return historyError(err)
			}
			task := &pb.DroppedTask{Id: name.Task.String(), Reason: scheduler.DropReason(last), Split: split}
			if err := stream.Send(&pb.DroppedPage{Tasks: []*pb.DroppedTask{task}}); err != nil {
				return err
			}
		}
		return nil
	})
}
