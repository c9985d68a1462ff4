package dashboard

import (
	"context"
	"net/http"
	"strconv"
	"strings"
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

type jobSummary struct {
	ID        string  `json:"id"`
	Name      string  `json:"name"`
	State     string  `json:"state"`
	Error     string  `json:"error"`
	Waiting   string  `json:"waiting"`
	Submitted int64   `json:"submitted"`
	Ended     int64   `json:"ended"`
	Maps      phase   `json:"maps"`
	Reduces   phase   `json:"reduces"`
	Files     *files  `json:"files"` // only for "mrmini each"
	Priority  string  `json:"priority"`
	LeftOut   leftOut `json:"leftOut"`
}

type files struct {
	Total   int64 `json:"total"`
	Done    int64 `json:"done"`
	Kept    int64 `json:"kept"`
	Skipped int64 `json:"skipped"`
}

// leftOut counts what a job's output lacks.
type leftOut struct {
	Records int64 `json:"records"`
	Groups  int64 `json:"groups"`
	Files   int64 `json:"files"`
	Tasks   int   `json:"tasks"`
}

type phase struct {
	Total    int32   `json:"total"`
	Done     int32   `json:"done"`
	Running  int32   `json:"running"`
	Fraction float32 `json:"fraction"`
}

// A jobUpdate is a job's status, with what has changed since a given event.
type jobUpdate struct {
	jobSummary
	Now           int64           `json:"now"`
	Output        string          `json:"output"`
	ReplacedBy    string          `json:"replacedBy"`
	Counters      []counter       `json:"counters"`
	FailedAttempt string          `json:"failedAttempt"`
	Dropped       []droppedTask   `json:"dropped"`  // the first few
	Skipped       []skippedRecord `json:"skipped"`  // the first few
	TooLarge      bool            `json:"tooLarge"` // for its attempts to be sent

	Next     int64     `json:"next"`     // the event to ask from next time
	Events   []event   `json:"events"`   // but for those that an attempt's bar tells
	Attempts []attempt `json:"attempts"` // each replaces any that was sent before
}

type counter struct {
	Group string `json:"group"`
	Name  string `json:"name"`
	Value int64  `json:"value,string"` // a JavaScript number has only 53 bits
}

type droppedTask struct {
	ID     string   `json:"id"`
	Reason string   `json:"reason"`
	Input  []string `json:"input"`
}

type event struct {
	Time    int64  `json:"time"`
	Kind    string `json:"kind"`
	Text    string `json:"text"`
	Attempt string `json:"attempt"`
	Tracker string `json:"tracker"`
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
	update := &jobUpdate{Next: from, Events: []event{}, Attempts: []attempt{}}
	changed := map[string]bool{}
	err = receive(stream, func(news *pb.JobUpdate) {
		for _, e := range news.Events {
			update.addEvent(e)
			if e.Attempt != "" {
				changed[e.Attempt] = true
			}
		}
		if news.Status != nil {
			update.setStatus(news.Status)
		}
	})
	if err == nil && !update.TooLarge {
		err = s.addAttempts(ctx, update, changed)
	}
	update.Now = time.Now().UnixMilli()
	return update, err
}

func (u *jobUpdate) addEvent(e *pb.Event) {
	u.Next = e.Sequence + 1
	if e.Notice || e.Attempt == "" {
		u.Events = append(u.Events, event{e.TimeMs, e.Kind, printable.Line(e.Text), e.Attempt, e.Tracker})
	}
}

func (u *jobUpdate) setStatus(job *pb.JobStatus) {
	u.jobSummary, u.Output, u.FailedAttempt = newJobSummary(job), printable.Line(job.Output), job.FailedAttempt
	u.Skipped, u.ReplacedBy = firstSkipped(job), job.ReplacedBy
	u.TooLarge = u.Maps.Total+u.Reduces.Total > maxTasksDrawn
	u.Counters, u.Dropped = []counter{}, []droppedTask{}
	for _, c := range job.Counters {
		u.Counters = append(u.Counters, counter{printable.Line(c.Group), printable.Line(c.Name), c.Value})
	}
	for _, task := range job.Dropped[:min(droppedShown, len(job.Dropped))] {
		u.Dropped = append(u.Dropped, droppedTask{task.Id, printable.Line(task.Reason), describeSplit(task.Split)})
	}
}

func (s *Server) addAttempts(ctx context.Context, update *jobUpdate, names map[string]bool) error {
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
	stream, err := s.jobTracker.ListAttempts(ctx, &pb.JobRequest{Job: update.ID})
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

func newJobSummary(job *pb.JobStatus) jobSummary {
	summary := jobSummary{
		ID: job.Id, Name: printable.Line(job.Name), State: strings.ToLower(job.State.String()),
		Error: printable.Lines(job.Error), Waiting: printable.Line(job.Waiting),
		Submitted: job.SubmittedMs, Ended: job.EndedMs, Maps: newPhase(job.Maps), Reduces: newPhase(job.Reduces),
		Priority: job.Priority,
		LeftOut: leftOut{
			Records: job.Standard(pb.StandardCounter_MAP_SKIPPED_RECORDS),
			Groups:  job.Standard(pb.StandardCounter_REDUCE_SKIPPED_GROUPS),
			Files:   job.Standard(pb.StandardCounter_MAP_SKIPPED_FILES),
			Tasks:   len(job.Dropped) + int(job.MoreDropped),
		},
	}
	if job.Files != nil {
		done, kept, skipped := job.FileOutcomes()
		summary.Files = &files{job.Files.Total, done, kept, skipped}
	}
	return summary
}

func newPhase(tasks *pb.TaskCounts) phase {
	return phase{tasks.GetTotal(), tasks.GetDone(), tasks.GetRunning(), tasks.GetFraction()}
}
