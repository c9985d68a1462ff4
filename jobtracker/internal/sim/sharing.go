package sim

import (
	"slices"

	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// passOverLimit is how often the design lets higher jobs go before a lower one.
const passOverLimit = 20

// noteSharingEvent takes in what excuses a job from its limits or its priority.
func (c *checker) noteSharingEvent(jobID id.Job, event *pb.Event) {
	j := c.jobWithID(jobID)
	j.troubled = j.troubled || event.Notice
	if event.Kind != "tracker-suspect" {
		return
	}
	for task, entries := range c.tasks {
		for i := range entries {
			if task.Job == jobID && entries[i].tracker == event.Tracker {
				entries[i].doubted = true
			}
		}
	}
}

// checkLimits counts a job's running attempts, but for those that were in doubt.
func (c *checker) checkLimits(j *job) {
	var running [2]int
	for task, entries := range c.tasks {
		for _, e := range entries {
			if task.Job == j.id && e.state == pb.State_RUNNING && !e.doubted {
				running[task.Kind]++
			}
		}
	}
	for kind, limit := range j.kindLimits {
		c.w.require(limit == 0 || running[kind] <= limit, "%s runs %d %ss", j.id, running[kind], id.Kind(kind))
	}
	total := running[id.Map] + running[id.Reduce]
	c.w.require(j.limit == 0 || total <= j.limit, "%s runs %d attempts, with a limit of %d", j.id, total, j.limit)
	if j.limit > 0 && total == j.limit {
		c.w.reached.add(limitReached)
	}
}

// checkPriority sees each new attempt of a map.
func (c *checker) checkPriority(served *job) {
	higherLaunches := 0
	for task, entries := range c.tasks {
		if task.Kind == id.Map && c.jobWithID(task.Job).priority > served.priority {
			higherLaunches += len(entries)
		}
	}
	for _, other := range c.w.jobs {
		if !c.acceptsAnySlot(other) {
			continue
		}
		c.w.require(other.priority <= served.priority || higherLaunches >= passOverLimit,
			"%s got a slot that %s, of a higher priority, waits for", served.id, other.id)
		if other.priority < served.priority {
			c.w.reached.add(lowJobPassedOver)
		}
	}
}

// acceptsAnySlot reports whether a job is under way, has a map that has never run,
// and has no reason to refuse a tracker.
func (c *checker) acceptsAnySlot(j *job) bool {
	if j.troubled || j.limit > 0 || j.kindLimits[id.Map] > 0 || c.verdicts[j.id] != pb.State_RUNNING {
		return false
	}
	started := 0
	for i := range j.maps {
		entries := c.tasks[id.Task{Job: j.id, Kind: id.Map, Index: i}]
		if slices.ContainsFunc(entries, func(e entry) bool { return e.state == pb.State_LOST }) {
			return false
		}
		started += min(1, len(entries))
	}
	return 0 < started && started < j.maps
}
