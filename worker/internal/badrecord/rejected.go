package badrecord

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"
)

// A program that can reject an item goes on after it, so one run shows many suspects, and one
// short run repeats them all, among good items.
//
// But a bad item may have spoilt the program's state, and so made a later, good one fail.
// Unless the program is stateless, three things guard against that. A run goes on only after
// kinds of failure that have come first in some run, and so needed no spoiling. Each repeat
// has the suspects in another order, so that a good one comes before what spoils it. And each
// follows its good neighbour, which shows whether items work out of their place.

// mostRejected bounds the suspects of one run.
const mostRejected = 100_000

// skipRejected confirms and skips the items that a run has rejected: all of them, or none.
func (s *Search) skipRejected(items Items, outcome Outcome) bool {
	suspects := make([]Finding, len(outcome.Rejected))
	for i, failure := range outcome.Rejected {
		suspects[i] = Finding{Item: items.At(failure.Read - 1), Failure: failure}
	}
	// Any later bad items have to be put back, and these were rejected in their absence.
	if len(suspects) == 0 || !s.Stateless && s.indexOf(suspects[0].Item) < len(s.found) {
		return false
	}
	last := suspects[len(suspects)-1]
	s.itemsPassed += last.Read - int64(len(suspects))
	end := last.Item + 3
	if outcome.Err != nil {
		end = min(end, items.At(outcome.Read-1))
	}
	return s.skipIf(suspects, max(end, last.Item+1), func(good Items) bool {
		random, order := rand.New(rand.NewPCG(0, 0)), slices.Clone(suspects)
		// They are always repeated as often as a failure of a new kind.
		s.CanReject = s.repeats(Finding{Item: last.Item, Failure: Failure{Kind: varied}}, &s.itemsPassed, func(n int) bool {
			copy(order, suspects)
			slices.Reverse(order)
			if n > 0 { // Each gets its turn to come first, if they are few.
				order[0], order[n%len(order)] = order[n%len(order)], order[0]
				random.Shuffle(len(order)-1, func(i, j int) { order[1+i], order[1+j] = order[1+j], order[1+i] })
			}
			return s.rejectsEach(order, good, s.delayOf(n))
		})
		return s.CanReject
	})
}

// skipIf skips some suspects if confirm agrees. That gets the other items before end.
func (s *Search) skipIf(suspects []Finding, end int64, confirm func(good Items) bool) bool {
	earlier := s.found
	s.found = slices.SortedFunc(slices.Values(slices.Concat(earlier, suspects)), byItem)
	if good := s.appendKept(nil, 0, s.count(end)); good.Len() < 2 || !confirm(good) {
		s.found = earlier
		return false
	}
	s.learn(suspects[0].Kind)
	return true
}

// rejectsEach reports whether, among good items, the program rejects just the suspects, each in its way.
func (s *Search) rejectsEach(suspects []Finding, good Items, delay time.Duration) bool {
	run := Run{Items: good.first(2), Tolerance: len(suspects), Delay: delay}
	var expected []Failure
	for _, suspect := range suspects {
		if goodBefore := suspect.Item - int64(s.indexOf(suspect.Item)); goodBefore > 2 && !s.Stateless {
			run.Items = run.Items.appendItem(good.At(goodBefore - 1))
		}
		run.Items, run.KnownKinds = run.Items.appendItem(suspect.Item), append(run.KnownKinds, suspect.Kind)
		expected = append(expected, Failure{Kind: suspect.Kind, Read: run.Items.Len()})
	}
	run.Items = run.Items.appendItem(good.At(1)) // It must not have worn out.
	s.itemsPassed += run.Items.Len() - int64(len(suspects))
	outcome := s.run(run)
	return outcome.Err == nil && slices.EqualFunc(outcome.Rejected, expected, func(got, want Failure) bool {
		bad := &s.found[s.indexOf(run.Items.At(want.Read-1))]
		bad.Err = cmp.Or(bad.Err, got.Err) // One from another attempt has none.
		return got.Kind == want.Kind && got.Read == want.Read
	})
}
