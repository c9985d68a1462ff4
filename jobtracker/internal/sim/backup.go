package sim

import (
	"context"
	"maps"
	"os"
	"slices"

	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// backUpJournal copies the journal, and returns what puts the copy in its place.
//
// The checker's account of the journal goes back with it. What trackers hold, what
// is in storage and which ids have been used do not.
func backUpJournal(w *world, _ *tracker) (restore func()) {
	m := w.master
	batches := slices.Concat(m.filed, m.written)
	account := cloneAccount(w.checker.account)
	var jobs []job
	for _, j := range w.jobs {
		jobs = append(jobs, *j)
	}
	return func() {
		m.crash(journalRestored)
		w.must(os.Remove(m.path))
		m.reopenJournal()
		m.filed, m.written = nil, slices.Clone(batches)
		for i, j := range w.jobs {
			w.checker.noteRestore(j)
			j.id, j.accepted, j.final = jobs[i].id, jobs[i].accepted, jobs[i].final
		}
		w.checker.account = account
		for _, t := range w.trackers { // A drain that has been ended since is back.
			m.requestDraining(t, false)
		}
	}
}

// An account is what the checker has seen go into the journal.
type account struct {
	tasks    map[id.Task][]entry // in order of their numbers
	verdicts map[id.Job]pb.State
	events   map[id.Job]int64
	acked    map[string]bool
	lost     map[string]bool // trackers
	draining []string        // hosts
}

func cloneAccount(a account) account {
	tasks := map[id.Task][]entry{}
	for task, entries := range a.tasks {
		tasks[task] = slices.Clone(entries)
	}
	return account{
		tasks, maps.Clone(a.verdicts), maps.Clone(a.events), maps.Clone(a.acked), maps.Clone(a.lost), a.draining,
	}
}

// noteRestore comes before the journal forgets what has become of a job. If its
// end was decided, its staged files may be gone, and it may fail for that. An
// output that it has published must stay as it is.
func (c *checker) noteRestore(j *job) {
	j.overtaken = j.overtaken || c.verdicts[j.id] != pb.State_RUNNING
	if _, err := c.w.files.Stat(context.Background(), j.output); err == nil {
		c.checkOutput(j)
		j.published = c.wantedOutput(j)
	}
}
