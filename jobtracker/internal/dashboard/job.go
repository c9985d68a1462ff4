package dashboard

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/internal/base/printable"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const (
	// maxTasksDrawn is the size past which a job's page has no attempts.
	maxTasksDrawn = 100_000
	// maxLookups is how many attempts are asked for by name. For more, reading
	// the job's whole list is quicker.
	maxLookups   = 64
	droppedShown = 20
)

// Times are the JobTracker's, in Unix milliseconds. An end of 0 is yet to come.

// A jobUpdate is a job's status, with what has changed since a given event.
type jobUpdate struct {
	Job      object `json:"job"`
	Now      int64  `json:"now"`
	TooLarge bool   `json:"tooLarge"` // for its attempts to be sent

	Next     int64     `json:"next"`     // the event to ask from next time
	Events   []object  `json:"events"`   // but for those that an attempt's bar tells
	Attempts []attempt `json:"attempts"` // each replaces any that was sent before
}

// jobUpdate relies on an event naming each attempt that starts or changes.
// Attempts are read after events, so they are never the older of the two.
func (s *Server) jobUpdate(ctx context.Context, r *http.Request) (*jobUpdate, error) {
	from, err := strconv.ParseInt(r.FormValue("from"), 10, 64)
	if err != nil || from < 0 {
		return nil, status.Error(codes.InvalidArgument, "from must be the number of an event, such as 0")
	}
	request := &pb.WatchRequest{Job: r.PathValue("job"), FromEvent: from, Once: true}
	stream, err := s.jobTracker.WatchJob(ctx, request)
	if err != nil {
		return nil, err
	}
	update := &jobUpdate{Next: from, Events: []object{}, Attempts: []attempt{}}
	changed := map[string]bool{}
	err = receive(stream, func(news *pb.JobUpdate) {
		for _, e := range news.Events {
			if update.Next = e.Sequence + 1; e.Notice || e.Attempt == "" {
				update.Events = append(update.Events, objectOf(e))
			}
			if e.Attempt != "" {
				changed[e.Attempt] = true
			}
		}
		if job := news.Status; job != nil {
			update.Job, update.TooLarge = jobObject(job, true), job.Maps.GetTotal()+job.Reduces.GetTotal() > maxTasksDrawn
		}
	})
	if err == nil && !update.TooLarge {
		err = s.addAttempts(ctx, update, request.Job, changed)
	}
	update.Now = time.Now().UnixMilli()
	return update, err
}

func (s *Server) addAttempts(ctx context.Context, update *jobUpdate, job string, names map[string]bool) error {
	if len(names) <= maxLookups {
		for name := range names {
			detail, err := s.jobTracker.GetAttempt(ctx, &pb.AttemptRequest{Attempt: name})
			if err != nil {
				return err
			}
			update.Attempts = append(update.Attempts, newAttempt(detail.Attempt))
		}
		return nil
	}
	stream, err := s.jobTracker.ListAttempts(ctx, &pb.JobRequest{Job: job})
	if err != nil {
		return err
	}
	return receive(stream, func(page *pb.AttemptPage) {
		for _, a := range page.Attempts {
			if names[a.Id] {
				update.Attempts = append(update.Attempts, newAttempt(a))
			}
		}
	})
}

// jobObject adds to a status the counts of what the output lacks. Only a job's own
// page gets its lists. The status is of no use afterwards.
func jobObject(job *pb.JobStatus, withLists bool) object {
	leftOut := object{
		"records": job.Standard(pb.StandardCounter_MAP_SKIPPED_RECORDS),
		"groups":  job.Standard(pb.StandardCounter_REDUCE_SKIPPED_GROUPS),
		"files":   job.Standard(pb.StandardCounter_MAP_SKIPPED_FILES),
		"tasks":   len(job.Dropped) + int(job.MoreDropped),
	}
	var files object // only for "mrmini each"
	if job.Files != nil {
		done, kept, skipped := job.FileOutcomes()
		files = object{"total": job.Files.Total, "done": done, "kept": kept, "skipped": skipped}
	}
	var dropped []object
	if withLists {
		for _, task := range job.Dropped[:min(droppedShown, len(job.Dropped))] {
			dropped = append(dropped, object{"id": task.Id, "reason": printable.Line(task.Reason), "input": describeSplit(task.Split)})
		}
	} else {
		job.Counters, job.Skipped = nil, nil
	}
	job.Dropped = nil
	view := objectOf(job)
	view["error"] = printable.Lines(job.Error)
	view["leftOut"], view["files"], view["dropped"] = leftOut, files, dropped
	return view
}
