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
	c.w.require(j.standing == nil || j.overwrites && j.seen == j.standing,
		"%s has replaced an output that it never saw", j.id)
	c.w.require(c.verdicts[j.id] == pb.State_SUCCEEDED, "%s has an output, and its verdict is %s", j.id, c.verdicts[j.id])
	want := c.wantedOutput(j)
	c.w.require(maps.Equal(present, want), "%s was made from the map versions %q, want %q", j.output, present, want)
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
	for i := range j.maps {
		version, dropped := c.outcome(id.Task{Job: j.id, Kind: id.Map, Index: i}, j.reduces == 0)
		if versions = append(versions, version); j.reduces == 0 && !dropped {
			want[partName(i)] = fmt.Sprint([]uint64{version})
		}
	}
	for i := range j.reduces {
		if _, dropped := c.outcome(id.Task{Job: j.id, Kind: id.Reduce, Index: i}, true); !dropped {
			want[partName(i)] = fmt.Sprint(versions)
		}
	}
	if dropped := j.maps + j.reduces - c.winners(j); dropped > 0 {
		want["_skipped"] = fmt.Sprint(dropped, " dropped tasks")
	}
	return want
}

func (c *checker) winners(j *job) (count int) {
	for kind, tasks := range [...]int{id.Map: j.maps, id.Reduce: j.reduces} {
		for i := range tasks {
			if _, dropped := c.outcome(id.Task{Job: j.id, Kind: id.Kind(kind), Index: i}, false); !dropped {
				count++
			}
		}
	}
	return count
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
			c.w.must(err)
			contents[name] = fmt.Sprint(bytes.Count(report, []byte(`{"kind":"task"`)), " dropped tasks")
		case !strings.Contains(name, "mrmini"): // such as an overwriting job's label
			content, err := c.w.files.ReadFile(file.Path)
			c.w.must(err)
			contents[name] = string(content)
		}
	}
	return contents
}

// outcome returns the version of a task's winner, or that the task was dropped.
func (c *checker) outcome(task id.Task, mustBeDone bool) (version uint64, dropped bool) {
	for _, e := range c.tasks[task] {
		if e.state == pb.State_SUCCEEDED {
			c.w.require(e.checked || e.suspects == nil, "%s is published with skips that are not checked", e.name)
			return e.version, false
		}
		dropped = dropped || e.dropped
	}
	c.w.require(dropped || !mustBeDone, "%s is published, and %s is not done", task.Job, task)
	return 0, dropped
}

// finish checks a cluster that has come to rest.
func (c *checker) finish() {
	for _, path := range c.w.files.Paths() {
		isOutput := path == "/data/" || strings.HasPrefix(path, "/data/out-")
		c.w.require(isOutput || c.mayBeLeft(path), "%s is left behind", path)
	}
	for _, j := range c.w.jobs {
		succeeded := j.final.State == pb.State_SUCCEEDED
		c.w.require(succeeded == c.hasPublished(j) || succeeded && j.published,
			"%s is %s, and its output does not agree", j.id, j.final.State)
		stored, err := c.w.master.disk().FinalStatus(j.id)
		c.w.require(err == nil && stored.GetState() == j.final.State,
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
	var counted int64
	for _, counter := range j.final.Counters {
		if counter.Group == "sim" {
			counted = counter.Value
		}
	}
	dropped := len(j.final.Dropped) + int(j.final.MoreDropped)
	c.w.require(int(counted)+dropped == j.maps+j.reduces,
		"%s counts %d tasks and lists %d dropped, of %d", j.id, counted, dropped, j.maps+j.reduces)
}

// checkNothingRanTwice holds when only the JobTracker has been struck.
func (c *checker) checkNothingRanTwice(j *job) {
	c.w.reached.add(ranExactlyOnce)
	for i := range j.maps {
		task, runs := id.Task{Job: j.id, Kind: id.Map, Index: i}, 0
		for _, e := range c.tasks[task] {
			if c.started[e.name] != nil {
				runs++
			}
		}
		c.w.require(runs == 1, "%s ran %d times, although no tracker had a fault", task, runs)
	}
}
