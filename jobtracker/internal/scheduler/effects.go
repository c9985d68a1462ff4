package scheduler

import (
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// Effects is what the caller must do at the end of a turn.
//
// It first commits Records and Forget to the journal, in one transaction. Only
// then may it carry out the rest, or answer anyone about the turn's events.
type Effects struct {
	// Records point into the scheduler's state: encode them before the next event.
	Records []Record
	// Forget names trackers whose records are to be deleted.
	Forget []string

	Orders map[Stream][]*pb.Order
	// Hangups are streams to close. No Disconnect is needed for them.
	Hangups []Stream
	// Work is slow, and runs outside the loop. A job has one at a time, and
	// each must be answered with WorkDone or WorkWaitsForStorage.
	Work []Work
	// Changed has the jobs whose status or events differ from the last turn's, each with
	// what its reducers must hear. A map's entry replaces what they know of that map.
	Changed map[id.Job][]*pb.MapOutput
}

func noEffects() Effects {
	return Effects{Orders: map[Stream][]*pb.Order{}, Changed: map[id.Job][]*pb.MapOutput{}}
}

// A Record is a write to the journal. Message is a *pb.TrackerRecord, the
// *pb.DrainingHosts, or one of Job's: a *pb.Plan, *pb.Attempt, *pb.Event,
// *pb.Verdict, the *pb.JobStatus that ends it, or a *pb.Resumption. A record replaces
// an earlier one for the same thing.
type Record struct {
	Job     id.Job
	Message proto.Message
}

// A Stream names one heartbeat stream. It is never 0, and never reused.
type Stream int64

// A Step is something done to a job's output directory. Each can be repeated.
type Step string

// A job is prepared, published if it succeeds, and cleaned up. In between, it is
// inspected when an attempt is lost: that fails if its staging directory is gone.
// One that fails may be retained, which is the same check, and cleaned up later.
const (
	Prepare Step = "prepare"
	Publish Step = "publish"
	CleanUp Step = "clean up"
	Inspect Step = "inspect"
	Retain  Step = "retain"
)

// Work is a step for one job.
type Work struct {
	Job  id.Job
	Step Step
	// Plan must not be changed. That of a job that has ended has only its Job.
	Plan *pb.Plan
	// Recovered says that the job has come back from the journal. That may be a backup,
	// so the storage may have changed in ways that the job knows nothing of.
	Recovered bool
	// Winners holds, for Publish, the winning attempts in task order, maps first.
	Winners []*pb.Attempt
	// Dropped holds, for Publish, the tolerated failures, in the same order.
	Dropped []*pb.DroppedTask
}

func (s *Scheduler) journal(j *job, message proto.Message) {
	s.effects.Records = append(s.effects.Records, Record{j.id, message})
	s.changed(j)
}

func (s *Scheduler) journalTracker(t *tracker) {
	s.effects.Records = append(s.effects.Records, Record{Message: t.record})
}

func (s *Scheduler) changed(j *job, outputs ...*pb.MapOutput) {
	s.effects.Changed[j.id] = append(s.effects.Changed[j.id], outputs...)
}

// order drops a message for a tracker that has no stream: its next
// registration brings the two ends back in step.
func (s *Scheduler) order(t *tracker, message *pb.Order) {
	if t.stream != 0 {
		s.effects.Orders[t.stream] = append(s.effects.Orders[t.stream], message)
	}
}

// An event is a line of history that is yet to be told to a job.
type event struct {
	kind, text       string
	attempt, tracker string
	notice           bool
}

func routine(kind, format string, args ...any) event {
	return event{kind: kind, text: fmt.Sprintf(format, args...)}
}

func notice(kind, format string, args ...any) event {
	return event{kind: kind, text: fmt.Sprintf(format, args...), notice: true}
}

func (e event) on(t *tracker) event {
	e.tracker = t.name()
	return e
}

func (e event) of(a *attempt) event {
	e.attempt = a.record.Id
	return e.on(a.tracker)
}

func (s *Scheduler) tell(j *job, e event) {
	s.journal(j, &pb.Event{
		Sequence: j.events, TimeMs: s.now.UnixMilli(),
		Kind: e.kind, Text: e.text, Attempt: e.attempt, Tracker: e.tracker, Notice: e.notice,
	})
	j.events++
}

// Report tells every job of something that was seen outside, such as a daemon's death.
func (s *Scheduler) Report(news *pb.Event) {
	s.tellAll(event{kind: news.Kind, text: printable.Short(news.Text, maxReasonLen), tracker: news.Tracker, notice: true})
}

// tellAll tells every job that still runs tasks.
func (s *Scheduler) tellAll(e event) {
	for _, j := range s.jobs {
		if j.verdict == nil {
			s.tell(j, e)
		}
	}
}
