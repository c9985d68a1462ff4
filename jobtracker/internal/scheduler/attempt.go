package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const maxReasonLen = 2000 // bytes of a worker's message

type attempt struct {
	record  *pb.Attempt
	task    *task
	tracker *tracker

	progress *pb.Progress
	searched bool // for bad records
	forgiven bool // it began before its job was last resumed
	// In uptime: when it was launched or restored, last reported, and last made
	// progress.
	added, reported, lastActive time.Duration
	waited                      time.Duration // for map output or storage
	// versionChanges is its job's count at its launch; -1 if that is unknown.
	versionChanges int
}

func (a *attempt) isRunning() bool { return a.record.State == pb.State_RUNNING }

func (a *attempt) host() string { return a.tracker.record.Host }

// String returns a short name for events, such as "map 7 on tracker-2".
func (a *attempt) String() string { return fmt.Sprint(a.task, " on ", a.tracker.name()) }

// Assignment returns what a running attempt was given. For any other the job is nil.
func (s *Scheduler) Assignment(name string) (*pb.Job, *pb.Split) {
	if a := s.running[name]; a != nil {
		return a.task.job.plan.Job, a.task.split()
	}
	return nil, nil
}

func (s *Scheduler) launch(t *task, on *tracker) *attempt {
	j := t.job
	number := max(t.nextNumber, j.firstNumber)
	a := s.addAttempt(t, number, &pb.Attempt{
		Id:        id.Attempt{Task: t.id(), Number: number}.String(),
		Tracker:   on.name(),
		StartedMs: s.now.UnixMilli(),
		Backup:    len(t.running) > 0 && !t.unchecked(),
		Checks:    t.unchecked(),
		DataLocal: slices.Contains(t.split().GetHosts(), on.record.Host),
	})
	a.versionChanges = j.versionChanges
	s.occupy(on, t.kind, a.record.Id)
	s.journal(j, a.record)
	s.tell(j, routine("attempt-started", "%s started", a).of(a))
	launch := &pb.Launch{
		Attempt: a.record.Id, Job: j.plan.Job, Split: t.split(), Suspects: t.suspects, CheckOnly: a.record.Checks,
		LastAttempt: !a.record.Checks && t.failures+1 >= t.phase().maxAttempts, FailedBefore: t.failures > 0,
	}
	if t.winner != nil {
		launch.Suspects = t.winner.record.Result.GetSuspects()
	}
	s.order(on, &pb.Order{Kind: &pb.Order_Launch{Launch: launch}})
	s.review(t)
	return a
}

// addAttempt adds a task's next attempt, which is new or comes from the journal.
func (s *Scheduler) addAttempt(t *task, number int, record *pb.Attempt) *attempt {
	a := &attempt{
		record: record, task: t, tracker: s.trackerNamed(record.Tracker),
		added: s.uptime, lastActive: s.uptime, versionChanges: -1, forgiven: number < int(t.job.plan.ResumedFrom),
	}
	if !t.started() {
		t.phase().started++
	}
	t.nextNumber = number + 1
	t.job.visited.add(a.tracker)
	t.job.counters.addAttempt(t.kind, record, +1)
	if a.isRunning() {
		s.running[record.Id] = a
		t.running = append(t.running, a)
		t.phase().running.add(a)
		a.tracker.attempts.add(a)
		t.phase().launched.keep(a, t.job.isLimited())
	}
	return a
}

// setState changes and journals an attempt's state.
func (s *Scheduler) setState(a *attempt, state pb.State, reason string) {
	t := a.task
	t.job.counters.addAttempt(t.kind, a.record, -1)
	if a.isRunning() {
		a.record.EndedMs, a.progress = s.now.UnixMilli(), nil
		delete(s.running, a.record.Id)
		t.running = slices.DeleteFunc(t.running, func(other *attempt) bool { return other == a })
		t.phase().running.remove(a)
		a.tracker.attempts.remove(a)
	}
	a.record.State, a.record.Reason = state, reason
	t.job.counters.addAttempt(t.kind, a.record, +1)
	s.journal(t.job, a.record)
}

// end ends an attempt, and has its process killed if it still has one.
func (s *Scheduler) end(a *attempt, state pb.State, reason string) {
	s.setState(a, state, reason)
	a.charge()
	if a.tracker.occupants[a.task.kind][a.record.Id] {
		kill := &pb.Kill{Attempt: a.record.Id, Reason: reason, TimedOut: state == pb.State_FAILED}
		s.order(a.tracker, &pb.Order{Kind: &pb.Order_Kill{Kill: kill}})
	}
}

