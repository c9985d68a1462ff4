package scheduler

import (
	"slices"

	"github.com/mrmini/mrmini/internal/mapred/id"
)

// A rule says which trackers a task may go to.
type rule func(*tracker) bool

// place returns a free tracker that meets a rule, on a host that stores the
// task's input if there is one.
func (s *Scheduler) place(t *task, allows rule) *tracker {
	var best *tracker
	for _, host := range t.split().GetHosts() {
		if onHost := s.pool.byHost[host]; onHost != nil {
			for local := range onHost.all() {
				if allows(local) && (best == nil || len(local.occupants[id.Map]) < len(best.occupants[id.Map])) {
					best = local
				}
			}
		}
	}
	if best != nil {
		return best
	}
	for free := range s.pool.freeTrackers(t.kind) {
		if allows(free) {
			return free
		}
	}
	return nil
}

// ruleFor returns the strictest rule that some candidate meets, free or not.
// So a task waits for a good tracker while there is one, and no list leaves it
// with nowhere to run.
func (s *Scheduler) ruleFor(t *task) rule {
	rules := []rule{t.hasNothingAgainst, t.isWelcomeOn}
	if t.attempts == 0 {
		rules = rules[1:] // the graylist only puts a tracker last in line
	}
	listed := len(t.strikes) + t.job.barred.len() + t.job.unreachable.len() + s.pool.grayCandidates[t.kind]
	if listed < s.pool.candidates[t.kind] {
		return rules[0]
	}
	// The lists are as long as the pool, so walking the pool costs no more.
	candidates := slices.DeleteFunc(slices.Clone(s.trackers), func(on *tracker) bool { return !on.isCandidate(t.kind) })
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

func (t *task) strikesOn(on *tracker) (n int) {
	for _, struck := range t.strikes {
		if struck == on {
			n++
		}
	}
	return n
}
