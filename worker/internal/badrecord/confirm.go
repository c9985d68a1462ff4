package badrecord

import (
	"slices"
	"time"

	"github.com/mrmini/mrmini/internal/base/sleep"
)

// How many failures at an item make it bad. One that fails one time in five does so
// eight more times about once in 400,000. With a kind of failure that has been an
// item's fault before, as many are enough as would fail the job.
const (
	failuresOfANewKind   = 9
	failuresOfAKnownKind = 4
	failuresOfAHang      = 3
)

// odds are those against chance putting all the failures on one item, among those that
// have passed.
const odds = 1e6

func (s *Search) failuresNeeded(kind Kind) int {
	switch {
	case s.Tries > 0:
		return s.Tries
	case kind == Hang:
		return failuresOfAHang + s.byChance
	case s.byChance == 0 && slices.Contains(s.knownKinds, kind):
		return failuresOfAKnownKind
	}
	return failuresOfANewKind + s.byChance
}

// repeats takes a suspect that has failed once, and reports whether it fails again until
// that is beyond chance. failsAgain gets the number of the repeat, from 0, and adds to passed.
func (s *Search) repeats(suspect Finding, passed *int64, failsAgain func(n int) bool) bool {
	needed := s.failuresNeeded(suspect.Kind)
	weighsOdds := s.Tries == 0 && suspect.Kind != Hang
	for n := 0; n == 0 || 1+n < needed || weighsOdds && waysToPlace(n, *passed) < odds; n++ {
		s.progress(suspect.Item, needed-1-n)
		if !failsAgain(n) || s.err != nil {
			return false
		}
	}
	s.learn(suspect.Kind)
	return true
}

// waysToPlace counts the orders in which some failures and passes can come.
func waysToPlace(failures int, passes int64) float64 {
	ways := 1.0
	for i := range int64(failures) {
		ways *= float64(passes+i+1) / float64(i+1)
	}
	return ways
}

func (s *Search) learn(kind Kind) {
	if !kind.isSilent() && !slices.Contains(s.knownKinds, kind) {
		s.knownKinds = append(s.knownKinds, kind)
	}
}

// delayOf returns the pause before a repeat.
func (s *Search) delayOf(n int) time.Duration { return sleep.Doubled(s.RetryDelay, time.Hour, n+1) }

// stopsAt is the quick way to confirm a suspect. Each time, the program must pass the head,
// die on the suspect, and leave unread one more item, which shows that it does not read ahead.
//
// The same message shows that the suspect does not just lack the items before it. With no
// message, it has to fail in its real place.
func (s *Search) stopsAt(suspect Finding) bool {
	s.note(Unconfirmed, suspect.Item)
	head := s.head(suspect.Item)
	if s.firstBefore(suspect.Item, 3).Len() < 3 {
		return false // A program that reads ahead might be dying of the head.
	}
	// Hangs are too slow to repeat until the odds are met, so passes make up for them.
	const passesForAHang = 40
	for ; suspect.Kind == Hang && s.itemsPassed < passesForAHang; s.itemsPassed += head.Len() {
		if s.run(Run{Items: head}).Err != nil {
			return false
		}
	}
	return s.repeats(suspect, &s.itemsPassed, func(n int) bool {
		before := head
		if n > 0 && suspect.Kind.isSilent() {
			before = s.before(suspect.Item)
		}
		again := s.run(Run{Items: before.then(suspect.Item).add(head.At(0)), PaceFrom: new(before.Len()), Delay: s.delayOf(n)})
		if again.Err == nil {
			s.note(PassesAlone, suspect.Item)
		}
		s.itemsPassed += max(0, again.Read-1)
		return again.Kind == suspect.Kind && again.Read == before.Len()+1
	})
}

// failsOnlyWith is the slow way to confirm a suspect: in its real place, the program runs
// without it and with it by turns.
func (s *Search) failsOnlyWith(suspect Finding) (Finding, bool) {
	item := suspect.Item
	s.note(Unconfirmed, item)
	before := s.before(item)
	without := Run{Items: before}
	if before.Len() < 2 { // It may be the place that is bad, as for a program that takes one line.
		control, ok := s.findControl(before, item)
		if !ok {
			return s.giveUpWithNoControl(item)
		}
		without = Run{Items: before.then(control), PlaceOf: &item}
	}
	isKnown := slices.Contains(s.knownKinds, suspect.Kind)
	if !s.repeats(suspect, &s.runsPassed, func(n int) bool {
		s.runsPassed++
		// A program that checks all its input for one fault first may still meet another.
		other := s.run(without).Failure
		return (other.Err == nil || before.Len() >= 2 && !suspect.isLike(other)) &&
			suspect.isLike(s.run(Run{Items: before.then(item), Delay: s.delayOf(n)}).Failure)
	}) {
		return s.giveUp(Unsteady, item)
	}

	first := before.first(1)
	failsUpTo := func(from, to int64) bool {
		return suspect.isLike(s.run(Run{Items: s.appendKept(first, from, to), PlaceOf: &item}).Failure)
	}
	if !failsUpTo(item, item+1) {
		return s.giveUp(InContext, item)
	}
	// It may only begin a record of several lines. If so the next item would fail alone.
	const fewEnds, manyEnds = 8, 64
	end := s.count(item + 1 + fewEnds)
	if suspect.Kind.isSilent() && suspect.Kind != Hang && end > item+1 && failsUpTo(item+1, item+2) {
		end = s.count(item + 1 + manyEnds)
	}
	for to := item + 2; to <= end && !isKnown && suspect.Kind != Hang && s.start(to-1) <= item; to++ {
		if !failsUpTo(item, to) {
			return s.giveUp(CutShort, item)
		}
	}
	if isLast := end == item+1 || s.start(item+1) > item; isLast && suspect.Kind != Hang {
		good := without.Items.At(without.Items.Len() - 1)
		suspect.OnlyIfLast = s.run(Run{Items: first.then(item).add(good), PlaceOf: &item}).Err == nil
	}
	return suspect, s.err == nil
}

// hasWornOut reports whether a good item fails in the place of a suspect, whose silent failure
// out of that place may have had another cause.
func (s *Search) hasWornOut(suspect Finding) bool {
	before := s.before(suspect.Item)
	if !suspect.Kind.isSilent() || suspect.Kind == Hang || before.Len() <= 2 {
		return false
	}
	s.note(InContext, suspect.Item)
	return s.run(Run{Items: before.then(before.At(1))}).Err != nil
}
