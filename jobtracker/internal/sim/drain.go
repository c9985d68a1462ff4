package sim

import (
	"slices"

	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/jobtracker/internal/scheduler"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

func drainHost(w *world, t *tracker) (cure func()) {
	w.master.requestDraining(t, true)
	return func() { w.master.requestDraining(t, false) }
}

func (m *master) requestDraining(t *tracker, draining bool) {
	m.requests = append(m.requests, func() { m.scheduler.SetDraining(t.host, draining) })
}

// forgetHost is refused unless another fault has silenced the tracker.
func forgetHost(w *world, t *tracker) (cure func()) {
	w.master.requests = append(w.master.requests, func() {
		if w.master.scheduler.Forget(t.host) == nil {
			w.log("%s is forgotten", t.host)
		}
	})
	return nil
}

// checkDrained requires that no job depends on a tracker that is said to be safe to
// stop, unless the JobTracker has lost it already.
func (c *checker) checkDrained(s *scheduler.Scheduler) {
	nodes := s.Nodes()
	require(slices.Equal(nodes.Draining, c.draining),
		"%q are draining, and in the journal %q", nodes.Draining, c.draining)
	for _, node := range nodes.Daemons {
		if !slices.Contains(c.draining, node.Host) || c.lost[node.Name] {
			continue
		}
		needed := slices.ContainsFunc(c.w.jobs, func(j *job) bool { return j.dependsOn(node.Name) })
		require(needed == (node.NeededFor != nil),
			"%s is said to be needed for %q, against the journal", node.Name, node.NeededFor)
		if needed {
			c.w.reached.add(drainHeldUp)
		}
	}
}

func (j *job) dependsOn(tracker string) bool {
	return j.verdict == pb.State_RUNNING && slices.ContainsFunc(j.attempts, func(e entry) bool {
		holdsOutput := e.task.Kind == id.Map && j.reduces > 0 && e.won() && e.OutputLost == ""
		return e.Tracker == tracker && (e.runs() || holdsOutput)
	})
}
