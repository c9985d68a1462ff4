package badrecord

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	// mostRejected bounds the suspects that one run gathers.
	mostRejected = 100_000
	// mostUnaudited bounds the convictions that a bad jump can waste.
	mostUnaudited = 8
)

// ErrBudget means that more items are bad than may be skipped.
var ErrBudget = errors.New("more bad records than the budget allows")

// A Reason is why a failure was not laid on one item.
type Reason int

// The reasons.
const (
	// NotRepeated: the program did not fail again, or had read nothing.
	NotRepeated Reason = iota + 1
	// NoControl: the program fails on every item that was tried.
	NoControl
	// Acquitted: the suspect did not always fail, or the control not always pass.
	Acquitted
	// InContext: the suspect was acquitted, yet the program passes the items before
	// it, and fails whenever it follows them.
	InContext
)

// convicted is the Reason of a failure that has been laid on an item.
const convicted Reason = 0

// An UnexplainedError is a failure that no single item explains.
type UnexplainedError struct {
	Failure error
	Reason  Reason
	Suspect int64
}

// HasSuspect reports whether Suspect is the item at which the program fails,
// though that may not be the item's fault.
func (e *UnexplainedError) HasSuspect() bool { return e.Reason == NoControl || e.Reason == InContext }

func (e *UnexplainedError) Error() string { return e.Failure.Error() }

func (e *UnexplainedError) Unwrap() error { return e.Failure }

// A search is the state of Skip or First.
type search struct {
	program Program
	rigor   rigor
	random  *rand.Rand

	culprits []int64 // ascending
	failures map[int64]error
	suspects map[int64]bool // rejected by the last run, so no use as controls
	control  []int64        // the last that served, if any

	// careful is set once a shortcut has led to an innocent item, as it does when
	// items depend on earlier ones. Then every probe starts at the first item and
	// has the full time, which is slow but sure.
	careful bool

	// mayJump lets the search go straight to where a failed run's feed had got,
	// which saves a pass. But if that skips a bad item, confirm takes its failure
	// for a later suspect's. So once the search has jumped, its convictions stand
	// only when a run of all that precedes them has passed.
	mayJump, jumped bool

	convictions int

	// See confirm.
	started     time.Time
	confirmTime time.Duration
	presumed    []int64
	refuted     bool
}

func newSearch(program Program, rigor rigor) *search {
	return &search{
		program: program, rigor: rigor, random: rand.New(rand.NewPCG(1, 1)),
		failures: map[int64]error{}, suspects: map[int64]bool{}, started: time.Now(),
	}
}

// Skip runs the program until a run's output is that of the input without its
// bad items, and returns those in order. With ErrBudget it returns those that it
// found. A failure that it cannot lay on an item is an *UnexplainedError.
func Skip(ctx context.Context, program Program, budget int) ([]Finding, error) {
	s := newSearch(program, toSkip)
	s.mayJump = !program.Exact()
	for {
		convictions := s.convictions
		run, err := program.Run(ctx, slices.Clone(s.culprits), min(budget-len(s.culprits), mostRejected)+1)
		if err != nil {
			return nil, err
		}
		if s.jumped && run.Failure != nil {
			s.startOver()
		}
		open, err := s.tryRejected(ctx, run.Rejected)
		if err != nil {
			return nil, err
		}
		if open == nil && run.Failure != nil && !run.Stopped {
			if open, err = s.hunt(ctx, run, budget); err != nil {
				return nil, err
			}
		}
		switch {
		case len(s.culprits) > budget:
			return s.findings(), ErrBudget
		case open == nil && run.Failure == nil && (len(run.Rejected) == 0 || !run.Spoiled):
			return s.findings(), nil
		case s.convictions == convictions:
			return nil, open
		}
		// What is still open may have been the new culprits' doing.
	}
}

