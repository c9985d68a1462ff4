package sim

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// checkOutputs requires that every output is whole and exact, or else untouched.
func (c *checker) checkOutputs() {
	for _, j := range c.w.jobs {
		c.hasPublished(j)
	}
}

// hasPublished reports whether a job has changed what is at its output's path, and
// requires that it was right to.
func (c *checker) hasPublished(j *job) bool {
	present := c.readOutput(j)
	if j.standing == nil && present == nil || j.standing != nil && maps.Equal(present, j.standing.files) {
		return false
	}
	require(j.standing == nil || j.overwrites && j.seen == j.standing,
		"%s has replaced an output that it never saw", j.id)
	require(j.verdict == pb.State_SUCCEEDED, "%s has an output, and its verdict is %s", j.id, j.verdict)
	want := c.wantedOutput(j)
	require(maps.Equal(present, want), "%s was made from the map versions %q, want %q", j.output, present, want)
	return true
}

// wantedOutput returns the content of each file of a job's output, by name.
func (c *checker) wantedOutput(j *job) map[string]string {
	want := map[string]string{"_SUCCESS": ""}
	if j.keeps && j.seen != nil && j.seen.files[keptName] != "" {
		want[keptName] = j.seen.files[keptName]
		c.w.reached.add(fileKept)
	}
	var versions []uint64
	dropped := 0
	for _, task := range j.tasks() {
		var winner *pb.Result
		if at := slices.IndexFunc(j.attempts, func(e entry) bool { return e.task == task && e.won() }); at >= 0 {
			e := j.attempts[at]
			require(e.Checked || e.suspects() == nil, "%s is published with skips that are not checked", e.Id)
			winner = e.Result
		}
		if task.Kind == id.Map {
			versions = append(versions, winner.GetDigest())
		}
		switch {
		case winner == nil:
			require(j.countOf(task, entry.GetDroppedTask) > 0, "%s is published, and %s is not done", j.id, task)
			dropped++
		case task.Kind == id.Reduce:
			want[partName(task.Index)] = fmt.Sprint(versions)
		case j.reduces == 0:
			want[partName(task.Index)] = fmt.Sprint([]uint64{winner.Digest})
		}
	}
	if dropped > 0 {
		want["_skipped"] = fmt.Sprint(dropped, " dropped tasks")
	}
	return want
}

// readOutput returns the content of each file of an output, or nil if there is none. For
// the report it says how many tasks that lists: a simulated map has one range, and so one row.
func (c *checker) readOutput(j *job) map[string]string {
	files, err := c.w.files.ReadDir(context.Background(), j.output)
	if err != nil {
		return nil
	}
	contents := map[string]string{}
	for _, file := range files {
		switch _, name := storage.Split(file.Path); {
		case file.Dir:
			report, err := c.w.files.ReadFile(storage.Join(file.Path, "report.jsonl"))
			must(err)
			contents[name] = fmt.Sprint(bytes.Count(report, []byte(`{"kind":"task"`)), " dropped tasks")
		case !strings.Contains(name, "mrmini"): // such as an overwriting job's label
			content, err := c.w.files.ReadFile(file.Path)
			must(err)
			contents[name] = string(content)
		}
	}
	return contents
}

// finish checks a cluster that has come to rest.
func (c *checker) finish() {
	for _, path := range c.w.files.Paths() {
		isOutput := path == "/data/" || strings.HasPrefix(path, "/data/out-")
		require(isOutput || c.mayBeLeft(path), "%s is left behind", path)
	}
	for _, j := range c.w.jobs {
		succeeded := j.final.State == pb.State_SUCCEEDED
		require(succeeded == c.hasPublished(j) || succeeded && j.published,
			"%s is %s, and its output does not agree", j.id, j.final.State)
		stored, err := c.w.master.disk().FinalStatus(j.id)
		require(err == nil && stored.GetState() == j.final.State,
			"the history has %v for %s (%v)", stored, j.id, err)
		if succeeded {
			c.checkTotals(j)
		}
		if succeeded && j.resumes > 1 {
			c.w.reached.add(succeededAfterResumes)
		}
		if c.w.weather.sparesTrackers() && j.failEvery+j.hangEvery+j.badEvery == 0 && j.poisonMap < 0 {
			c.checkNothingRanTwice(j)
		}
	}
}

// mayBeLeft reports whether a path is in the staging directory of a job that has
// warned of it, or that a restored journal has forgotten or set back past its end.
func (c *checker) mayBeLeft(path string) bool {
	name, _, _ := strings.Cut(strings.TrimPrefix(path, stagingPrefix), "/")
	jobID, err := id.ParseJob(name)
	known := slices.ContainsFunc(c.w.jobs, func(j *job) bool { return j.id == jobID && !j.overtaken })
	return err == nil && c.jobIDs[jobID] && (c.littered[jobID] || !known)
}

// checkTotals requires that each task counts once, and that dropped ones are listed.
func (c *checker) checkTotals(j *job) {
	counted := j.final.Counter("sim", "tasks")
	dropped := len(j.final.Dropped) + int(j.final.MoreDropped)
	require(int(counted)+dropped == j.maps+j.reduces,
		"%s counts %d tasks and lists %d dropped, of %d", j.id, counted, dropped, j.maps+j.reduces)
}

// checkNothingRanTwice holds when only the JobTracker has been struck.
func (c *checker) checkNothingRanTwice(j *job) {
	c.w.reached.add(ranExactlyOnce)
	for _, task := range j.tasks()[:j.maps] {
		runs := j.countOf(task, func(e entry) bool { return c.started[e.Id] != nil })
		require(runs == 1, "%s ran %d times, although no tracker had a fault", task, runs)
	}
}
