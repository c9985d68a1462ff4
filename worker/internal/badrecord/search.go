package badrecord

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"
)

// Options describe a program, and what its job asks for.
type Options struct {
	// OneAtATime says that the program finishes each item before it takes the next,
	// and CanReject that it can go on after one that it fails on.
	OneAtATime, CanReject bool
	// Stateless is the user's word that no item's work depends on earlier ones.
	Stateless bool
	Budget    int
	// Tries, unless 0, is how many failures make an item bad. RetryDelay is the pause
	// after the first, and doubles.
	Tries      int
	RetryDelay time.Duration
	// FailedBefore says that an earlier attempt has failed, perhaps by chance.
	FailedBefore bool
	// KnownBad, if set, tells the whole files that an earlier job has shown to be bad.
	KnownBad func(item int64) bool
}

// A Finding is a bad item.
type Finding struct {
	Item int64
	Failure
	// OnlyIfLast says that the program gets past the item if more input follows.
	OnlyIfLast bool
}

// ErrBudget means that more items are bad than may be skipped.
var ErrBudget = errors.New("more bad records than the budget allows")

// A Search serves one attempt.
type Search struct {
	Options
	program Program
	ctx     context.Context
	// err is the first from program. After it nothing is run, and nothing is skipped.
	err error

	found []Finding // ascending
	// doubt is what is known so far of the failure that is being looked into.
	doubt UnexplainedError

	// See repeats.go.
	knownKinds              []Kind
	chanceFailures          int // those that were no item's fault
	itemsPassed, runsPassed int64

	knownGood *int64 // the last control, if any
	goodHead  Items  // the last that passed by itself
}

// New returns a search that lasts no longer than ctx.
func New(ctx context.Context, program Program, options Options) *Search {
	s := &Search{Options: options, program: program, ctx: ctx}
	if options.FailedBefore {
		s.chanceFailures = 1
	}
	return s
}

// Found returns the bad items that are known, in order.
func (s *Search) Found() []Finding { return s.found }

// Skip runs the program until a kept run's output is that of the input without its
// bad items. A failure that no item explains is an *UnexplainedError.
func (s *Search) Skip() error {
	for from := int64(0); s.err == nil; {
		if len(s.found) > s.Budget {
			return ErrBudget
		}
		run := s.runFrom(from)
		outcome := s.run(run)
		switch {
		case outcome.Err == nil && len(outcome.Rejected) == 0:
			if run.Output == Keep {
				return s.err
			}
			from = 0
		case s.skipRejected(run.Items, outcome):
			if run.Output == Keep && outcome.Err == nil && !outcome.Tainted {
				return nil
			}
			from = 0
		default:
			bad, ok := s.find(run, from, append(outcome.Rejected, outcome.Failure)[0])
			if !ok {
				return s.unexplained()
			}
			s.skip(bad)
			// Go on from the next item, or from where its start begins. After the last, make the run to keep.
			if from = 0; s.count(bad.Item+2) > bad.Item+1 {
				from = s.origin(bad.Item + 1)
			}
		}
	}
	return s.err
}

// runFrom returns the run that looks for bad items from one on. Only one from the
// start can be kept. Where a failure is likely it is paced, which spares a second run.
func (s *Search) runFrom(from int64) Run {
	output, end := Keep, int64(math.MaxInt64)
	if from > 0 {
		output, end = Discard, s.count(end)
	}
	run := Run{Output: output, Items: s.appendKept(s.head(from), from, end)}
	if last := len(s.found) - 1; last >= 0 {
		run.PaceFrom = new(s.appendKept(s.head(from), from, s.found[last].Item).Len())
	} else if s.FailedBefore {
		run.PaceFrom = new(int64(0))
	}
	if s.CanReject {
		run.Tolerance, run.KnownKinds = min(s.Budget-len(s.found), mostRejected), s.knownKinds
	}
	return run
}

// Check takes the bad items that another attempt has found, and reports whether they
// all fail here too, in the same way. Skip then need not search for them. One that
// passes ends the check, since those after it may have failed for its absence.
func (s *Search) Check(suspects []Finding) (allFail bool, _ error) {
	if len(suspects) == 0 {
		return true, nil
	}
	last := suspects[len(suspects)-1].Item
	if s.count(last+1) <= last {
		return false, s.err
	}
	if s.CanReject && s.skipIf(suspects, last+3, func(good Items) bool { return s.rejectsEach(suspects, good, 0) }) {
		return true, nil
	}
	for _, suspect := range suspects {
		before, runs, kind := s.head(suspect.Item), 1, suspect.Kind
		if kind.isSilent() && kind != Hang { // The failure might have any cause.
			before, runs = s.before(suspect.Item), min(failuresOfAKnownKind, s.failuresNeeded(kind))
		}
		for range runs {
			suspect.Failure = s.run(Run{Items: before.with(suspect.Item)}).Failure
			if suspect.Kind != kind || suspect.Read <= before.Len() {
				return false, s.err
			}
		}
		s.skip(suspect)
	}
	return s.err == nil, s.err
}

// skip adds a bad item. It puts back the later ones whose runs included it, since it
// may have caused their failures.
func (s *Search) skip(bad Finding) {
	at, end := s.indexOf(bad.Item), s.indexOf(bad.Item)
	for end < len(s.found) && s.origin(s.found[end].Item) <= bad.Item {
		end++
	}
	if s.err == nil {
		s.found = slices.Replace(s.found, at, end, bad)
	}
}

// indexOf returns how many bad items precede an item.
func (s *Search) indexOf(item int64) int {
	at, _ := slices.BinarySearchFunc(s.found, Finding{Item: item}, byItem)
	return at
}

// appendKept appends the items of a range that are not skipped.
func (s *Search) appendKept(list Items, from, to int64) Items {
	for _, bad := range s.found[s.indexOf(from):s.indexOf(max(from, to))] {
		list, from = list.Append(from, bad.Item), bad.Item+1
	}
	return list.Append(from, to)
}

// origin returns the first item on which an item's work may depend, but for its head.
func (s *Search) origin(item int64) int64 {
	if s.Stateless {
		return item
	}
	return s.start(item)
}

// firstBefore returns the first n items that an item's start of the program gets before it.
func (s *Search) firstBefore(item, n int64) Items {
	from := s.start(item)
	to := from + n
	for at := s.indexOf(from); at < len(s.found) && s.found[at].Item < to; at++ {
		to++
	}
	return s.appendKept(nil, from, min(to, item))
}

// head returns the items that begin a run which has an item out of its place. There are
// two, since the program may take the first for a header, and then does no work on it.
func (s *Search) head(item int64) Items { return s.firstBefore(item, 2) }

// before returns the items that put an item in its real place.
func (s *Search) before(item int64) Items {
	return s.appendKept(s.head(s.origin(item)), s.origin(item), item)
}

func (s *Search) run(run Run) (outcome Outcome) {
	if s.err == nil {
		outcome, s.err = s.program.Run(s.ctx, run)
	}
	return outcome
}

func (s *Search) count(most int64) (count int64) {
	if s.err == nil {
		count, s.err = s.program.Count(s.ctx, most)
	}
	return count
}

func (s *Search) start(item int64) (first int64) {
	if s.err == nil && item > 0 {
		first, s.err = s.program.Start(item)
	}
	return first
}

func (s *Search) progress(suspect int64, runsLeft int) {
	if s.err == nil {
		s.program.Progress(len(s.found), suspect, max(1, runsLeft))
	}
}

func byItem(a, b Finding) int { return cmp.Compare(a.Item, b.Item) }
