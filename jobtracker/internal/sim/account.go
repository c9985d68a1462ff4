package sim

import (
	"slices"

	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// An account is what the checker has seen of a job go into the journal. It goes back
// with a journal that is restored.
type account struct {
	id       id.Job
	accepted bool            // the client has heard so
	seen     *standingOutput // what was at its output's path when it was submitted
	attempts []entry         // in the order of their launch
	events   int64
	verdict  pb.State
	final    *pb.JobStatus
	resumes  int
	budget   int // for skipping
}

// An entry is the journal's latest word on an attempt.
type entry struct {
	*pb.Attempt
	task     id.Task
	acked    bool // its tracker has been told that its result is journalled
	doubted  bool // its tracker has been suspect since it began
	forgiven bool // its job has been resumed since it began
}

func (e entry) runs() bool        { return e.State == pb.State_RUNNING }
func (e entry) won() bool         { return e.State == pb.State_SUCCEEDED }
func (e entry) lost() bool        { return e.State == pb.State_LOST }
func (e entry) suspects() []int64 { return e.Result.GetSuspects().GetItems() }

// spent reports whether it has used up one of its task's attempts.
func (e entry) spent() bool { return e.State == pb.State_FAILED && !e.Checks && !e.forgiven }

// overruled reports whether it succeeded, and was failed for what it skipped.
func (e entry) overruled() bool {
	return e.State == pb.State_FAILED && e.Result.GetState() == pb.State_SUCCEEDED
}

// count counts those of the job's attempts for which something holds.
func (a *account) count(holds func(entry) bool) (n int) {
	for _, e := range a.attempts {
		if holds(e) {
			n++
		}
	}
	return n
}

// countOf is count for one task.
func (a *account) countOf(task id.Task, holds func(entry) bool) int {
	return a.count(func(e entry) bool { return e.task == task && holds(e) })
}

// entryOf returns nil for an attempt that is not in the journal.
func (a *account) entryOf(name string) *entry {
	if at := slices.IndexFunc(a.attempts, func(e entry) bool { return e.Id == name }); at >= 0 {
		return &a.attempts[at]
	}
	return nil
}