// First returns the first bad item of a run that failed with no item omitted or
// rejected. Since nothing is dropped on its word, it asks for less proof than
// Skip. It returns an *UnexplainedError if there is none.
func First(ctx context.Context, program Program, run Outcome) (Finding, error) {
	s := newSearch(program, toExplain)
	open, err := s.hunt(ctx, run, 0)
	switch {
	case len(s.culprits) > 0:
		return s.findings()[0], nil
	case err != nil:
		return Finding{}, err
	}
	return Finding{}, open
}

// tryRejected tries the items that a run rejected, up to the first that it
// cannot convict.
func (s *search) tryRejected(ctx context.Context, rejected []Finding) (*UnexplainedError, error) {
	clear(s.suspects)
	for _, suspect := range rejected {
		s.suspects[suspect.Item] = true
	}
	for _, suspect := range rejected {
		// A process for each step would cost far more than the job. One that is
		// shared can convict, but its state may be what stands in the way.
		reason, _, err := s.try(ctx, Trial{Suspect: suspect.Item, Shared: true}, s.rigor.rounds)
		if err == nil && reason != convicted {
			reason, _, err = s.try(ctx, Trial{Suspect: suspect.Item}, s.rigor.rounds)
		}
		if err != nil || reason != convicted {
			return &UnexplainedError{suspect.Failure, reason, suspect.Item}, err
		}
		s.add(suspect)
	}
	return nil, nil
}

// hunt finds the item that ended a run, and then as many of the later ones as it
// can without running the whole input again.
func (s *search) hunt(ctx context.Context, run Outcome, budget int) (*UnexplainedError, error) {
	item, reason, err := s.pursue(ctx, 0, run)
	if err == nil && reason == Acquitted && !s.careful {
		s.careful = true
		item, reason, err = s.pursue(ctx, 0, run)
	}
	if err == nil && reason == Acquitted && item > 0 && !run.Hung {
		reason, err = s.review(ctx, item)
	}
	if err != nil || reason != convicted {
		return &UnexplainedError{run.Failure, reason, item}, err
	}
	for reason == convicted {
		if s.jumped && len(s.culprits) > min(budget, mostUnaudited) {
			if sound, err := s.audit(ctx); err != nil || !sound {
				return nil, err
			}
		}
		if s.careful || len(s.culprits) > budget {
			break
		}
		from, failed, err := s.scan(ctx, item+1)
		if err != nil || failed.Failure == nil {
			return nil, err
		}
		if item, reason, err = s.pursue(ctx, from, failed); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// pursue locates and tries the item that ended a run which began at from.
func (s *search) pursue(ctx context.Context, from int64, failed Outcome) (item int64, reason Reason, err error) {
	item, found, err := s.locate(ctx, from, failed)
	if err != nil || !found || s.isCulprit(item) {
		return 0, NotRepeated, err
	}
	rounds := s.rigor.rounds
	if failed.Hung {
		rounds = hangRounds
	}
	reason, failure, err := s.try(ctx, Trial{Suspect: item, Hasty: s.hasty(failed)}, rounds)
	if err != nil || reason != convicted {
		return item, reason, err
	}
	if seenInPlace := s.careful || s.program.Exact() && from == 0; !seenInPlace {
		confirmed, err := s.confirm(ctx, item, failed.Hung)
		// Out of time, the trial is proof enough for an explanation. Skip ends on err.
		if err != nil {
			s.add(Finding{item, failure})
		}
		if err != nil || !confirmed {
			return item, Acquitted, err
		}
	}
	s.add(Finding{item, failure})
	return item, convicted, nil
}

func (s *search) hasty(failed Outcome) bool { return failed.Hung && !s.careful }

func (s *search) add(culprit Finding) {
	if at, known := slices.BinarySearch(s.culprits, culprit.Item); !known {
		s.culprits = slices.Insert(s.culprits, at, culprit.Item)
		s.failures[culprit.Item] = culprit.Failure
		s.convictions++
		s.program.Found(len(s.culprits))
	}
}

func (s *search) isCulprit(item int64) bool { return s.failures[item] != nil }

func (s *search) findings() []Finding {
	findings := make([]Finding, len(s.culprits))
	for i, item := range s.culprits {
		findings[i] = Finding{item, s.failures[item]}
	}
	return findings
}
