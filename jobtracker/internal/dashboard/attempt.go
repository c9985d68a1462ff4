package dashboard

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/advice"
	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const (
	logShown    = 256 << 10
	rangesShown = 10
)

// An attempt is what the timeline needs. A job may have very many.
type attempt struct {
	ID      string `json:"id"`
	Tracker string `json:"tracker"`
	// Outcome is the state in lower case, or "output-lost" for a map that
	// succeeded in vain.
	Outcome  string `json:"outcome"`
	Reason   string `json:"reason,omitempty"`
	Started  int64  `json:"started"`
	Ended    int64  `json:"ended"`
	Backup   bool   `json:"backup,omitempty"`
	Shuffled int64  `json:"shuffled,omitempty"` // the bytes that a reduce fetched
}

type logEnd struct {
	Text    string `json:"text"`
	Omitted int    `json:"omitted"` // the bytes before it
}

func newAttempt(a *pb.Attempt) attempt {
	view := attempt{
		ID: a.Id, Tracker: a.Tracker, Outcome: strings.ToLower(a.State.String()),
		Reason:  printable.Line(cmp.Or(a.OutputLost, a.Reason)),
		Started: a.StartedMs, Ended: a.EndedMs, Backup: a.Backup,
		Shuffled: a.Result.GetCounters().Get(pb.StandardCounter_REDUCE_SHUFFLE_BYTES),
	}
	if a.OutputLost != "" || a.State == pb.State_LOST && a.Result.GetState() == pb.State_SUCCEEDED && isMap(a) {
		view.Outcome = "output-lost"
	}
	return view
}

func isMap(a *pb.Attempt) bool {
	name, err := id.ParseAttempt(a.Id)
	return err == nil && name.Task.Kind == id.Map
}

// attempt has the log's tail that came with a failure, which outlives the tracker.
func (s *Server) attempt(ctx context.Context, r *http.Request) (object, error) {
	detail, err := s.jobTracker.GetAttempt(ctx, &pb.AttemptRequest{Attempt: r.PathValue("attempt")})
	if err != nil {
		return nil, err
	}
	a, failure := detail.Attempt, detail.Attempt.Result.GetFailure()
	view := object{
		"attempt": newAttempt(a), "now": time.Now().UnixMilli(), "dataLocal": a.DataLocal,
		"input": describeSplit(detail.Launch.GetSplit()), "nextSteps": nextSteps(detail),
		"logTail": printable.Lines(failure.GetLogTail()),
	}
	if a.Progress != nil {
		view["progress"] = objectOf(a.Progress)
	}
	if record := failure.GetRecord(); record != nil { // on which the program fails
		view["record"] = objectOf(record)
	}
	return view, nil
}

// nextSteps gives a failed attempt's advice. For any other, only its hint applies.
func nextSteps(detail *pb.AttemptDetail) []string {
	steps := []string{}
	if detail.Attempt.State == pb.State_FAILED {
		jobCommand := func(words ...string) string { return "mrmini job " + strings.Join(words, " ") }
		for _, step := range advice.NextSteps(detail, jobCommand) {
			steps = append(steps, printable.Lines(step))
		}
	} else if hint := detail.Attempt.Result.GetFailure().GetHint(); hint != "" {
		steps = append(steps, printable.Lines(hint))
	}
	return steps
}

func describeSplit(split *pb.Split) []string {
	lines := []string{}
	for i, r := range split.GetRanges() {
		if i == rangesShown {
			return append(lines, fmt.Sprintf("and %d more", len(split.Ranges)-i))
		}
		lines = append(lines, fmt.Sprintf("%s, bytes %d to %d", printable.Line(r.Path), r.Offset, r.Offset+r.Length))
	}
	return lines
}

func (s *Server) log(ctx context.Context, r *http.Request) (*logEnd, error) {
	stream, err := s.jobTracker.ReadLog(ctx, &pb.AttemptRequest{Attempt: r.PathValue("attempt")})
	if err != nil {
		return nil, err
	}
	var end []byte
	omitted := 0
	err = receive(stream, func(chunk *pb.Chunk) {
		end = append(end, chunk.Data...)
		excess := max(0, len(end)-logShown)
		end, omitted = end[excess:], omitted+excess
	})
	return &logEnd{printable.Lines(end), omitted}, err
}
