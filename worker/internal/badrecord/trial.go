package badrecord

import (
	"context"
	"regexp"
	"time"
)

// convicted is the Reason of a failure that has been laid on an item.
const convicted Reason = 0

// rigor is how much evidence a search asks for.
type rigor struct {
	repeats  int // of each suspect's failure, beside the two that guessing takes
	controls int // that pass before the task's first conviction
}

var (
	toSkip    = rigor{repeats: 7, controls: 8}
	toExplain = rigor{repeats: 3, controls: 3}
	// A hang takes the whole timeout each time, and a control next to nothing.
	toSkipAHang = rigor{repeats: 2, controls: 40}
)

const (
	// inPlaceAllowance is how long a task spends on runs in the real place that
	// could also be made away from it.
	inPlaceAllowance = time.Second
	// A program that reads ahead must fail with its input ending at each of so many
	// items after the suspect, and at many more if it fails otherwise than it did on
	// the whole input.
	laterEnds, manyLaterEnds = 7, 64
)

// A trial gathers the evidence that the package's comment lists.
type trial struct {
	suspect      Finding
	seenInPlace  bool  // points 1 and 2 are shown already
	firstFailure error // on the whole input

	alone, inPlace Run
	inPlaceFailure error
	// onlyInPlace is set if the runs away from the real place may be failing for
	// another cause, such as an earlier item that they lack.
	onlyInPlace bool
}

// try returns convicted, or why the suspect is not.
func (s *search) try(ctx context.Context, t trial) (Reason, error) {
	s.likely = nil
	if reason, err := s.showProgramWorks(ctx, t.suspect.Item, s.rigor.controls); err != nil || reason != convicted {
		return reason, err
	}
	var err error
	if t.alone, err = s.runOf(t.suspect.Item, t.suspect.Item+1); err != nil {
		return 0, err
	}
	t.alone.Control, t.alone.PaceFrom = s.control.item, t.suspect.Item
	alone, err := s.program.Run(ctx, t.alone)
	if err != nil || alone.Failure == nil {
		return InContext, err
	}
	s.likely = &t.suspect
	needed := s.rigor
	if alone.Hung {
		needed = toSkipAHang
	}
	if s.program.OneAtATime() {
		needed.repeats += 2 // Guessing has taken no runs.
	}
	if !t.seenInPlace {
		if reason, err := s.showInPlace(ctx, &t, alone); err != nil || reason != convicted {
			return reason, err
		}
		needed.repeats--
	}
	passes := max(needed.controls, s.control.passes+1)
	if reason, err := s.showProgramWorks(ctx, t.suspect.Item, passes); err != nil || reason != convicted {
		return reason, err
	}
	for left := needed.repeats - 1; left > 0; {
		failures, err := s.repeat(ctx, &t, left)
		if err != nil || failures == 0 {
			return Unsteady, err
		}
		left -= failures
	}
	return convicted, nil
}

// showInPlace shows points 1 and 2, given how the suspect failed alone.
func (s *search) showInPlace(ctx context.Context, t *trial, alone Outcome) (Reason, error) {
	item := t.suspect.Item
	s.readsAhead = alone.Reached > item+1
	for {
		var err error
		if t.inPlace, err = s.inPlaceEndingAfter(ctx, item, s.readsAhead); err != nil {
			return 0, err
		}
		outcome, err := s.runTimed(ctx, t.inPlace)
		if err != nil || outcome.Failure == nil || outcome.Reached <= item {
			return Unsteady, err
		}
		t.inPlaceFailure = outcome.Failure
		t.onlyInPlace = t.onlyInPlace || !sameFailure(outcome.Failure, alone.Failure)
		switch {
		case !s.readsAhead && outcome.Reached == item+1, s.readsAhead && outcome.Hung && alone.Hung:
			return convicted, nil
		case s.readsAhead:
			return s.showLaterEndsFail(ctx, t, !sameFailure(outcome.Failure, t.firstFailure))
		}
		s.readsAhead, t.onlyInPlace = true, true // Alone, it did not read on.
	}
}

