package jobtracker

import (
	"errors"

	"google.golang.org/protobuf/proto"

	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/rpc"
	"github.com/mrmini/mrmini/jobtracker/internal/scheduler"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// droppedPerStatus leaves room, in bytes, for the rest of a status and of its message.
const droppedPerStatus = rpc.MaxMessage - 8<<20

var errEnough = errors.New("no more will fit")

// ListDropped sends a job's dropped tasks from the journal.
func (s *service) ListDropped(request *pb.JobRequest, stream pb.JobTracker2_ListDroppedServer) error {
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

// statusFor is status for a client, which may want more than a brief one.
func (s *service) statusFor(job id.Job, brief bool) (*pb.JobStatus, audience, error) {
	current, follow, err := s.status(job)
	if err != nil || brief || current.MoreDropped == 0 {
		return current, follow, err
	}
	var dropped []*pb.DroppedTask
	size := 0
	err = s.readDropped(job, func(task *pb.DroppedTask) error {
		size += proto.Size(task)
		if size > droppedPerStatus {
			return errEnough
		}
		dropped = append(dropped, task)
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		return nil, follow, err
	}
	listDropped(current, dropped)
	return current, follow, nil
}

// listDropped replaces a status's list of dropped tasks, and counts the rest.
// A running job may have dropped more since the status was made.
func listDropped(status *pb.JobStatus, listed []*pb.DroppedTask) {
	total := len(status.Dropped) + int(status.MoreDropped)
	status.Dropped, status.MoreDropped = listed, int32(max(0, total-len(listed)))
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
