package jobtracker

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/rpc"
	"github.com/mrmini/mrmini/jobtracker/internal/mapoutputs"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const (
	// mapOutputsPerPage bounds bytes too, since an entry holds only names.
	mapOutputsPerPage = 1000
	// watchPause spaces a watcher's updates, except for the last.
	watchPause = 50 * time.Millisecond
)

func parseJob(name string) (id.Job, error) {
	job, err := id.ParseJob(name)
	if err != nil {
		return job, refuse(codes.InvalidArgument, err)
	}
	return job, nil
}

// status returns a job's status and, unless it has ended, a way to follow it.
func (s *service) status(job id.Job) (current *pb.JobStatus, follow jobWatchers, err error) {
	err = s.loop.look(func() {
		current = s.loop.scheduler.Status(job)
		if current == nil {
			return
		}
		follow = *s.loop.watchersOf(job)
		if s.loop.outage != nil {
			current.Waiting = s.loop.outage.Error()
		}
	})
	if err != nil || current != nil {
		return current, follow, err
	}
	if current, err = s.journal.FinalStatus(job); err == nil && current == nil {
		return s.status(job) // it was submitted between the two looks
	}
	if err != nil {
		return nil, follow, historyError(err)
	}
	listed := rpc.FirstPage(current.Dropped) // One from journal format 1 lists them all.
	current.MoreDropped += int32(len(current.Dropped) - len(listed))
	current.Dropped = listed
	return current, follow, nil
}

// GetJob returns the status of a job, running or ended.
func (s *service) GetJob(_ context.Context, request *pb.JobRequest) (*pb.JobStatus, error) {
	job, err := parseJob(request.Job)
	if err != nil {
		return nil, err
	}
	current, _, err := s.status(job)
	if err != nil {
		return nil, err
	}
	return current, s.noteReplacement(job, current)
}

// noteReplacement sets the ReplacedBy of a job's status.
func (s *service) noteReplacement(job id.Job, current *pb.JobStatus) (err error) {
	if current.State == pb.State_SUCCEEDED {
		current.ReplacedBy, err = s.journal.Successor(job, current.Output)
	}
	return historyError(err)
}

// ListJobs sends the status of every job in the history.
func (s *service) ListJobs(_ *pb.ListJobsRequest, stream pb.JobTracker_ListJobsServer) error {
	jobs, err := s.journal.Jobs()
	if err != nil {
		return historyError(err)
	}
	for _, job := range jobs {
		current, _, err := s.status(job)
		if err == nil {
			err = stream.Send(current)
		}
		if err != nil && status.Code(err) != codes.NotFound { // it may just have expired
			return err
		}
	}
	return nil
}

// WatchJob follows a job to its end, for as long as the client waits.
func (s *service) WatchJob(request *pb.WatchRequest, stream pb.JobTracker_WatchJobServer) error {
	job, err := parseJob(request.Job)
	if err != nil {
		return err
	}
	for next := request.FromEvent; ; {
		// The status is read first, so that no event follows a final one.
		current, follow, err := s.status(job)
		if err == nil {
			err = s.noteReplacement(job, current)
		}
		if err != nil {
			return err
		}
		next, err = s.sendUpdate(stream, job, next, current)
		if err != nil || request.Once || current.State != pb.State_RUNNING {
			return err
		}
		select {
		case <-time.After(watchPause):
		case <-follow.ended:
		}
		if err := await(stream.Context(), follow.changed); err != nil {
			return err
		}
	}
}

// sendUpdate sends the events from next on, the last of them with the status.
// It returns the sequence number that comes after.
func (s *service) sendUpdate(
	stream pb.JobTracker_WatchJobServer, job id.Job, next int64, current *pb.JobStatus,
) (int64, error) {
	for {
		events, more, err := s.journal.Events(job, next, rpc.PageSize)
		if err != nil {
			return next, historyError(err)
		}
		if len(events) > 0 {
			next = events[len(events)-1].Sequence + 1
		}
		if !more {
			return next, stream.Send(&pb.JobUpdate{Events: events, Status: current})
		}
		if err := stream.Send(&pb.JobUpdate{Events: events}); err != nil {
			return next, err
		}
	}
}

// KillJob kills a job, and waits for its end as long as the client does.
func (s *service) KillJob(ctx context.Context, request *pb.JobRequest) (*pb.JobStatus, error) {
	job, err := parseJob(request.Job)
	if err != nil {
		return nil, err
	}
	if err := s.loop.do(func() { s.loop.scheduler.Kill(job) }); err != nil {
		return nil, err
	}
	for {
		current, follow, err := s.status(job)
		switch {
		case err != nil || current.State == pb.State_KILLED:
			return current, err
		case current.State != pb.State_RUNNING:
			return nil, refuse(codes.FailedPrecondition,
				fmt.Errorf("%s was not killed: it has already %s", job, current.State))
		}
		if err := await(ctx, follow.ended); err != nil {
			return nil, err
		}
	}
}

// RemoveJob expires one job now. The next round of expiry frees its space.
func (s *service) RemoveJob(ctx context.Context, request *pb.JobRequest) (*pb.RemoveResponse, error) {
	job, err := parseJob(request.Job)
	if err != nil {
		return nil, err
	}
	for { // A job may be resumed at any time until its work is gone.
		current, _, err := s.status(job)
		switch {
		case err != nil:
			return nil, err
		case current.State == pb.State_RUNNING:
			return nil, refuse(codes.FailedPrecondition, fmt.Errorf("%s has not ended: kill it first", job))
		case current.ResumableUntilMs == 0:
			return &pb.RemoveResponse{}, historyError(s.journal.Remove(job))
		}
		if err := s.free(ctx, job, "a user asked for that"); err != nil {
			return nil, err
		}
	}
}

// WatchMapOutputs keeps a reducer informed, for as long as its job runs tasks.
func (s *service) WatchMapOutputs(request *pb.JobRequest, stream pb.JobTracker_WatchMapOutputsServer) error {
	job, err := parseJob(request.Job)
	if err != nil {
		return err
	}
	var outputs *mapoutputs.Feed
	err = s.loop.look(func() {
		if s.loop.scheduler.RunsTasks(job) {
			outputs = s.loop.watchersOf(job).mapOutputs
		}
	})
	if err != nil {
		return err
	}
	if outputs != nil {
		err = outputs.Follow(stream.Context(), mapOutputsPerPage, func(page []*pb.MapOutput) error {
			return stream.Send(&pb.MapOutputs{Outputs: page})
		})
	}
	if err != nil {
		return err
	}
	return refuse(codes.NotFound, fmt.Errorf("%s runs no more tasks", job))
}
