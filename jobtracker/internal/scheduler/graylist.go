package scheduler

import (
	"slices"
	"time"

	"github.com/mrmini/mrmini/internal/base/printable"
)

// maxFaults bounds a tracker's record. The newest are kept.
const maxFaults = 1000

type graylistRule struct {
	window    time.Duration
	minFaults int
	threshold float64
}

// A failure is a failed attempt that may yet prove to be its tracker's fault.
type failure struct {
	tracker     *tracker
	incarnation uint64
}

// blame charges a fault to each other tracker on which the winner's task had
// failed. A task that succeeds nowhere blames nobody.
func (s *Scheduler) blame(winner *attempt) {
	for _, f := range winner.task.unexplained {
		if t := f.tracker; t != winner.tracker && t.record.Incarnation == f.incarnation {
			faults := append(t.record.FaultsMs, s.now.UnixMilli())
			t.record.FaultsMs = faults[max(0, len(faults)-maxFaults):]
			s.journalTracker(t)
			if len(faults) >= s.graylist.minFaults && !t.graylisted { // any other change can wait for a tick
				s.reviseGraylist()
			}
		}
	}
	winner.task.unexplained = nil
}

// reviseGraylist ages faults out, and lists the trackers that stand out from
// the average: the worst first, and at most half of the pool.
func (s *Scheduler) reviseGraylist() {
	oldest := s.now.Add(-s.graylist.window).UnixMilli()
	var members, total int
	var listed []*tracker
	for _, t := range s.trackers {
		aged, _ := slices.BinarySearch(t.record.FaultsMs, oldest)
		t.record.FaultsMs = t.record.FaultsMs[aged:]
		if t.presence == lost || t.excluded != "" {
			continue
		}
		members++
		total += len(t.record.FaultsMs)
		if len(t.record.FaultsMs) >= s.graylist.minFaults {
			listed = append(listed, t)
		}
	}
	listed = slices.DeleteFunc(listed, func(t *tracker) bool {
		return float64(len(t.record.FaultsMs)*members) <= (1+s.graylist.threshold)*float64(total)
	})
	slices.SortStableFunc(listed, func(a, b *tracker) int { return len(b.record.FaultsMs) - len(a.record.FaultsMs) })
	isListed := map[*tracker]bool{}
	for _, t := range listed[:min(len(listed), members/2)] {
		isListed[t] = true
	}
	for _, t := range s.trackers {
		s.setGraylisted(t, isListed[t])
	}
}

func (s *Scheduler) setGraylisted(t *tracker, listed bool) {
	if t.graylisted == listed {
		return
	}
	t.graylisted = listed
	for _, kind := range kinds {
		s.sendToBack(t, kind)
	}
	if listed {
		s.tellAll(notice("tracker-graylisted",
			"%s is graylisted after %s: it gets work only when no other has a free slot",
			t.name(), printable.Count(len(t.record.FaultsMs), "fault")).on(t))
	} else {
		s.tellAll(notice("tracker-cleared", "%s is off the graylist", t.name()).on(t))
	}
}
