package jobtracker

import (
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const logSilence = 5 * time.Second

// ListAttempts sends a job's attempts from the journal, with live progress.
func (s *service) ListAttempts(request *pb.JobRequest, stream pb.JobTracker_ListAttemptsServer) error {
	return s.readAttempts(request.Job, func(attempts []*pb.Attempt) error {
		if err := s.prepareForClient(attempts...); err != nil {
			return err
		}
		for page := range rpc.Pages(attempts) { // Progress has made them larger.
			if err := stream.Send(&pb.AttemptPage{Attempts: page}); err != nil {
				return err
			}
		}
		return nil
	})
}

// readAttempts hands use a job's attempts in id order, a page at a time.
func (s *service) readAttempts(name string, use func([]*pb.Attempt) error) error {
	job, err := parseJob(name)
	if err != nil {
		return err
	}
	for from := (id.Attempt{Task: id.Task{Job: job}}); ; from.Number++ {
		attempts, err := s.journal.Attempts(from, rpc.PageSize)
		if err != nil || len(attempts) == 0 {
			return historyError(err)
		}
		if err := use(attempts); err != nil {
			return err
		}
		if from, err = id.ParseAttempt(attempts[len(attempts)-1].Id); err != nil {
			return historyError(err)
		}
	}
}

// GetAttempt returns one attempt, with what it takes to run it again.
func (s *service) GetAttempt(_ context.Context, request *pb.AttemptRequest) (*pb.AttemptDetail, error) {
	attempt, err := id.ParseAttempt(request.Attempt)
	if err != nil {
		return nil, refuse(codes.InvalidArgument, err)
	}
	detail, err := s.journal.Attempt(attempt)
	if err != nil {
		return nil, historyError(err)
	}
	return detail, s.prepareForClient(detail.Attempt)
}

// prepareForClient adds live progress, and drops the suspects, which may be many.
func (s *service) prepareForClient(attempts ...*pb.Attempt) error {
	for _, a := range attempts {
		if a.Result != nil {
			a.Result.Suspects = nil
		}
	}
	if !slices.ContainsFunc(attempts, func(a *pb.Attempt) bool { return a.State == pb.State_RUNNING }) {
		return nil
	}
	return s.loop.look(func() {
		for _, a := range attempts {
			a.Progress = s.loop.scheduler.Progress(a.Id)
		}
	})
}

// ReadLog relays an attempt's log from the tracker that ran it.
func (s *service) ReadLog(request *pb.AttemptRequest, stream pb.JobTracker_ReadLogServer) error {
	detail, err := s.GetAttempt(stream.Context(), request)
	if err != nil {
		return err
	}
	list, err := s.ListTrackers(stream.Context(), nil)
	if err != nil {
		return err
	}
	name := detail.Attempt.Tracker
	at := slices.IndexFunc(list.Trackers, func(t *pb.TrackerStatus) bool { return t.Name == name })
	if at < 0 {
		return refuse(codes.NotFound, fmt.Errorf("the log was on %s, which has left the cluster", name))
	}
	err = s.relayLog(list.Trackers[at].Address, request, stream)
	if code := status.Code(err); code != codes.OK && code != codes.NotFound {
		return refuse(codes.FailedPrecondition,
			fmt.Errorf("the log is on %s, which does not answer: %s", name, rpc.Message(err)))
	}
	return err
}

func (s *service) relayLog(address string, request *pb.AttemptRequest, to pb.JobTracker_ReadLogServer) error {
	conn, err := s.key.Dial(address)
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithCancel(to.Context())
	defer cancel()
	silence := time.AfterFunc(logSilence, cancel)
	defer silence.Stop()
	from, err := pb.NewTaskTrackerClient(conn).ReadLog(ctx, request)
	if err != nil {
		return err
	}
	return rpc.Receive(from, func(chunk *pb.Chunk) error {
		silence.Stop() // a slow client is not a silent tracker
		defer silence.Reset(logSilence)
		return to.Send(chunk)
	})
}
