package sim

import (
	"slices"

	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// checkLimit is how often the design asks a host for a check that settles nothing.
const checkLimit = 2

// badRecords returns those of a task's records that fail on a tracker.
func (j *job) badRecords(task id.Task, on *tracker) (bad []int64) {
	if j.badEvery > 0 && (task.Index+1)%j.badEvery == 0 {
		bad = append(bad, 0)
	}
	if j.badEvery > 0 && on.rejects != 0 && task.Index%2 == 0 {
		bad = append(bad, on.rejects)
	}
	return bad
}

func containsAll(items, wanted []int64) bool {
	return !slices.ContainsFunc(wanted, func(item int64) bool { return !slices.Contains(items, item) })
}

// checkSecondHost requires that another host agrees with an attempt, or that none could be asked.
func (c *checker) checkSecondHost(first entry, agrees func(entry) bool) {
	task, host := c.parse(first.name).Task, c.w.trackerNamed(first.tracker).host
	failures, failedChecks := map[string]int{}, map[string]int{}
	for other, entries := range c.tasks {
		for _, e := range entries {
			switch on := c.w.trackerNamed(e.tracker); {
			case other == task && on.host != host && agrees(e):
				return
			case e.forgiven:
			case other == task && e.checks && (e.state == pb.State_FAILED || e.state == pb.State_LOST):
				failedChecks[on.host]++
			case other.Job == task.Job && e.state == pb.State_FAILED && !e.checks:
				failures[on.name]++
			}
		}
	}
	for _, t := range c.w.trackers {
		ruledOut := failures[t.name] >= c.jobWithID(task.Job).trackerFailures || failedChecks[t.host] >= checkLimit
		c.w.require(t.host == host || ruledOut || !c.steady[t.name] || !c.mayWork(t),
			"%s was believed, although %s could check it", first.name, t.name)
	}
}

// checkBudget requires that no host fails a job for its budget alone.
func (c *checker) checkBudget(j *job, cause entry) {
	skipped := 0
	for task, entries := range c.tasks {
		for _, e := range entries {
			if task.Job == j.id && e.state == pb.State_SUCCEEDED && e.checked {
				skipped += len(e.suspects)
			}
		}
	}
	if cause.state == pb.State_SUCCEEDED {
		c.w.require(skipped > j.budget, "%s failed with %d checked skips", j.id, skipped)
	} else if c.failures(c.parse(cause.name).Task) < j.maxAttempts {
		c.w.reached.add(overBudgetConfirmed)
		c.checkSecondHost(cause, func(e entry) bool { return len(e.suspects) > j.budget })
	}
}
