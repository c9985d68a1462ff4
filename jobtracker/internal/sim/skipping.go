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
	j, hostOf := c.w.jobWithID(first.task.Job), func(e entry) string { return c.w.trackerNamed(e.Tracker).host }
	if j.countOf(first.task, func(e entry) bool { return hostOf(e) != hostOf(first) && agrees(e) }) > 0 {
		return
	}
	for _, t := range c.w.trackers {
		failures := j.count(func(e entry) bool { return e.Tracker == t.name && e.spent() })
		failedChecks := j.countOf(first.task, func(e entry) bool {
			return hostOf(e) == t.host && e.Checks && !e.forgiven && (e.State == pb.State_FAILED || e.lost())
		})
		ruledOut := failures >= j.trackerFailures || failedChecks >= checkLimit
		require(t.host == hostOf(first) || ruledOut || !c.steady[t.name] || !c.mayWork(t),
			"%s was believed, although %s could check it", first.Id, t.name)
	}
}

// checkBudget requires that no host fails a job for its budget alone.
func (c *checker) checkBudget(j *job, cause entry) {
	skipped := 0
	for _, e := range j.attempts {
		if e.won() && e.Checked {
			skipped += len(e.suspects())
		}
	}
	if cause.won() {
		require(skipped > j.budget, "%s failed with %d checked skips", j.id, skipped)
	} else if j.countOf(cause.task, entry.spent) < j.maxAttempts {
		c.w.reached.add(overBudgetConfirmed)
		c.checkSecondHost(cause, func(e entry) bool { return len(e.suspects()) > j.budget })
	}
}
