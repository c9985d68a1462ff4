package badrecord

import "slices"

// The numbers in this file are those of the points in the package's comment.

// confirmByPacing is the quick way. It takes a suspect at which a paced run has died (1). Each
// repeat (2) must pass the head (3), die on the suspect, and leave one more item unread (4).
func (s *Search) confirmByPacing(suspect Finding) bool {
	s.note(Unconfirmed, suspect.Item)
	head := s.head(suspect.Item)
	if s.firstBefore(suspect.Item, 3).Len() < 3 {
		return false // It may wear out after two.
	}
	return s.repeats(suspect, &s.itemsPassed, func(n int) bool {
		before := head
		if n == 0 && suspect.Kind == Hang {
			before = head.first(1) // The head's time counts too.
		} else if n > 0 && suspect.Kind.isSilent() {
			before = s.before(suspect.Item) // No message shows that it does not just lack those.
		}
		again := s.run(Run{Items: before.with(suspect.Item).with(head.At(0)), PaceFrom: new(before.Len()), Delay: s.delayOf(n)})
		if again.Err == nil {
			s.note(PassesAlone, suspect.Item)
		}
		s.itemsPassed += max(0, again.Read-1)
		return again.Kind == suspect.Kind && again.Read == before.Len()+1 && (n > 0 || s.passesByItself(head, suspect.Kind))
	})
}

// passesByItself makes sure that a program which reads ahead is not dying of the head, or of an
// outage. For a known kind of failure, it is enough that the head has passed before. For a hang,
// which is repeated little, it must pass often.
func (s *Search) passesByItself(head Items, kind Kind) bool {
	const passesForAHang = 40
	shown := slices.Equal(head, s.goodHead) && slices.Contains(s.knownKinds, kind)
	for ; !shown; shown = kind != Hang || s.itemsPassed >= passesForAHang {
		if s.run(Run{Items: head}).Err != nil {
			return false
		}
		s.goodHead, s.itemsPassed = head, s.itemsPassed+head.Len()
	}
	return true
}

// confirmByTurns is the slow way. In the suspect's real place (1), the program runs without
// it (3) and with it (2) by turns.
func (s *Search) confirmByTurns(suspect Finding) (Finding, bool) {
	item := suspect.Item
	s.note(Unconfirmed, item)
	before := s.before(item)
	without := Run{Items: before}
	if before.Len() < 2 { // It may be the place that is bad, as for a program that takes one line.
		control, ok := s.findControl(before, item)
		if !ok {
			return s.giveUpWithNoControl(item)
		}
		without = Run{Items: before.with(control), PlaceOf: &item}
	}
	if !s.repeats(suspect, &s.runsPassed, func(n int) bool {
		s.runsPassed++
		// A program that checks all its input for one fault first may still meet another.
		other := s.run(without).Failure
		return (other.Err == nil || before.Len() >= 2 && !suspect.isLike(other)) &&
			suspect.isLike(s.run(Run{Items: before.with(item), Delay: s.delayOf(n)}).Failure)
	}) {
		return s.giveUp(Unsteady, item)
	}
	return s.failsOutOfPlace(suspect, before.first(1), without.Items.At(without.Items.Len()-1))
}

// failsOutOfPlace shows (4) for a program that reads ahead. After at most a first item, it must
// fail with its input ending at the suspect, and at each of the next few.
func (s *Search) failsOutOfPlace(suspect Finding, first Items, good int64) (Finding, bool) {
	const fewEnds, manyEnds = 8, 64
	item := suspect.Item
	fails := func(items Items) bool { return suspect.isLike(s.run(Run{Items: items, PlaceOf: &item}).Failure) }
	if !fails(first.with(item)) {
		return s.giveUp(InContext, item)
	}
	end := s.count(item + 1 + fewEnds)
	switch isLast := end == item+1 || s.start(item+1) > item; {
	case suspect.Kind == Hang: // The end of its input does not make a program hang.
		return suspect, s.err == nil
	case isLast:
		suspect.OnlyIfLast = !fails(first.with(item).with(good))
	case fails(first.with(item + 1)): // So would the second line of a long record.
		end = s.count(item + 1 + manyEnds)
	}
	for to := item + 2; to <= end && s.start(to-1) <= item; to++ {
		if !fails(s.appendKept(first, item, to)) {
			return s.giveUp(CutShort, item)
		}
		if suspect.Kind.isSilent() && first.Len() > 0 && fails(first) { // An outage would look the same.
			return s.giveUp(Unsteady, item)
		}
	}
	return suspect, s.err == nil
}

// hasWornOut completes (4) for a silent failure, which out of its place may have had another
// cause. It reports whether a good item fails in the suspect's place too.
func (s *Search) hasWornOut(suspect Finding) bool {
	before := s.before(suspect.Item)
	if !suspect.Kind.isSilent() || suspect.Kind == Hang || before.Len() <= 2 {
		return false
	}
	s.note(InContext, suspect.Item)
	return s.run(Run{Items: before.with(before.At(1))}).Err != nil
}
