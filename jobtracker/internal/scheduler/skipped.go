package scheduler

import pb "github.com/mrmini/mrmini/proto/mapredpb"

// firstSkipped returns the first of what the job's winners have skipped: files, since
// each may be a great loss, and then the rest, in task order. If one attempt's skips
// failed the job, it returns that attempt's.
func (j *job) firstSkipped() []*pb.BadRecord {
	if found := j.pastBudget[j.verdict.GetFailedAttempt()]; len(found) > 0 {
		return found
	}
	var files, rest []*pb.BadRecord
	for _, kind := range kinds {
		for _, t := range j.phases[kind].skipping {
			for _, skipped := range t.winner.record.Result.Skipped {
				if skipped.IsFile() && len(files) < pb.MostSkipped {
					files = append(files, skipped)
				} else if len(files)+len(rest) < pb.MostSkipped {
					rest = append(rest, skipped)
				} else {
					break
				}
			}
		}
	}
	return pb.FirstSkipped(append(files, rest...))
}
