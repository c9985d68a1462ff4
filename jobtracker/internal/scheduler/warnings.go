package scheduler

import (
	"github.com/mrmini/mrmini/internal/base/printable"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// maxWarnings bounds the warnings that a job shows.
const maxWarnings = 20

// warn shows those of an attempt's warnings that are news to its job.
func (s *Scheduler) warn(a *attempt) {
	j := a.task.job
	for _, text := range j.noteWarnings(a.record.Result) {
		s.tell(j, notice("warning", "%s: %s", a.task, printable.Short(text, maxReasonLen)).of(a))
	}
}

// noteTopic reports whether a topic is new, and there is room for it.
func (j *job) noteTopic(topic string) bool {
	if topic == "" || j.warned.has(topic) || j.warned.len() >= maxWarnings {
		return false
	}
	j.warned.add(topic)
	return true
}

// noteWarnings notes the warnings of a result that succeeded, and returns the new ones.
// It does not ask whether the attempt still stands as a winner, so that recovery
// arrives at the same set.
func (j *job) noteWarnings(result *pb.Result) (fresh []string) {
	if result.GetState() != pb.State_SUCCEEDED {
		return nil
	}
	for _, notice := range result.Notices {
		if notice.IsWarning() && j.noteTopic(notice.Topic) {
			fresh = append(fresh, notice.Text)
		}
	}
	return fresh
}
