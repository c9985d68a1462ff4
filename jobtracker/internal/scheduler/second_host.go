package scheduler

import (
	"fmt"
	"slices"

	"github.com/mrmini/mrmini/internal/base/printable"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A host may lack a tool that only some records need, and good records then look bad
// there. So a winner that skipped something is unchecked: its job cannot succeed, and
// its skips count against no budget. Its task runs nothing but checks, on other hosts.
//
//   - If a check finds all the suspects bad, the winner is checked.
//   - If it succeeds without some of them, it wins, and the first host has failed the task.
//   - If it ends in any other way, it has only used up one of its host's maxChecks.
//
// When no other host is left to ask, the winner counts as checked.

const maxChecks = 2

func hasSuspects(result *pb.Result) bool {
	return len(result.GetSuspects().GetItems())+len(result.GetSuspects().GetFiles()) > 0
}

func (t *task) unchecked() bool {
	return t.winner != nil && !t.winner.record.Checked && hasSuspects(t.winner.record.Result)
}

// unconfirmed returns the attempt whose suspects another host should try, or nil.
func (t *task) unconfirmed() *attempt {
	if t.unchecked() {
		return t.winner
	}
	return t.overBudget
}

// confirms reports whether an attempt has found, on another host, all that other has.
func (a *attempt) confirms(other *attempt) bool {
	own, wanted := a.record.Result.GetSuspects(), other.record.Result.GetSuspects()
	items, files := map[int64]bool{}, map[string]bool{}
	for _, item := range own.GetItems() {
		items[item] = true
	}
	for _, file := range own.GetFiles() {
		files[string(file)] = true
	}
	return a.host() != other.host() &&
		!slices.ContainsFunc(wanted.GetItems(), func(item int64) bool { return !items[item] }) &&
		!slices.ContainsFunc(wanted.GetFiles(), func(file []byte) bool { return !files[string(file)] })
}

// mayBeCheckedOn reports whether a tracker is worth waiting for, to try an attempt's suspects.
// Hosts that disagree get each other barred, which must not settle a task for the last of them.
func (a *attempt) mayBeCheckedOn(on *tracker) bool {
	t, host := a.task, on.record.Host
	hasSlots := on.slots[t.kind] > 0 || on.streamNumber == 0 // unknown until it registers
	mayWork := on.presence != lost && on.excluded == "" && on.unhealthy == "" && !on.draining
	ruledOut := count(t.failedChecks, host) >= maxChecks || t.job.barred.has(on) && !t.disputed
	return host != a.host() && hasSlots && mayWork && !ruledOut
}

func (s *Scheduler) hasSecondHost(a *attempt) bool {
	return slices.ContainsFunc(s.trackers, a.mayBeCheckedOn)
}

// secondHostRule returns where a task must go for a second opinion, or nil if it need not.
func (s *Scheduler) secondHostRule(t *task) rule {
	a := t.unconfirmed()
	if a == nil {
		return nil
	}
	fresh := func(on *tracker) bool { return a.mayBeCheckedOn(on) && t.strikesOn(on) == 0 }
	if slices.ContainsFunc(s.trackers, fresh) {
		return fresh
	}
	if t.unchecked() {
		return a.mayBeCheckedOn
	}
	return nil
}

// agree ends a check that has confirmed its task's winner.
func (s *Scheduler) agree(check *attempt) {
	t := check.task
	s.end(check, pb.State_KILLED, "it agreed with what "+t.winner.host()+" skipped")
	s.tell(t.job, routine("attempt-agreed", "%s agrees with what %s skipped", check, t.winner.host()).of(check))
	if check.record.Result.State == pb.State_SUCCEEDED && !check.record.Result.CheckedOnly && t.isShuffled() {
		s.order(check.tracker, &pb.Order{Kind: &pb.Order_Discard{Discard: check.record.Id}})
	}
	s.markChecked(t)
}

// disagree follows a check that has succeeded with some of the winner's suspects. From here on
// it is an ordinary attempt. Once the task's attempts are spent, a tracker where it went wrong
// cannot win with new suspects, or two hosts could overrule each other for ever.
func (s *Scheduler) disagree(a *attempt) {
	t, first := a.task, a.task.winner
	a.record.Checks = false
	if !first.confirms(a) && t.strikesOn(a.tracker) > 0 && t.failures+1 >= t.phase().maxAttempts {
		s.fail(a, fmt.Sprintf("%s and %s each reject input that passes on the other", a.host(), first.host()))
		return
	}
	wasBarred := t.job.barred.has(first.tracker)
	s.setFailed(first, fmt.Sprintf("it skipped input that passes on %s, so %s may lack something that the program needs",
		a.host(), first.host()))
	s.tellIfBarred(first, wasBarred)
	s.win(a)
}

// waiveChecks accepts the winners that no other host is left to check.
func (s *Scheduler) waiveChecks(j *job) {
	for _, t := range j.unchecked.snapshot() {
		if j.verdict == nil && len(t.running) == 0 && !s.hasSecondHost(t.winner) {
			s.tell(j, notice("check-waived", "no other host can check what %s skipped", t.winner).of(t.winner))
			s.markChecked(t)
		}
	}
}

func (s *Scheduler) markChecked(t *task) {
	t.countOutcome(-1)
	t.winner.record.Checked = true
	t.countOutcome(+1)
	s.journal(t.job, t.winner.record)
	s.review(t)
	s.enforceLimits(t.winner)
	s.succeedIfComplete(t.job)
}

func (j *job) whyChecksWait() string {
	return "a second host has yet to check what " + printable.Count(j.unchecked.len(), "task") + " skipped"
}
