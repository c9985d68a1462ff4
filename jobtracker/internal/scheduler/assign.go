package scheduler

import (
	"cmp"
	"slices"

	"github.com/mrmini/mrmini/internal/mapred/id"
)

// lookahead bounds the search of a queue whose first tasks wait for particular
// trackers.
const lookahead = 64

// assign fills free slots, one at a time, from the job that is owed the most.
func (s *Scheduler) assign() {
	for _, j := range s.jobs {
		j.forgetGoneAttempts()
	}
	for _, kind := range kinds {
		for s.hasFreeSlot(kind) {
			waiting := s.fairOrder(kind)
			served := slices.IndexFunc(waiting, func(j *job) bool { return s.assignOne(j, kind) })
			if served < 0 {
				break
			}
			noteServed(waiting[served], waiting, kind)
		}
	}
}

// fairOrder returns the jobs that have tasks of a kind to start: by priority, and
// then those with the fewest running first. Reducers that could finish go before
// those that would only wait for maps.
func (s *Scheduler) fairOrder(kind id.Kind) []*job {
	var jobs []*job
	for _, j := range s.jobs {
		if j.mayStart(kind) && j.queued(kind) > 0 && !j.atLimit(kind) {
			jobs = append(jobs, j)
		}
	}
	wouldWait := func(j *job) int {
		if kind == id.Reduce && !j.maps().complete() {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(jobs, func(a, b *job) int {
		return cmp.Or(
			cmp.Compare(wouldWait(a), wouldWait(b)),
			cmp.Compare(b.phases[kind].overdue(), a.phases[kind].overdue()),
			cmp.Compare(b.priority, a.priority),
			cmp.Compare(a.phases[kind].running.len(), b.phases[kind].running.len()),
		)
	})
	return jobs
}

// assignOne launches one of a job's tasks if it can. Retries come first, so
// that a broken job fails soon. Remakes come last, so that a tracker has time
// to come back with its output.
func (s *Scheduler) assignOne(j *job, kind id.Kind) bool {
	return s.launchQueued(&j.phases[kind].retries) || s.launchUnstarted(j, kind) ||
		kind == id.Map && s.launchQueued(&j.remakes)
}

func (s *Scheduler) launchQueued(queue *orderedSet[*task]) bool {
	seen := 0
	var refused *task
	for t := range queue.all() {
		if seen++; seen > lookahead {
			break
		}
		if refused != nil && t.hasSameRule(refused) {
			continue
		}
		on := s.place(t, s.ruleFor(t))
		if on == nil {
			refused = t
			continue
		}
		others := slices.Clone(t.running)
		if a := s.launch(t, on); len(others) > 0 {
			other := others[len(others)-1].tracker
			state, _ := other.standing()
			s.tell(t.job, notice("backup-started", "%s starts on %s, since %s is %s", t, on.name(), other.name(), state).of(a))
		}
		return true
	}
	return false
}

func (t *task) hasSameRule(other *task) bool {
	return t.unconfirmed() == nil && other.unconfirmed() == nil && slices.Equal(t.strikes, other.strikes)
}

func (s *Scheduler) launchUnstarted(j *job, kind id.Kind) bool {
	t := j.phases[kind].firstUnstarted()
	if t == nil {
		return false
	}
	on := s.place(t, s.ruleFor(t))
	if on == nil {
		return false
	}
	if kind == id.Map {
		// All unstarted tasks accept the same trackers, so any can take t's place.
		t = cmp.Or(j.unstartedMapOn(on.record.Host), t)
	}
	s.launch(t, on)
	return true
}

// shareReduceSlots frees a slot for a job whose reducers could finish, when
// another job holds slots with reducers that only wait for its maps, and has
// more of them or a lower priority.
func (s *Scheduler) shareReduceSlots() {
	if a := s.yielding; a != nil && a.tracker.usable() && a.tracker.occupants[id.Reduce][a.record.Id] {
		return
	}
	jobs := s.fairOrder(id.Reduce)
	if len(jobs) == 0 || !jobs[0].maps().complete() {
		return
	}
	starved := jobs[0]
	next := starved.reduces().firstUnstarted()
	if next == nil {
		next = starved.reduces().retries.first()
	}
	allows := s.ruleFor(next)
	for _, j := range s.jobs {
		hasMore := j.reduces().running.len() > starved.reduces().running.len()
		if j.maps().complete() || !hasMore && j.priority >= starved.priority {
			continue
		}
		for _, a := range slices.Backward(j.reduces().running.snapshot()) {
			if a.tracker.usable() && allows(a.tracker) {
				s.yielding = a
				s.dismiss(a, "it was waiting for maps, and gave its slot to "+starved.id.String())
				s.review(a.task)
				return
			}
		}
	}
}
