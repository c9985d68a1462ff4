package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// It runs alone, since commands give the NameNode little time.
func TestNameNodeOutageWhilePublishingIsWaitedOut(t *testing.T) {
	c := startSmallCluster(t, 1, "--datanodes", "1", "-D", "mrmini.namenode.wait=300ms")
	w := c.submitWitness(1, holdMapsFrom(0), "--reducers", "0", "--output", "hdfs:///out")
	w.waitRuns("m*", 1)

	// The map stages its part while the JobTracker is away, so that publishing is
	// the first thing to meet the outage.
	c.kill("jobtracker")
	w.open("maps")
	waitUntil(t, "the part is staged", func() bool {
		return strings.Contains(c.run("fs", "ls", "/.mrmini-"+w.id+"/attempts"), "attempt_")
	})
	c.kill("namenode")
	c.restart("jobtracker")
	w.waitEvent(w.id, "storage-wait")
	checkContains(t, c.run("job", "status", w.id), "publishing the output waits for storage", "NameNode")

	c.restart("namenode")
	w.waitEnd(w.id, "SUCCEEDED")
	checkText(t, "the output", c.output("hdfs:///out"), w.input)
	w.checkMapRuns()
}

func TestRenamedParentOfTheOutputIsNamed(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 1)
	parent := c.path("parent")
	w := c.submitWitness(1, holdMapsFrom(0), "--output", parent+"/out")
	w.waitRuns("m*", 1)
	check(t, os.Rename(parent, c.path("renamed")))
	w.open("maps")
	checkContains(t, w.waitEnd(w.id, "FAILED").Error, parent+" was moved or removed while the job ran")
}

// swapInput replaces a witness's input by another of the same size and time.
func (w *witness) swapInput() {
	old, err := os.Stat(w.home + "/in")
	check(w.t, err)
	other := w.write(w.home+"/other", strings.ReplaceAll(w.input, "0", "9"))
	check(w.t, os.Chtimes(other, time.Time{}, old.ModTime()))
	check(w.t, os.Rename(other, w.home+"/in"))
}

// Maps on other hosts, and those of older jobs, cannot compare versions. Here no
// map is left to do so.
func TestJobTrackerChecksTheInputBeforePublishing(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 1)
	w := c.submitWitness(1, `if [[ $kind = r ]]; then hold reduces; fi`)
	w.waitRuns("r*", 1)
	w.swapInput()
	w.open("reduces")
	checkContains(t, w.waitEnd(w.id, "FAILED").Error, w.home+"/in", "replaced")
	if c.exists(w.out) {
		t.Error("the output was published")
	}
}

// The tracker has run attempts that the backup does not know, and would ignore an
// order to start one of the same name.
func TestJobGoesOnFromARestoredJournal(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 1)
	journal := filepath.Join(c.daemon("jobtracker").Dirs[0], "journal.db")
	hook := `case $task in m1) hold second;; m3) hold last;; esac`
	w := c.submitWitness(4, hook, lateReducers...)
	w.waitRuns("m1", 1)
	c.kill("jobtracker")
	backup := c.read(journal)
	c.restart("jobtracker")
	w.open("second")
	w.waitRuns("m3", 1)
	forgotten := c.submitWitness(1, "")

	c.kill("jobtracker")
	c.write(journal, backup)
	c.restart("jobtracker")
	w.open("last")
	w.succeeds()
	next := c.submitWitness(1, "")
	next.succeeds()
	if next.id == forgotten.id {
		t.Errorf("%s names two jobs", next.id)
	}
}
