package scheduler

import (
	"slices"

	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// Priorities
//
// A free slot goes to the job with the highest priority. So that a low job still
// ends on a cluster that is never idle, it gets one after mostPassedOver have gone
// to higher jobs while it waited. That count is not journalled.

const mostPassedOver = 20

// overdue is how far a phase is past its turn, whatever its priority, or 0.
func (p *phase) overdue() int { return max(0, p.passedOver-mostPassedOver+1) }

// noteServed follows a slot's going to one of the jobs that waited for it.
func noteServed(served *job, waiting []*job, kind id.Kind) {
	served.phases[kind].passedOver = 0
	for _, j := range waiting {
		if j.priority < served.priority {
			j.phases[kind].passedOver++
		}
	}
}

// Limits on running attempts
//
// An attempt counts from its launch until its tracker reports it gone. One on a
// suspect tracker does not count, or a job with a limit of 1 could not move off a
// dead tracker. No limit needs journalling beyond the job's settings.
//
// Maps and reduces share the limit of --max-tasks, and reducers that wait for a map
// could fill it for ever. So no reducer starts while a map is queued, and if a map
// must run again when reducers have every place, one of them gives its place up.

// atLimit reports whether one of the job's limits forbids another attempt of a kind.
func (j *job) atLimit(kind id.Kind) bool {
	if j.reaches(j.phases[kind].limit, kind) {
		return true
	}
	return j.reaches(j.limit, kinds[:]...) || j.limit > 0 && kind == id.Reduce && j.queued(id.Map) > 0
}

// reaches reports whether the attempts of some kinds fill a limit, of which 0 is none.
func (j *job) reaches(limit int, counted ...id.Kind) bool {
	if limit == 0 {
		return false
	}
	n := 0
	for _, kind := range counted {
		for a := range j.phases[kind].launched.all() {
			if a.tracker.trusted() {
				n++
			}
		}
	}
	return n >= limit
}

func (j *job) isLimited() bool { return j.limit > 0 || j.maps().limit > 0 || j.reduces().limit > 0 }

// forgetGoneAttempts stops counting the attempts that have ended and left their slots.
func (j *job) forgetGoneAttempts() {
	for _, kind := range kinds {
		launched := &j.phases[kind].launched
		for _, a := range launched.snapshot() {
			launched.keep(a, a.isRunning() || a.tracker.occupants[kind][a.record.Id])
		}
	}
}

// makeRoomForMap ends the youngest reducer that still fetches, if reducers alone
// keep a queued map from running.
func (s *Scheduler) makeRoomForMap(j *job) {
	if j.verdict != nil || j.queued(id.Map) == 0 || !j.reaches(j.limit, id.Reduce) {
		return
	}
	reducers := j.reduces().launched.snapshot()
	if slices.ContainsFunc(reducers, func(a *attempt) bool { return !a.isRunning() && a.tracker.trusted() }) {
		return // its place is about to be free
	}
	for _, a := range slices.Backward(reducers) {
		if a.isRunning() && a.tracker.presence == present && a.progress.GetPhase() <= pb.Progress_SHUFFLE {
			s.dismiss(a, "it was waiting for maps, and gave its place within --max-tasks to one")
			s.review(a.task)
			return
		}
	}
}