// inPlaceEndingAfter returns the run that shows an item's failure in its place. A
// program that reads ahead gets nothing after the item, or the failure might be a
// later one's. Any other gets one more, which it must leave unread.
func (s *search) inPlaceEndingAfter(ctx context.Context, item int64, readsAhead bool) (Run, error) {
	if readsAhead {
		return s.inPlace(item, item+1)
	}
	next := s.nextKept(item + 1)
	count, err := s.program.Count(ctx, next+1)
	if err != nil {
		return Run{}, err
	}
	run, err := s.inPlace(item, min(count, next+1))
	run.PaceFrom = item
	return run, err
}

// showLaterEndsFail makes sure that the suspect does not merely begin something,
// such as a record of several lines, which later items complete.
func (s *search) showLaterEndsFail(ctx context.Context, t *trial, failsOtherwise bool) (Reason, error) {
	ends := int64(laterEnds)
	if failsOtherwise {
		ends, t.onlyInPlace = manyLaterEnds, true
	}
	item := t.suspect.Item
	count, err := s.program.Count(ctx, item+1+ends)
	if err != nil {
		return 0, err
	}
	for to := item + 2; to <= count; to++ {
		run, err := s.runOf(item, to)
		if err == nil && s.mayRunInPlace(t) {
			if passed, err := s.itemsBeforePass(ctx, t); err != nil || !passed {
				return earlierFails, err
			}
			run, err = s.inPlace(item, to)
		}
		if err != nil {
			return 0, err
		}
		if outcome, err := s.runTimed(ctx, run); err != nil || outcome.Failure == nil {
			return CutShort, err
		}
	}
	return convicted, nil
}

// repeat returns how many more times, up to most, the suspect has failed. If it
// has passed, that is 0.
func (s *search) repeat(ctx context.Context, t *trial, most int) (int, error) {
	item := t.suspect.Item
	if !s.mayRunInPlace(t) {
		t.alone.Repeats = most - 1
		outcome, err := s.program.Run(ctx, t.alone)
		if err != nil || outcome.Failure == nil || outcome.Reached <= item {
			return 0, err
		}
		if t.seenInPlace || sameFailure(outcome.Failure, t.inPlaceFailure) {
			return 1 + outcome.Repeated, nil
		}
		t.onlyInPlace = true
	}
	if passed, err := s.itemsBeforePass(ctx, t); err != nil || !passed {
		return 0, err
	}
	outcome, err := s.runTimed(ctx, t.inPlace)
	atSuspect := outcome.Reached == item+1 || outcome.Reached > item && s.readsAhead
	if err != nil || outcome.Failure == nil || !atSuspect {
		return 0, err
	}
	return 1, nil
}

// itemsBeforePass matches a failing run in the real place with a passing one. A
// program that reads ahead does not show where it died, and a long run has many
// places at which to fail by chance.
func (s *search) itemsBeforePass(ctx context.Context, t *trial) (bool, error) {
	run, err := s.inPlace(t.suspect.Item, t.suspect.Item)
	if err != nil || !s.readsAhead || run.isEmpty() {
		return true, err
	}
	outcome, err := s.runTimed(ctx, run)
	return outcome.Failure == nil, err
}

// runTimed charges a run that starts before its suspect to the allowance.
func (s *search) runTimed(ctx context.Context, run Run) (Outcome, error) {
	began := s.now()
	outcome, err := s.program.Run(ctx, run)
	if run.From < run.Suspect {
		s.inPlaceTime += s.now().Sub(began)
	}
	return outcome, err
}

func (s *search) mayRunInPlace(t *trial) bool {
	return !t.seenInPlace && (t.onlyInPlace || s.careful || s.inPlaceTime < inPlaceAllowance)
}

// numbers matches line numbers, offsets, process ids and addresses.
var numbers = regexp.MustCompile(`0x[0-9a-f]+|[0-9]+`)

func sameFailure(a, b error) bool {
	return numbers.ReplaceAllString(a.Error(), "") == numbers.ReplaceAllString(b.Error(), "")
}
