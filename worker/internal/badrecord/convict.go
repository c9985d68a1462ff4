package badrecord

import (
	"context"
	"slices"
)

// convictCauses convicts the items that a run rejected or, if there are none, the
// one at which it failed. It returns the last of them, and whether that was all.
func (s *search) convictCauses(ctx context.Context, from int64, outcome Outcome) (last int64, all bool, err error) {
	last = None
	clear(s.rejected)
	for _, suspect := range outcome.Rejected {
		s.rejected[suspect.Item] = true
	}
	for _, suspect := range outcome.Rejected {
		if _, err := s.program.Count(ctx, suspect.Item+1); err != nil {
			return last, false, err
		}
		// The run itself was the real place of a program with no state.
		reason, err := s.try(ctx, trial{suspect: suspect, seenInPlace: true})
		switch {
		case err != nil:
			return last, false, err
		case reason == convicted:
			last = suspect.Item
			s.add(suspect)
			s.program.Found(len(s.skipped), 0)
		case last != None:
			return last, false, nil // It may have been the doing of those just convicted.
		default:
			s.careful = true
			last, err = s.convictCause(ctx, from, Outcome{Failure: suspect.Failure, Reached: suspect.Item + 1})
			return last, false, err
		}
	}
	if last == None && outcome.Failure != nil {
		last, err = s.convictCause(ctx, from, outcome)
		if err == nil && s.inPlaceTime >= inPlaceAllowance && s.readsAhead && !s.careful {
			last, err = s.convictNeighbours(ctx, last, outcome)
		}
	}
	return last, true, err
}

// convictNeighbours looks for more bad items among those that a failed run had read
// past the one just convicted, and returns the last. Each that it finds spares a
// slow program a run over all that precedes it.
func (s *search) convictNeighbours(ctx context.Context, last int64, failed Outcome) (int64, error) {
	end, err := s.program.Count(ctx, min(failed.Reached, last+firstWindow))
	for err == nil && last+1 < end {
		var suspect Finding
		var reason Reason
		suspect, reason, err = s.guessAndTry(ctx, last+1, Outcome{Failure: failed.Failure, Reached: end})
		if err != nil || reason != convicted {
			break
		}
		s.add(suspect)
		last = suspect.Item
	}
	return last, err
}

// convictCause convicts the item at which a run that began at from has failed.
func (s *search) convictCause(ctx context.Context, from int64, failed Outcome) (int64, error) {
	for {
		suspect, reason, err := s.guessAndTry(ctx, from, failed)
		switch {
		case err != nil:
			return None, err
		case reason == convicted:
			s.add(suspect)
			return suspect.Item, nil
		case reason == earlierFails && s.window != wholeInput:
			s.window = wholeInput
		case s.careful, suspect.Item == None, reason == NoControl && suspect.Item == s.nextKept(from):
			return None, s.unexplained(ctx, failed.Failure, reason, suspect.Item)
		default:
			s.careful = true
		}
		s.likely = nil
	}
}

func (s *search) guessAndTry(ctx context.Context, from int64, failed Outcome) (Finding, Reason, error) {
	suspect, err := s.guess(ctx, from, failed)
	if err != nil || suspect.Item == None {
		return suspect, Unsteady, err
	}
	if suspect, err = s.orItsHead(ctx, suspect); err != nil {
		return suspect, 0, err
	}
	if err := s.releaseThoseAfter(suspect.Item); err != nil {
		return suspect, 0, err
	}
	reason, err := s.try(ctx, trial{suspect: suspect, firstFailure: failed.Failure})
	return suspect, reason, err
}

// convictEarlier makes sure that the items before a convicted one pass. If they do
// not, it returns the one that it convicts in its stead.
func (s *search) convictEarlier(ctx context.Context, item int64) (int64, error) {
	for {
		before, err := s.runInPlace(ctx, item, item)
		if err != nil || before.Failure == nil {
			return item, err
		}
		needs, err := s.program.Context(item)
		if err != nil {
			return None, err
		}
		before.Reached = min(before.Reached, item)
		if item, err = s.convictCause(ctx, needs.Origin, before); err != nil {
			return None, err
		}
	}
}

// releaseThoseAfter takes back the convictions whose real place holds a suspect.
// The failure there may have been the suspect's, and their absence could make it fail.
func (s *search) releaseThoseAfter(suspect int64) error {
	at, _ := slices.BinarySearch(s.skipped, suspect)
	for at < len(s.skipped) {
		s.window = wholeInput // It has been too short to show the first bad item.
		later := s.skipped[at]
		needs, err := s.program.Context(later)
		if err != nil || needs.Origin > suspect {
			return err
		}
		s.skipped = slices.Delete(s.skipped, at, at+1)
		delete(s.failures, later)
	}
	return nil
}
