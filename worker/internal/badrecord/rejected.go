package badrecord

import (
	"cmp"
	"slices"
	"time"
)

// A program that can reject an item goes on after it, so one run shows many suspects, and one
// short run repeats them all.
//
// But a bad item may have spoilt the program's state, and so made a later, good one fail.
// Unless the program is stateless, three things guard against that. A run goes on only after
// kinds of failure that have come first in some run, and so needed no spoiling. The repeats
// take the suspects last first, so that none follows those that it followed before. And each
// comes after its good neighbour, which shows whether items work out of their place.

// mostRejected bounds the suspects of one run.
const mostRejected = 100_000

// skipRejected confirms and skips the items that a run has rejected: all of them, or none.
func (s *Search) skipRejected(items Items, rejected []Failure) bool {
	suspects := make([]Finding, len(rejected))
	for i, failure := range rejected {
		suspects[i] = Finding{Item: items.At(failure.Read - 1), Failure: failure}
	}
	// Any later bad items have to be put back, and these were rejected in their absence.
	if len(suspects) == 0 || !s.Stateless && s.indexOf(suspects[0].Item) < len(s.found) {
		return false
	}
	s.itemsPassed += rejected[len(rejected)-1].Read - int64(len(rejected))
	return s.skipTogether(suspects, false)
}

// skipTogether skips some suspects if, among good items, the program rejects just them, each
// in its way. Once is enough for those that another attempt has confirmed.
func (s *Search) skipTogether(suspects []Finding, confirmed bool) bool {
	earlier, last := s.found, suspects[len(suspects)-1].Item
	s.found = slices.SortedFunc(slices.Values(slices.Concat(earlier, suspects)), byItem)
	good := s.appendKept(nil, 0, s.count(last+1))
	if good.Len() < 2 { // too few for a head
		s.found = earlier
		return false
	}
	run := Run{Items: good.first(2), Tolerance: len(suspects)}
	var expected []Failure
	for _, suspect := range slices.Backward(suspects) {
		if goodBefore := suspect.Item - int64(s.indexOf(suspect.Item)); goodBefore > 2 && !s.Stateless {
			run.Items = run.Items.add(good.At(goodBefore - 1))
		}
		run.Items, run.KnownKinds = run.Items.add(suspect.Item), append(run.KnownKinds, suspect.Kind)
		expected = append(expected, Failure{Kind: suspect.Kind, Read: run.Items.Len()})
	}
	run.Items = run.Items.add(good.At(1)) // The program must still work.
	rejectsEach := func(delay time.Duration) bool {
		run.Delay, s.itemsPassed = delay, s.itemsPassed+run.Items.Len()-int64(len(suspects))
		outcome := s.run(run)
		return outcome.Err == nil && slices.EqualFunc(outcome.Rejected, expected, func(got, want Failure) bool {
			bad := &s.found[s.indexOf(run.Items.At(want.Read-1))]
			bad.Err = cmp.Or(bad.Err, got.Err)
			return got.Kind == want.Kind && got.Read == want.Read
		})
	}
	ofANewKind := Finding{Item: last, Failure: Failure{Kind: KindOf("", "")}}
	if confirmed && rejectsEach(0) ||
		!confirmed && s.repeats(ofANewKind, &s.itemsPassed, func(n int) bool { return rejectsEach(s.delayOf(n)) }) {
		s.learn(suspects[0].Kind)
		return true
	}
	s.found, s.CanReject = earlier, confirmed // The program has state, or fails by chance.
	return false
}
