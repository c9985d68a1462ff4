package badrecord

import (
	"context"
	"math"
)

const (
	// A program dies within one buffer of where it has read to. The window starts
	// at about that many items, and grows whenever it proves too short.
	firstWindow  = 256
	windowGrowth = 8
	wholeInput   = math.MaxInt64 / windowGrowth
	// mostPaced bounds the items of a run that are fed one by one, which is slow.
	mostPaced = 16 << 10
)

// guess returns the item at which a run that began at from has probably failed,
// or None if the failure does not come again.
//
// It runs the last items that the program had read once more, and feeds them one
// by one. Most programs ask for more only when they have dealt with what they
// have, so they die with the bad item as the last that they read. For those that
// read ahead, it halves the range until one item is left.
func (s *search) guess(ctx context.Context, from int64, failed Outcome) (Finding, error) {
	end, err := s.program.Count(ctx, max(from+1, failed.Reached))
	if err != nil || s.lastKept(end) < from {
		return Finding{Item: None}, err
	}
	if s.program.OneAtATime() && !s.careful {
		return Finding{s.lastKept(end), failed.Failure}, nil
	}
	start, failed, err := s.repeatFailure(ctx, from, end)
	if err != nil || failed.Failure == nil {
		return Finding{Item: None}, err
	}
	last := max(s.nextKept(start), s.lastKept(min(end, failed.Reached)))
	if s.careful {
		before, err := s.runRange(ctx, start, last, None)
		if err != nil || before.Failure == nil {
			return Finding{last, failed.Failure}, err
		}
		return s.bisect(ctx, start, Finding{s.lastKept(last), before.Failure})
	}
	alone, err := s.runRange(ctx, last, last+1, None)
	if err != nil || alone.Failure != nil {
		return Finding{last, alone.Failure}, err
	}
	return s.bisect(ctx, start, Finding{last, failed.Failure})
}

// orItsHead returns the item that heads the suspect's runs in its stead, if that is
// what makes them fail.
func (s *search) orItsHead(ctx context.Context, suspect Finding) (Finding, error) {
	run, err := s.runOf(suspect.Item, suspect.Item)
	if err != nil || run.Head == None || s.control.item != None && s.control.head == run.Head {
		return suspect, err
	}
	head, err := s.runRange(ctx, run.Head, run.Head+1, None)
	if head.Failure != nil && sameFailure(head.Failure, suspect.Failure) {
		return Finding{run.Head, head.Failure}, err
	}
	return suspect, err
}

// repeatFailure runs ever longer ranges that stop at end, until one fails or one
// that starts at from has passed. It returns where the last began.
func (s *search) repeatFailure(ctx context.Context, from, end int64) (start int64, _ Outcome, _ error) {
	// What lies before the last bad item has probably passed.
	unchecked := from
	if n := len(s.skipped); n > 0 && s.skipped[n-1]+1 < end {
		unchecked = max(from, s.skipped[n-1]+1)
	}
	for {
		start = max(unchecked, end-s.window)
		if s.careful {
			start = from
		}
		outcome, err := s.runRange(ctx, start, end, max(start, end-mostPaced))
		switch {
		case err != nil, outcome.Failure != nil, start == from:
			return start, outcome, err
		case start == unchecked:
			unchecked = from
		default:
			s.window = min(s.window*windowGrowth, wholeInput)
		}
	}
}

// bisect takes a range that fails, from start up to and with last, and returns the
// first item at which it does.
func (s *search) bisect(ctx context.Context, start int64, last Finding) (Finding, error) {
	for passed := s.nextKept(start); passed < last.Item; {
		middle := passed + (last.Item-passed+1)/2
		outcome, err := s.runRange(ctx, start, middle, None)
		switch {
		case err != nil:
			return last, err
		case outcome.Failure != nil:
			last = Finding{s.lastKept(middle), outcome.Failure}
		case s.careful:
			passed = s.nextKept(middle)
		default:
			passed = s.nextKept(middle)
			start = passed
		}
	}
	return last, nil
}
