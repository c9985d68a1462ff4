package sim

import (
	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// passOverLimit is how often the design lets higher jobs go before a lower one.
const passOverLimit = 20

// checkLimits counts a job's running attempts, but for those that were in doubt.
func (c *checker) checkLimits(j *job) {
	total := 0
	for kind, limit := range j.kindLimits {
		running := j.count(func(e entry) bool { return e.task.Kind == id.Kind(kind) && e.runs() && !e.doubted })
		require(limit == 0 || running <= limit, "%s runs %d %ss", j.id, running, id.Kind(kind))
		total += running
	}
	require(j.limit == 0 || total <= j.limit, "%s runs %d attempts, with a limit of %d", j.id, total, j.limit)
	if j.limit > 0 && total == j.limit {
		c.w.reached.add(limitReached)
	}
}

// checkPriority sees each new attempt of a map.
func (c *checker) checkPriority(served *job) {
	higherLaunches := 0
	for _, j := range c.w.jobs {
		if j.priority > served.priority {
			higherLaunches += j.count(func(e entry) bool { return e.task.Kind == id.Map })
		}
	}
	for _, other := range c.w.jobs {
		if !other.acceptsAnySlot() {
			continue
		}
		require(other.priority <= served.priority || higherLaunches >= passOverLimit,
			"%s got a slot that %s, of a higher priority, waits for", served.id, other.id)
		if other.priority < served.priority {
			c.w.reached.add(lowJobPassedOver)
		}
	}
}

// acceptsAnySlot reports whether a job is under way, has a map that has never run,
// and has no reason to refuse a tracker.
func (j *job) acceptsAnySlot() bool {
	started, refuses := map[id.Task]bool{}, j.troubled || j.limit > 0 || j.kindLimits[id.Map] > 0
	for _, e := range j.attempts {
		if e.task.Kind == id.Map {
			started[e.task], refuses = true, refuses || e.lost()
		}
	}
	return j.verdict == pb.State_RUNNING && !refuses && 0 < len(started) && len(started) < j.maps
}
