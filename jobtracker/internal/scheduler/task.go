package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// maxLosses ends a task that kills whatever it runs on.
const maxLosses = 20

// joinedPrefix begins the names for which skipreport.IsJoined holds. That package does I/O.
const joinedPrefix = "_skipped/"

type task struct {
	job   *job
	kind  id.Kind
	index int

	nextNumber int // one more than its last attempt's
	running    []*attempt
	winner     *attempt
	dropped    string // why it is a tolerated failure

	failures int
	losses   int
	retryAt  time.Duration // in uptime
	// strikes names a tracker once for each time that the task went wrong there.
	strikes     []*tracker
	unexplained []failure

	suspects     *pb.Suspects // the latest that an attempt has found
	overBudget   *attempt     // the latest that passed a skip budget by itself
	failedChecks []string     // a host for each check that settled nothing
	disputed     bool         // a check has overruled a winner

	// The rest is about the output of a map's winner.
	doubtful bool // as reducers have been told
	wanted   bool // it is in doubt, and a reducer lacks it
}

func (t *task) id() id.Task   { return id.Task{Job: t.job.id, Kind: t.kind, Index: t.index} }
func (t *task) phase() *phase { return &t.job.phases[t.kind] }
func (t *task) started() bool { return t.nextNumber > 0 }
func (t *task) done() bool    { return t.winner != nil || t.dropped != "" }

// isShuffled reports whether reducers read the task's output.
func (t *task) isShuffled() bool { return t.kind == id.Map && t.job.hasShuffle() }

// String returns a short name for events, such as "map 7".
func (t *task) String() string { return fmt.Sprint(t.kind, " ", t.index) }

// split returns a map's input, and nil for a reduce.
func (t *task) split() *pb.Split {
	if t.kind == id.Reduce {
		return nil
	}
	return t.job.plan.Splits[t.index]
}

// covered reports whether the task has an attempt to count on.
func (t *task) covered() bool {
	return slices.ContainsFunc(t.running, func(a *attempt) bool { return a.tracker.trusted() })
}

// mayQueue reports whether the task may be given an attempt that it needs.
func (t *task) mayQueue() bool { return !t.covered() && !t.job.pausing.has(t) }

// review puts a task into the queue that its state calls for, or into none. It
// must follow every change to the task, or to a tracker that it depends on.
func (s *Scheduler) review(t *task) {
	j := t.job
	if j.verdict != nil {
		return
	}
	for _, a := range slices.Clone(t.running) {
		if a.record.Checks && !t.unchecked() {
			s.dismiss(a, "it has nothing left to check")
		}
	}
	t.phase().retries.keep(t, t.started() && (!t.done() || t.unchecked()) && t.mayQueue())
	if t.kind == id.Map {
		s.reviewOutput(t)
	} else if j.reduces().retries.has(t) {
		// The next attempt starts with nothing, so it lacks every map.
		for _, mapTask := range j.dormant.snapshot() {
			s.reviewOutput(mapTask)
		}
	}
}

// settle gives a task its outcome: a winner, a reason for being dropped, or
// neither. It keeps all that is derived from outcomes in step, and returns the
// winner that there was.
func (t *task) settle(winner *attempt, dropped string) (replaced *attempt) {
	replaced = t.winner
	t.countOutcome(-1)
	t.winner, t.dropped, t.wanted = winner, dropped, false
	t.countOutcome(+1)
	t.job.pausing.remove(t)
	t.keepIn(&t.phase().skipping, winner != nil && len(winner.record.Result.GetSkipped()) > 0)
	t.keepIn(&t.phase().dropped, dropped != "")
	return replaced
}

// keepIn adds the task to a list that is in index order, or removes it.
func (t *task) keepIn(list *[]*task, member bool) {
	switch at, listed := slices.BinarySearchFunc(*list, t, func(a, b *task) int { return a.index - b.index }); {
	case member && !listed:
		*list = slices.Insert(*list, at, t)
	case listed && !member:
		*list = slices.Delete(*list, at, at+1)
	}
}

func (t *task) countOutcome(sign int) {
	if !t.done() {
		return
	}
	t.phase().done += sign
	if t.winner != nil {
		t.job.counters.addResult(t.winner.record.Result.GetCounters(), int64(sign))
		for _, file := range t.winner.record.Result.GetFiles() {
			if !strings.HasPrefix(string(file.Name), joinedPrefix) {
				t.job.writers[string(file.Name)] += sign
			}
		}
	}
	if t.job.files != nil {
		t.job.files.Done += int64(sign * len(t.split().GetRanges()))
	}
	if t.unchecked() {
		t.job.unchecked.keep(t, sign > 0)
	} else if t.winner != nil {
		t.job.counters.addSkips(t.winner.record.Result.GetCounters(), int64(sign))
	}
	if t.isShuffled() {
		t.job.digest += uint64(sign) * pb.VersionTerm(t.index, t.version())
		if t.winner != nil {
			t.winner.tracker.outputs.keep(t, sign > 0)
		}
	}
}

// giveUp ends a task that cannot succeed: its job drops it, or fails.
func (s *Scheduler) giveUp(last *attempt, why string) {
	t := last.task
	if len(t.phase().dropped) >= t.phase().tolerated {
		s.failJob(last, "%s %s", t.id(), why)
		return
	}
	last.record.DroppedTask = true
	s.journal(t.job, last.record)
	s.tell(t.job, notice("task-dropped", "%s is dropped as a tolerated failure: it %s", t, why).of(last))
	t.forgiveFailures()
	s.resolve(t, nil, DropReason(last.record))
}

// DropReason says why a task was dropped, given the attempt that made its job
// give it up.
func DropReason(last *pb.Attempt) string {
	if last.OutputLost != "" {
		return "its output was lost: " + last.OutputLost
	}
	return "its last attempt ended with: " + last.Reason
}

// forgiveFailures withdraws a dropped task's failures from the job's count for
// each tracker: a task that fails everywhere says nothing about any of them.
func (t *task) forgiveFailures() {
	for _, f := range t.unexplained {
		t.job.countFailure(f.tracker, -1)
	}
	t.unexplained = nil
}

func (j *job) countFailure(t *tracker, sign int) {
	j.failures[t] += sign
	j.barred.keep(t, j.failures[t] >= j.trackerFailures)
}

// resolve settles a task that has won or been dropped, and draws the
// consequences for its other attempts and for the reducers that read it.
func (s *Scheduler) resolve(t *task, winner *attempt, dropped string) {
	j := t.job
	wasDone, oldVersion := t.done(), t.version()
	if replaced := t.settle(winner, dropped); replaced != nil && replaced.record.State == pb.State_SUCCEEDED {
		s.revoke(replaced, "its output was given up: "+cmp.Or(replaced.outputDoubt(), "its task was dropped"))
	}
	for _, rival := range slices.Clone(t.running) {
		s.dismiss(rival, "another attempt ended its task")
	}
	if t.isShuffled() {
		s.announceOutput(t)
		if wasDone && t.version() != oldVersion {
			s.changeVersion(t)
		}
	}
	s.review(t)
	if winner != nil {
		s.enforceLimits(winner)
	}
	s.succeedIfComplete(j)
}
