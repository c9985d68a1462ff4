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
	m, c := w.master, w.checker
	batches, lost, draining := slices.Concat(m.filed, m.written), maps.Clone(c.lost), c.draining
	var accounts []account
	for i, j := range w.jobs {
		accounts = append(accounts, j.account)
		accounts[i].attempts = slices.Clone(j.attempts)
	}
	staged := stagedNames(w)
	killJob(w, t)
	return func() {
		m.crash(journalRestored)
		must(os.Remove(m.path))
		m.reopenJournal()
		m.filed, m.written = nil, slices.Clone(batches)
		for i, j := range w.jobs {
			// If its end was decided, its staged files may be gone, and it may fail for that.
			j.overtaken = j.overtaken || j.verdict != pb.State_RUNNING
			if c.hasPublished(j) { // That output must stay as it is.
				j.standing, j.published = &standingOutput{c.readOutput(j)}, true
			}
			switch ended := j.final != nil; {
			case accounts[i].gone():
			case (ended || j.overwrites) && w.oneIn(2):
				j.writeAsAnotherJob(w, fmt.Sprint("a newer job's, at ", w.now))
				j.overtaken = true
			case ended && j.final.State != pb.State_SUCCEEDED:
				restoreNames(w, staged, j.id)
			}
			j.account = accounts[i]
		}
		c.lost, c.draining = lost, draining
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
			must(w.files.MkdirAll(context.Background(), dir))
		default:
			w.files.WriteFile(path, bytes.Repeat([]byte{lostByte}, sizes[path]))
		}
	}
}
