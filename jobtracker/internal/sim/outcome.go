package sim

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// checkOutputs requires that every output that exists is whole and exact.
func (c *checker) checkOutputs() {
	for _, j := range c.w.jobs {
		if _, err := c.w.files.Stat(context.Background(), j.output); err == nil {
			c.w.require(c.verdicts[j.id] == pb.State_SUCCEEDED || j.published != nil,
				"%s has an output, and its verdict is %s", j.id, c.verdicts[j.id])
			c.checkOutput(j)
		}
	}
}

// wantedOutput returns the content of each file of a job's output, by name.
func (c *checker) wantedOutput(j *job) map[string]string {
	if j.published != nil {
		return j.published
	}
	want := map[string]string{"_SUCCESS": ""}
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

// readOutput returns a file's content, and for the report how many tasks it lists.
// A simulated map has one range, and so one row.
func (c *checker) readOutput(file storage.Info) (string, error) {
	if !file.Dir {
		content, err := c.w.files.ReadFile(file.Path)
		return string(content), err
	}
	report, err := c.w.files.ReadFile(storage.Join(file.Path, "report.jsonl"))
	return fmt.Sprint(bytes.Count(report, []byte(`{"kind":"task"`)), " dropped tasks"), err
}

func (c *checker) checkOutput(j *job) {
	want := c.wantedOutput(j)
	files, err := c.w.files.ReadDir(context.Background(), j.output)
	c.w.require(err == nil && len(files) == len(want),
		"%s has %d files, want %d (%v)", j.output, len(files), len(want), err)
	for _, file := range files {
		_, name := storage.Split(file.Path)
		got, err := c.readOutput(file)
		c.w.require(err == nil && got == want[name],
			"%s was made from map versions %s, want %s", file.Path, got, want[name])
	}
}

// outcome returns the version of a task's winner, or that the task was dropped.
func (c *checker) outcome(task id.Task, mustBeDone bool) (version uint64, dropped bool) {
	for _, e := range c.tasks[task] {
		if e.state == pb.State_SUCCEEDED {
			return e.version, false
		}
		dropped = dropped || e.dropped
	}
	c.w.require(dropped || !mustBeDone, "%s is published, and %s is not done", task.Job, task)
	return 0, dropped
}

// finish checks a cluster that has come to rest.
func (c *checker) finish() {
	c.checkOutputs()
	paths := c.w.files.Paths()
	for _, path := range paths {
		isOutput := path == "/data/" || strings.HasPrefix(path, "/data/out-")
		c.w.require(isOutput || c.mayBeLeft(path), "%s is left behind", path)
	}
	for _, j := range c.w.jobs {
		succeeded := j.final.State == pb.State_SUCCEEDED
		wantsOutput := succeeded || j.published != nil
		c.w.require(wantsOutput == slices.Contains(paths, j.output+"/"),
			"%s is %s, and its output does not agree", j.id, j.final.State)
		stored, err := c.w.master.disk().FinalStatus(j.id)
		c.w.require(err == nil && stored.GetState() == j.final.State,
			"the history has %v for %s (%v)", stored, j.id, err)
		if succeeded {
			c.checkTotals(j)
		}
		if c.w.weather.sparesTrackers() && j.failEvery+j.hangEvery == 0 && j.poisonMap < 0 {
			c.checkNothingRanTwice(j)
		}
	}
}

// mayBeLeft reports whether a path is in the staging directory of a job that has
// warned of it, or that a restored journal has forgotten or set back past its end.
func (c *checker) mayBeLeft(path string) bool {
	name, _, _ := strings.Cut(strings.TrimPrefix(path, "/data/.mrmini-"), "/")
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
