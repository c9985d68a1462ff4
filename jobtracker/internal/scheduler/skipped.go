package scheduler

import (
	"slices"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// noteSkipping records whether a task has a winner that lists what it skipped.
// The job's budgets bound the number of such tasks.
func (p *phase) noteSkipping(t *task) {
	at, listed := slices.BinarySearchFunc(p.skipping, t, byIndex)
	skips := t.winner != nil && len(t.winner.record.Result.GetSkipped()) > 0
	switch {
	case skips && !listed:
		p.skipping = slices.Insert(p.skipping, at, t)
	case listed && !skips:
		p.skipping = slices.Delete(p.skipping, at, at+1)
	}
}

func byIndex(a, b *task) int { return a.index - b.index }

// firstSkipped returns the first of what the job's winners have skipped, in task
// order. If one attempt's skips failed the job, it returns that attempt's.
func (j *job) firstSkipped() (first []*pb.BadRecord) {
	if found := j.pastBudget[j.verdict.GetFailedAttempt()]; len(found) > 0 {
		return found
	}
	for _, kind := range kinds {
		for _, t := range j.phases[kind].skipping {
			first = append(first, t.winner.record.Result.Skipped...)
			if len(first) >= pb.MostSkipped {
				return first[:pb.MostSkipped]
			}
		}
	}
	return first
}
