package scheduler

import (
	"fmt"
	"slices"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/proto/adminpb"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A draining tracker gets no new work. Unlike an excluded one it is still counted
// on: its attempts finish and its map output is read, so nothing runs twice. The
// mark is on the host, and so holds for a tracker that joins there later.

// SetDraining begins or ends the draining of a host.
func (s *Scheduler) SetDraining(host string, draining bool) {
	at, was := slices.BinarySearch(s.draining, host)
	switch {
	case was == draining:
		return
	case draining:
		s.draining = slices.Insert(slices.Clone(s.draining), at, host)
	default:
		s.draining = slices.Delete(slices.Clone(s.draining), at, at+1)
	}
	s.effects.Records = append(s.effects.Records, Record{Message: &pb.DrainingHosts{Hosts: s.draining}})
	for _, t := range s.trackersOn(host) {
		t.draining = draining
		s.requeue(t)
		if draining {
			s.tellAll(notice("tracker-draining", "%s is draining: it finishes its work, and gets no more",
				t.name()).on(t))
		} else if !t.record.Forgotten {
			s.tellAll(notice("tracker-cleared", "%s is no longer draining", t.name()).on(t))
		}
	}
}

// Forget gives up a host's trackers, and its draining. One that comes back joins as
// any other. An error means that nothing has changed.
func (s *Scheduler) Forget(host string) error {
	for _, t := range s.trackersOn(host) {
		if t.presence <= awaited {
			return fmt.Errorf("%s runs on %s, or did a moment ago; stop it first", t.name(), host)
		}
	}
	for _, t := range s.trackersOn(host) {
		if t.presence != lost {
			s.expire(t, "its host was forgotten")
		}
		t.record.Forgotten = true
		s.journalTracker(t)
	}
	s.SetDraining(host, false)
	return nil
}

func (s *Scheduler) trackersOn(host string) []*tracker {
	return slices.DeleteFunc(slices.Clone(s.trackers), func(t *tracker) bool { return t.record.Host != host })
}

// Nodes returns the draining hosts and the trackers, in order, for one who looks after the hosts.
func (s *Scheduler) Nodes() *adminpb.NodeList {
	list := &adminpb.NodeList{Draining: s.draining}
	for _, t := range s.trackers {
		if !t.record.Forgotten && t.record.Host != "" {
			list.Daemons = append(list.Daemons, &adminpb.Daemon{
				Name: t.name(), Host: t.record.Host, Version: t.record.Version,
				Absence: t.absence, NeededFor: s.neededFor(t),
			})
		}
	}
	return list
}

// drained reports whether a tracker may stop with no loss, and so with no alarm.
func (t *tracker) drained() bool {
	if !t.draining || t.attempts.len() > 0 {
		return false
	}
	for mapTask := range t.outputs.all() {
		if mapTask.winner.record.OutputLost == "" {
			return false
		}
	}
	return true
}

// neededFor counts map output until its job's end is decided, since a reducer that
// has fetched it may yet fail and fetch it again.
func (s *Scheduler) neededFor(t *tracker) (needs []string) {
	if !t.draining || t.presence == lost {
		return nil
	}
	attempts, outputs := map[*job]int{}, map[*job]int{}
	for a := range t.attempts.all() {
		attempts[a.task.job]++
	}
	for mapTask := range t.outputs.all() {
		if mapTask.winner.record.OutputLost == "" {
			outputs[mapTask.job]++
		}
	}
	for _, j := range s.jobs {
		if attempts[j] > 0 {
			needs = append(needs, fmt.Sprintf("%s of %s", printable.Count(attempts[j], "running attempt"), j.id))
		}
		if outputs[j] > 0 {
			maps := printable.Count(outputs[j], "map")
			needs = append(needs, fmt.Sprintf("the output of %s, until %s ends", maps, j.id))
		}
		isStranded := func(kind id.Kind) bool { return j.queued(kind) > 0 && len(s.candidates(kind)) == 0 }
		if attempts[j]+outputs[j] > 0 && slices.ContainsFunc(kinds[:], isStranded) {
			needs = append(needs,
				fmt.Sprintf("%s has tasks that no tracker can start: add one, undrain one, or kill it", j.id))
		}
	}
	return needs
}
