package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// presence is what the JobTracker believes of a tracker's process.
type presence int

const (
	// present: its heartbeats arrive.
	present presence = iota
	// awaited: the JobTracker was away itself. The tracker gets no new work,
	// but keeps what it has.
	awaited
	// suspect: its stream broke or fell silent. Its work is started elsewhere
	// too; being wrong is harmless, since the first attempt to finish wins.
	suspect
	// lost: silent past the expiry interval.
	lost
)

type tracker struct {
	record *pb.TrackerRecord

	stream       Stream // 0 when it has none
	streamNumber int64  // the highest that its incarnation has used
	presence     presence
	absence      string        // why it is not present
	heard        time.Duration // these three are in uptime
	presentSince time.Duration
	graceUntil   time.Duration
	// redialBy is when, in uptime, it becomes suspect if it is still awaited after a
	// pause of the JobTracker. It is 0 when there is no such time.
	redialBy time.Duration

	excluded   string // why the host lists bar it
	unhealthy  string // why it says that it cannot work
	draining   bool
	graylisted bool
	dirs       []*pb.LocalDir

	slots [len(kinds)]int
	// occupants hold its slots. They include attempts that have ended for the
	// JobTracker, until the tracker reports them gone.
	occupants [len(kinds)]map[string]bool
	attempts  orderedSet[*attempt] // running
	outputs   orderedSet[*task]    // the maps whose winning output it stores
}

func (t *tracker) name() string { return t.record.Name }

// trusted reports whether to count on the attempts and output that it has.
func (t *tracker) trusted() bool { return t.presence <= awaited && t.excluded == "" }

// usable reports whether it may get new work.
func (t *tracker) usable() bool {
	return t.presence == present && t.excluded == "" && t.unhealthy == "" && !t.draining
}

func (t *tracker) hasFreeSlot(kind id.Kind) bool {
	return t.usable() && len(t.occupants[kind]) < t.slots[kind]
}

// busySlots leaves out the ended attempts of a tracker that is absent, which cannot
// report them gone.
func (t *tracker) busySlots(kind id.Kind) (busy int32) {
	if t.presence == present {
		return int32(len(t.occupants[kind]))
	}
	for a := range t.attempts.all() {
		if a.task.kind == kind {
			busy++
		}
	}
	return busy
}

func (t *tracker) vacate() {
	for _, kind := range kinds {
		t.occupants[kind] = map[string]bool{}
	}
}

// standing returns the state that users see, and the reason for it.
func (t *tracker) standing() (state, reason string) {
	switch {
	case t.drained() && t.presence >= suspect:
		return "drained", "it has stopped"
	case t.drained():
		return "drained", "it has no work, and gets none until `mrmini node undrain " + t.record.Host + "`"
	case t.presence == lost:
		return "lost", t.absence
	case t.excluded != "":
		return "excluded", t.excluded
	case t.presence != present:
		return "suspect", t.absence
	case t.draining:
		return "draining", "it gets no new work until `mrmini node undrain " + t.record.Host + "`"
	case t.unhealthy != "":
		return "blacklisted", t.unhealthy
	case t.graylisted:
		return "graylisted", fmt.Sprintf("%s that failed here went on to succeed elsewhere",
			printable.Count(len(t.record.FaultsMs), "attempt"))
	}
	return "healthy", ""
}

// trouble describes a tracker that is not healthy.
func (t *tracker) trouble() string {
	state, reason := t.standing()
	return fmt.Sprintf("%s is %s: %s", t.name(), state, reason)
}

// trackerNamed returns the tracker with a name, which starts out lost.
func (s *Scheduler) trackerNamed(name string) *tracker {
	at, known := slices.BinarySearchFunc(s.trackers, name, func(t *tracker, name string) int {
		return cmp.Compare(t.name(), name)
	})
	if !known {
		t := &tracker{record: &pb.TrackerRecord{Name: name}, presence: lost, absence: "it has not registered"}
		t.vacate()
		s.trackers = slices.Insert(s.trackers, at, t)
	}
	return s.trackers[at]
}

// setPresence changes what is believed of a tracker. The caller follows up
// with reviewWork.
func (s *Scheduler) setPresence(t *tracker, p presence, absence string) {
	if p == present && t.presence != present {
		t.presentSince = s.uptime
		for a := range t.attempts.all() {
			a.lastActive = s.uptime // its attempts could not report meanwhile
		}
	}
	t.presence, t.absence, t.record.Absence = p, absence, ""
	if p >= suspect {
		t.record.Absence = absence
	}
	s.requeue(t)
}

// reviewWork reviews every task that depends on a tracker.
func (s *Scheduler) reviewWork(t *tracker) {
	for _, a := range t.attempts.snapshot() {
		s.review(a.task)
	}
	for _, mapTask := range t.outputs.snapshot() {
		s.review(mapTask)
	}
}

func (s *Scheduler) noticeSilence() {
	for _, t := range s.trackers {
		silence := s.uptime - t.heard
		switch {
		case t.presence != lost && silence > s.expiry:
			s.expire(t, fmt.Sprintf("silent for more than %v", s.expiry))
		case t.presence == present && silence > missedHeartbeats*s.heartbeat:
			s.suspect(t, fmt.Sprintf("it missed %d heartbeats", missedHeartbeats))
		case t.presence == awaited && t.redialBy != 0 && s.uptime >= t.redialBy:
			s.suspect(t, t.absence)
		}
	}
}

func (s *Scheduler) suspect(t *tracker, why string) {
	s.setPresence(t, suspect, why)
	s.journalTracker(t)
	if t.drained() {
		s.tellAll(routine("tracker-stopped", "%s, which is drained, has stopped", t.name()).on(t))
		return
	}
	s.tellAll(notice("tracker-suspect", "%s is suspect: %s; it has %s and %s", t.name(), why,
		printable.Count(t.attempts.len(), "running attempt"), printable.Count(t.outputs.len(), "finished map")).on(t))
	s.reviewWork(t)
}

// expire takes a tracker out of the pool. Its winning maps stay winners until
// they are made again, since it may come back with their output.
func (s *Scheduler) expire(t *tracker, why string) {
	s.hangUp(t)
	t.vacate()
	s.setPresence(t, lost, why)
	t.record.LostMs = s.now.UnixMilli()
	s.journalTracker(t)
	if t.drained() {
		return
	}
	s.tellAll(notice("tracker-lost", "%s", t.trouble()).on(t))
	s.loseAttempts(t, t.trouble())
	s.reviewWork(t)
}

func (s *Scheduler) loseAttempts(t *tracker, why string) {
	for _, a := range t.attempts.snapshot() {
		s.lose(a, why)
	}
}

func (s *Scheduler) hangUp(t *tracker) {
	if t.stream != 0 {
		s.effects.Hangups = append(s.effects.Hangups, t.stream)
		delete(s.byStream, t.stream)
		t.stream = 0
	}
}

// forgetOldTrackers drops trackers that were lost before the oldest history, or
// that the operator has given up, at a moment when no job can refer to them.
func (s *Scheduler) forgetOldTrackers() {
	if len(s.jobs)+len(s.resumable) > 0 {
		return
	}
	s.trackers = slices.DeleteFunc(s.trackers, func(t *tracker) bool {
		old := t.record.Forgotten ||
			t.presence == lost && s.now.Sub(time.UnixMilli(t.record.LostMs)) > config.HistoryRetention.Get(s.settings)
		if old {
			s.effects.Forget = append(s.effects.Forget, t.name())
		}
		return old
	})
}
