package jobtracker

import (
	"google.golang.org/protobuf/proto"

	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/rpc"
	"github.com/mrmini/mrmini/jobtracker/internal/scheduler"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// ListDropped sends a job's dropped tasks from the journal.
func (s *service) ListDropped(request *pb.JobRequest, stream pb.JobTracker_ListDroppedServer) error {
	job, err := parseJob(request.Job)
	if err != nil {
		return err
	}
	page, size := &pb.DroppedPage{}, 0
	err = s.readDropped(job, func(task *pb.DroppedTask) error {
		page.Tasks = append(page.Tasks, task)
		size += proto.Size(task)
		if size < rpc.PageSize {
			return nil
		}
		full := page
		page, size = &pb.DroppedPage{}, 0
		return stream.Send(full)
	})
	if err != nil {
		return err
	}
	return stream.Send(page)
}

// readDropped hands use a job's dropped tasks in id order.
func (s *service) readDropped(job id.Job, use func(*pb.DroppedTask) error) error {
	return s.readAttempts(job, func(attempts []*pb.Attempt) error {
		for _, attempt := range attempts {
			if !attempt.DroppedTask {
				continue
			}
			task, err := s.taskDroppedBy(attempt)
			if err != nil {
				return historyError(err)
			}
			if err := use(task); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *service) taskDroppedBy(last *pb.Attempt) (*pb.DroppedTask, error) {
	name, err := id.ParseAttempt(last.Id)
	if err != nil {
		return nil, err
	}
	split, err := s.journal.Split(name.Task)
	return &pb.DroppedTask{Id: name.Task.String(), Reason: scheduler.DropReason(last), Split: split}, err
}
