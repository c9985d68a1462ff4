package badrecord

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"
)

// mostRejected bounds the suspects that one run gathers.
const mostRejected = 100_000

// checkEvery is how many convictions may rest on the failure of an earlier item
// that nobody has found yet. That would come out in the end, but it wastes time,
// and must not be what exhausts the budget.
const checkEvery = 8

// ErrBudget means that more items are bad than may be skipped.
var ErrBudget = errors.New("more bad records than the budget allows")

// A search is the state of Skip or First.
type search struct {
	program Program
	now     func() time.Time
	rigor   rigor

	skipped  []int64 // ascending
	failures map[int64]error
	rejected map[int64]bool // by the last run, and so no use as controls
	control  control

	// careful is set once a shortcut has led to an innocent item, as it does when
	// items depend on earlier ones. Guesses are then made in the real place, and
	// each run has a process of its own.
	careful bool
	// window is how far before a failure's end guessing begins.
	window int64
	// inPlaceTime is what the repeats in the real place have taken.
	inPlaceTime time.Duration
	// readsAhead is what the last trial showed of the program.
	readsAhead bool
	// likely is the last suspect that failed by itself while a control passed.
	likely *Finding
}

func newSearch(program Program, now func() time.Time, rigor rigor) *search {
	return &search{
		program: program, now: now, rigor: rigor, window: firstWindow,
		failures: map[int64]error{}, rejected: map[int64]bool{}, control: control{item: None},
	}
}

// Skip takes the outcome of a kept run of the whole input. It runs the program
// until a kept run's output is that of the input without its bad items, and
// returns those in order. With ErrBudget it returns those that it found. A failure
// that it cannot lay on an item is an *UnexplainedError.
func Skip(ctx context.Context, program Program, now func() time.Time, budget int, outcome Outcome) ([]Finding, error) {
	s := newSearch(program, now, toSkip)
	for run, began := (Run{Keep: true}), now(); ; {
		last, all, err := s.convictCauses(ctx, run.From, outcome)
		checkIsDue := len(s.skipped) > budget || len(s.skipped)%checkEvery == 0
		if err == nil && checkIsDue && last != None && !program.OneAtATime() {
			last, err = s.convictEarlier(ctx, last)
		}
		switch {
		case err != nil:
			return nil, err
		case len(s.skipped) > budget:
			return s.findings(), ErrBudget
		case run.Keep && all && outcome.Failure == nil && !outcome.NotUndone:
			return s.findings(), nil
		}
		if outcome.Failure == nil {
			last = None
		} else if err := s.tellProgress(ctx, last, budget, now().Sub(began)); err != nil {
			return nil, err
		}
		began = now()
		if run, err = s.nextRun(ctx, last); err != nil {
			return nil, err
		}
		if !s.careful {
			run.Tolerance = Tolerance(budget - len(s.skipped))
		}
		if outcome, err = program.Run(ctx, run); err != nil {
			return nil, err
		}
	}
}

// Tolerance returns the Run.Tolerance that suits what is left of a budget.
func Tolerance(budget int) int { return min(budget, mostRejected) + 1 }

// nextRun returns the run that looks for the next bad item after one that ended a
// run. It need not repeat what the items behind that one cannot depend on. With no
// such item, or none behind it, it is the run that is kept.
func (s *search) nextRun(ctx context.Context, last int64) (Run, error) {
	whole := Run{Keep: true, Omit: slices.Clone(s.skipped)}
	if last == None {
		return whole, nil
	}
	count, err := s.program.Count(ctx, last+2)
	if err != nil || count < last+2 {
		return whole, err
	}
	next, err := s.program.Context(last + 1)
	if err != nil || next.Origin == 0 {
		return whole, err
	}
	if count, err = s.program.Count(ctx, math.MaxInt64); err != nil {
		return whole, err
	}
	return s.runOf(next.Origin, count)
}

// First returns the first bad item of a kept run that failed. Since nothing is
// dropped on its word, it asks for less evidence than Skip, and at the end of ctx
// it settles for what it has. It returns an *UnexplainedError if there is none.
func First(ctx context.Context, program Program, now func() time.Time, failed Outcome) (Finding, error) {
	s := newSearch(program, now, toExplain)
	item, err := s.convictCause(ctx, 0, failed)
	if err == nil {
		item, err = s.convictEarlier(ctx, item)
	}
	switch {
	case err == nil:
		return Finding{item, s.failures[item]}, nil
	case ctx.Err() != nil && s.likely != nil:
		return *s.likely, nil
	}
	return Finding{}, err
}

func (s *search) add(bad Finding) {
	at, _ := slices.BinarySearch(s.skipped, bad.Item)
	s.skipped = slices.Insert(s.skipped, at, bad.Item)
	s.failures[bad.Item] = bad.Failure
}

func (s *search) isSkipped(item int64) bool { return s.failures[item] != nil }

func (s *search) findings() []Finding {
	findings := make([]Finding, len(s.skipped))
	for i, item := range s.skipped {
		findings[i] = Finding{item, s.failures[item]}
	}
	return findings
}

// tellProgress estimates the rest of the search from the time that the last bad
// item took, and from the share of bad items so far.
func (s *search) tellProgress(ctx context.Context, last int64, budget int, took time.Duration) error {
	const leastForAShare = 3
	found := len(s.skipped)
	if found < leastForAShare {
		s.program.Found(found, 0)
		return nil
	}
	count, countErr := s.program.Count(ctx, math.MaxInt64)
	needs, err := s.program.Context(last)
	done, left := float64(last+1), float64(count-last-1)
	toCome := min(float64(found)*left/done, float64(budget-found))
	if needs.Origin == 0 {
		// Each costs runs over all that precedes it. Count half of the time for those.
		toCome *= 1 + left/done/4
	}
	s.program.Found(found, time.Duration(toCome*float64(took)))
	return cmp.Or(countErr, err)
}
