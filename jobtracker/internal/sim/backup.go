package sim

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// backUpJournal copies the journal, and returns what puts the copy in its place.
//
// The checker's account of the journal goes back with it. What trackers hold, what
// is in storage and which ids have been used do not. Meanwhile a job may be killed, and
// a newer one may write its output, here or on another cluster.
func backUpJournal(w *world, t *tracker) (restore func()) {
	m := w.master
	batches := slices.Concat(m.filed, m.written)
	account := cloneAccount(w.checker.account)
	var jobs []job
	for _, j := range w.jobs {
		jobs = append(jobs, *j)
	}
	staged := stagedNames(w)
	killJob(w, t)
	return func() {
		m.crash(journalRestored)
		w.must(os.Remove(m.path))
		m.reopenJournal()
		m.filed, m.written = nil, slices.Clone(batches)
		for i, j := range w.jobs {
			w.checker.noteRestore(j)
			switch ended := j.final != nil; {
			case jobs[i].gone():
			case (ended || j.overwrites) && w.oneIn(2):
				j.writeAsAnotherJob(w, fmt.Sprint("a newer job's, at ", w.now))
				j.overtaken = true
			case ended && j.final.State != pb.State_SUCCEEDED:
				restoreNames(w, staged, j.id)
			}
			j.id, j.accepted, j.final, j.seen = jobs[i].id, jobs[i].accepted, jobs[i].final, jobs[i].seen
			j.resumes, j.budget = jobs[i].resumes, jobs[i].budget
		}
		w.checker.account = account
		for _, t := range w.trackers { // A drain that has been ended since is back.
			m.requestDraining(t, false)
		}
	}
}

// stagedNames returns the size of each file and directory that jobs have staged.
func stagedNames(w *world) map[string]int {
	sizes := map[string]int{}
	for _, path := range w.files.Paths() {
		if strings.HasPrefix(path, stagingPrefix) {
			content, _ := w.files.ReadFile(path) // A directory has none.
			sizes[path] = len(content)
		}
	}
	return sizes
}

// restoreNames brings back what a job had staged and has since removed, as a backup of
// the NameNode does: with names and sizes, and without data.
func restoreNames(w *world, sizes map[string]int, job id.Job) {
	for _, path := range slices.Sorted(maps.Keys(sizes)) {
		switch dir, isDir := strings.CutSuffix(path, "/"); {
		case !strings.HasPrefix(path, stagingPrefix+job.String()+"/"):
		case isDir:
			w.must(w.files.MkdirAll(context.Background(), dir))
		default:
			w.files.WriteFile(path, bytes.Repeat([]byte{lostByte}, sizes[path]))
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
	if c.hasPublished(j) {
		j.standing, j.published = &standingOutput{c.readOutput(j)}, true
	}
}