// charge counts an attempt's end against its task and tracker. It reads only
// the record, so that recovery arrives at the same counts.
func (a *attempt) charge() {
	t, result, reported := a.task, a.record.Result, a.record.Result.GetState()
	if hasSuspects(result) && (!a.forgiven || reported == pb.State_SUCCEEDED) {
		t.suspects = result.Suspects
	}
	overruled := a.record.State == pb.State_FAILED && reported == pb.State_SUCCEEDED && !a.record.Checks
	t.disputed = t.disputed || overruled
	cannotRun := result.GetFailure().GetKind() == pb.Failure_CANNOT_RUN && !a.forgiven && !a.record.Checks
	if cannotRun {
		t.job.countFailure(a.tracker, t.job.trackerFailures)
	}
	switch {
	case a.forgiven:
	case a.record.Checks:
		if a.record.State == pb.State_FAILED || a.record.State == pb.State_LOST {
			t.failedChecks = append(t.failedChecks, a.host())
		}
	case a.record.State == pb.State_FAILED:
		t.failures++
		if result.GetFailure().GetScope() == pb.Failure_JOB {
			t.job.pastBudget[a.record.Id], t.overBudget = result.Skipped, a
		}
		t.strikes = append(t.strikes, a.tracker)
		t.unexplained = append(t.unexplained, failure{a.tracker, a.tracker.record.Incarnation})
		t.job.countFailure(a.tracker, +1)
	case a.record.State == pb.State_LOST && cannotRun: // Only a task's first try on each such tracker is free.
		t.losses += min(1, t.strikesOn(a.tracker))
		t.strikes = append(t.strikes, a.tracker)
	case a.record.OutputLost != "" || a.record.State == pb.State_LOST && reported == pb.State_LOST:
		t.losses++
		t.strikes = append(t.strikes, a.tracker)
	case a.record.State == pb.State_LOST && reported != pb.State_SUCCEEDED:
		t.losses++ // its tracker went away, which is no reason to avoid it later
	}
}

func (s *Scheduler) noteProgress(a *attempt, progress *pb.Progress) {
	if progress == nil {
		return
	}
	if a.progress.GetWaiting() {
		a.waited += s.uptime - a.reported
	}
	a.reported = s.uptime
	if progress.Waiting || a.progress.GetWaiting() || progress.Activity != a.progress.GetActivity() {
		a.lastActive = s.uptime
	}
	if progress.Phase == pb.Progress_SEARCH && !a.searched {
		s.noteSearch(a)
	}
	if !(progress.Fraction >= 0) { // or not a number
		progress.Fraction = 0
	}
	progress.Fraction = min(progress.Fraction, 1)
	a.progress = progress
	s.changed(a.task.job)
	if a.task.kind == id.Reduce {
		s.noteFetchProblems(a, progress)
	}
}

func (s *Scheduler) noteResult(a *attempt, result *pb.Result) {
	if !a.isRunning() { // its own fetch problems have just ended it
		return
	}
	a.record.Result = result
	message := printable.Short(cmp.Or(result.Failure.GetMessage(), "no reason was given"), maxReasonLen)
	s.warn(a)
	switch {
	case a.record.Checks && a.confirms(a.task.winner):
		s.agree(a)
	case result.Failure.GetKind() == pb.Failure_CANNOT_RUN && s.mayRunElsewhere(a):
		s.passOver(a, message)
	case result.State == pb.State_FAILED:
		s.fail(a, message)
	case result.State != pb.State_SUCCEEDED:
		s.lose(a, message)
		s.reactToLoss(a.task, result.Failure.GetKind(), message)
	case result.CheckedOnly:
		result.State = pb.State_LOST
		s.lose(a, "it made no output, and confirmed no other attempt")
	case a.task.kind == id.Reduce && !s.checkVersions(a):
	case a.record.Checks:
		s.disagree(a)
	default:
		s.win(a)
	}
}

// reactToLoss deals with the causes of a reported loss that another tracker would
// meet as well: a full disk, and a staging directory that is gone.
func (s *Scheduler) reactToLoss(t *task, kind pb.Failure_Kind, why string) {
	switch j := t.job; {
	case j.verdict != nil:
	case kind == pb.Failure_DISK_FULL:
		s.makeRoom(nil)
		s.pauseLaunches(t, why)
	case j.work == "":
		s.start(j, Inspect)
	}
}

func (s *Scheduler) win(a *attempt) {
	t, j := a.task, a.task.job
	a.record.Checked = hasSuspects(a.record.Result) && (t.winner != nil && t.winner.confirms(a) || !s.hasSecondHost(a))
	s.end(a, pb.State_SUCCEEDED, "")
	t.phase().pace.add(a)
	s.tell(j, routine("attempt-succeeded", "%s succeeded", a).of(a))
	if t.winner != nil && !t.unchecked() {
		s.tell(j, notice("map-remade", "%s was made again on %s, for the output lost with %s",
			t, a.tracker.name(), t.winner.tracker.name()).of(a))
	}
	s.blame(a)
	s.resolve(t, a, "")
}

