package scheduler

import (
	"slices"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
)

// maxFaults bounds a tracker's record. The newest are kept.
const maxFaults = 1000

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
			if len(faults) >= config.GraylistFaults.Get(s.settings) && !t.graylisted { // any other change can wait for a tick
				s.reviseGraylist()
			}
		}
	}
	winner.task.unexplained = nil
}

// reviseGraylist ages faults out, and lists the trackers that stand out from
// the average: the worst first, and at most half of the pool.
func (s *Scheduler) reviseGraylist() {
	oldest := s.now.Add(-config.FaultWindow.Get(s.settings)).UnixMilli()
	minFaults, threshold := config.GraylistFaults.Get(s.settings), config.GraylistThreshold.Get(s.settings)
	var pool []*tracker
	total := 0
	for _, t := range s.trackers {
		aged, _ := slices.BinarySearch(t.record.FaultsMs, oldest)
		t.record.FaultsMs = t.record.FaultsMs[aged:]
		if t.presence != lost && t.excluded == "" {
			pool, total = append(pool, t), total+len(t.record.FaultsMs)
		}
	}
	members := len(pool)
	listed := slices.DeleteFunc(pool, func(t *tracker) bool {
		faults := len(t.record.FaultsMs)
		return faults < minFaults || float64(faults*members) <= (1+threshold)*float64(total)
	})
	slices.SortStableFunc(listed, func(a, b *tracker) int { return len(b.record.FaultsMs) - len(a.record.FaultsMs) })
	listed = listed[:min(len(listed), members/2)]
	for _, t := range s.trackers {
		s.setGraylisted(t, slices.Contains(listed, t))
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
