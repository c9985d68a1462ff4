package scheduler

import (
	"cmp"
	"slices"

	"github.com/mrmini/mrmini/internal/mapred/id"
)

// requeue keeps a tracker in the lines of those with a free slot, or out of them. It must
// follow every change to its standing or slots.
func (s *Scheduler) requeue(t *tracker) {
	for _, kind := range kinds {
		s.free[kind].keep(t, t.hasFreeSlot(kind))
	}
}

func (s *Scheduler) sendToBack(t *tracker, kind id.Kind) {
	s.free[kind].remove(t)
	s.requeue(t)
}

func (s *Scheduler) occupy(t *tracker, kind id.Kind, attempt string) {
	t.occupants[kind][attempt] = true
	s.sendToBack(t, kind)
}

func (s *Scheduler) hasFreeSlot(kind id.Kind) bool { return s.free[kind].len() > 0 }

// candidates returns the trackers whose slots are worth waiting for. Awaited ones count, or
// a broken tracker that was first to reconnect would seem to be the only one, and get every retry.
func (s *Scheduler) candidates(kind id.Kind) (found []*tracker) {
	for _, t := range s.trackers {
		if t.usable() && t.slots[kind] > 0 || t.presence == awaited && t.trusted() && !t.draining {
			found = append(found, t)
		}
	}
	return found
}

// A rule says which trackers a task may go to.
type rule func(*tracker) bool

// place returns a free tracker that meets a rule: the least busy on a host that stores
// the task's input, or else the first in line. Graylisted ones come last.
func (s *Scheduler) place(t *task, allows rule) *tracker {
	var local, first, gray *tracker
	for _, host := range t.split().GetHosts() {
		for on := range s.free[t.kind].all() {
			if on.record.Host == host && !on.graylisted && allows(on) &&
				(local == nil || len(on.occupants[id.Map]) < len(local.occupants[id.Map])) {
				local = on
			}
		}
	}
	for on := range s.free[t.kind].all() {
		switch {
		case !allows(on):
		case on.graylisted:
			gray = cmp.Or(gray, on)
		default:
			first = cmp.Or(first, on)
		}
	}
	return cmp.Or(local, first, gray)
}

// ruleFor returns the strictest rule that some candidate meets, free or not.
// So a task waits for a good tracker while there is one, and no list leaves it
// with nowhere to run.
func (s *Scheduler) ruleFor(t *task) rule {
	if allows := s.secondHostRule(t); allows != nil {
		return allows
	}
	rules := []rule{t.hasNothingAgainst, t.isWelcomeOn}
	if !t.started() {
		rules = rules[1:] // the graylist only puts a tracker last in line
	}
	candidates := s.candidates(t.kind)
	for _, allows := range rules {
		if slices.ContainsFunc(candidates, allows) {
			return allows
		}
	}
	fewest := len(t.strikes)
	for _, on := range candidates {
		fewest = min(fewest, t.strikesOn(on))
	}
	return func(on *tracker) bool { return t.strikesOn(on) == fewest }
}

func (t *task) hasNothingAgainst(on *tracker) bool { return !on.graylisted && t.isWelcomeOn(on) }

// isWelcomeOn reports whether neither the task nor its job has gone wrong on a
// tracker.
func (t *task) isWelcomeOn(on *tracker) bool {
	return t.strikesOn(on) == 0 && !t.job.barred.has(on) && (t.kind == id.Reduce || !t.job.unreachable.has(on))
}

// mayRunElsewhere reports whether another host has yet to show that it cannot run an attempt's job.
func (s *Scheduler) mayRunElsewhere(a *attempt) bool {
	return !a.record.Checks && slices.ContainsFunc(s.candidates(a.task.kind), func(on *tracker) bool {
		return on.record.Host != a.host() && !a.task.job.barred.has(on)
	})
}

// passOver follows an attempt whose host lacks the program. That bars the tracker from
// the job at once, and uses up none of the task's attempts.
func (s *Scheduler) passOver(a *attempt, why string) {
	j := a.task.job
	wasBarred := j.barred.has(a.tracker)
	s.lose(a, why)
	if !wasBarred && j.verdict == nil {
		advice := cmp.Or(a.record.Result.Failure.Hint, "make the program run there")
		s.tell(j, notice("tracker-barred", "%s is barred from this job, whose program it cannot run: %s",
			a.tracker.name(), advice).on(a.tracker))
	}
}

func (t *task) strikesOn(on *tracker) int { return count(t.strikes, on) }

func count[T comparable](items []T, wanted T) (n int) {
	for _, item := range items {
		if item == wanted {
			n++
		}
	}
	return n
}