// fail ends an attempt by the fault of user code, which uses up an attempt.
func (s *Scheduler) fail(a *attempt, why string) {
	t, j := a.task, a.task.job
	wasBarred := j.barred.has(a.tracker)
	// One host alone cannot show that a task is over the skip budget.
	mayPassElsewhere := hasSuspects(a.record.Result) && s.hasSecondHost(a) &&
		(t.overBudget == nil || t.overBudget.host() == a.host())
	s.setFailed(a, why)
	switch scope := a.record.Result.GetFailure().GetScope(); {
	case a.record.Checks:
		s.review(t)
	case scope == pb.Failure_JOB && (!mayPassElsewhere || t.failures >= t.phase().maxAttempts):
		s.failJob(a, "%s failed: %s", t.id(), why)
	case scope == pb.Failure_TASK || t.phase().maxAttempts == 1:
		s.giveUp(a, "failed: "+why)
	case t.failures >= t.phase().maxAttempts:
		s.giveUp(a, fmt.Sprintf("failed %d times: %s", t.failures, why))
	default:
		s.tellIfBarred(a, wasBarred)
		if pause := sleep.Doubled(config.RetryDelay.Get(j.settings), time.Hour, t.failures); pause > 0 {
			t.retryAt = s.uptime + pause
			j.pausing.add(t)
			s.tell(j, notice("retry-delayed", "%s is tried again in %v", t, pause).of(a))
		}
		s.review(t)
	}
}

func (s *Scheduler) setFailed(a *attempt, why string) {
	s.end(a, pb.State_FAILED, why)
	s.tell(a.task.job, notice("attempt-failed", "%s failed: %s", a, why).of(a))
}

func (s *Scheduler) tellIfBarred(a *attempt, wasBarred bool) {
	if j := a.task.job; !wasBarred && j.barred.has(a.tracker) && j.barred.len() < len(s.candidates(a.task.kind)) {
		s.tell(j, notice("tracker-barred", "%s is barred from this job after %s",
			a.tracker.name(), printable.Count(j.failures[a.tracker], "failure")).on(a.tracker))
	}
}

// lose ends an attempt by the fault of its surroundings, if it still runs.
func (s *Scheduler) lose(a *attempt, why string) {
	if !a.isRunning() {
		return
	}
	t := a.task
	s.end(a, pb.State_LOST, why)
	s.tell(t.job, notice("attempt-lost", "%s was lost: %s", a, why).of(a))
	if t.losses >= maxLosses && !t.covered() && !a.record.Checks {
		s.giveUp(a, fmt.Sprintf("was lost %d times, the last because: %s", t.losses, why))
	}
	s.review(t)
}

// dismiss ends an attempt that is not needed. The caller reviews its task.
func (s *Scheduler) dismiss(a *attempt, why string) {
	if a.tracker.trusted() {
		s.end(a, pb.State_KILLED, why)
		s.tell(a.task.job, routine("attempt-killed", "%s was killed: %s", a, why).of(a))
	} else {
		s.end(a, pb.State_LOST, a.tracker.trouble())
		s.tell(a.task.job, routine("attempt-lost", "%s was lost: %s", a, a.record.Reason).of(a))
	}
}

// revoke ends the standing of a former winner.
func (s *Scheduler) revoke(a *attempt, why string) {
	s.setState(a, pb.State_LOST, why)
	s.tell(a.task.job, routine("attempt-lost", "%s no longer counts: %s", a, why).of(a))
}

// timeOut fails a job's attempts that have made no progress for too long.
func (s *Scheduler) timeOut(j *job) {
	timeout := config.TaskTimeout.Get(j.settings)
	if timeout == 0 || s.uptime < j.nextTimeoutScan {
		return
	}
	j.nextTimeoutScan = s.uptime + config.TaskTimeoutCheck.Get(j.settings)
	for _, kind := range kinds {
		for _, a := range j.phases[kind].running.snapshot() {
			// Idleness is measured up to the last heartbeat: a tracker's silence is
			// not its attempts' fault.
			if a.isRunning() && a.tracker.presence == present && a.tracker.heard-a.lastActive > timeout {
				s.noteResult(a, &pb.Result{State: pb.State_FAILED, Failure: &pb.Failure{
					Message: fmt.Sprintf("Timed out after %g secs", timeout.Seconds()),
					Hint: "if it is only slow, have it report progress (reporter:status:TEXT on stderr), " +
						"or raise " + config.TaskTimeout.Name,
				}})
			}
		}
	}
}
