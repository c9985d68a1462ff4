package badrecord

import "context"

// A Reason is why a failure was not laid on one item.
type Reason int

// The reasons.
const (
	// Unsteady: the same input passed once and failed once.
	Unsteady Reason = iota + 1
	// NoInputNeeded: the program also fails when it is given nothing.
	NoInputNeeded
	// NoControl: the program fails on every item that was tried.
	NoControl
	// InContext: the program fails at the suspect only after the items before it.
	InContext
	// CutShort: the program fails if its input ends at the suspect, and not if it
	// goes on, so its own records are longer than the items.
	CutShort
	// earlierFails is Unsteady, unless the guess has passed over an earlier bad item.
	earlierFails
)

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

// unexplained returns the error for a failure that no trial has laid on an item.
// A reason that points at a suspect, or calls the program broken, would mislead if
// the failures were chance. So it is checked first.
func (s *search) unexplained(ctx context.Context, failure error, reason Reason, suspect int64) error {
	failsInPlace := func() (Outcome, error) { return s.runInPlace(ctx, suspect, suspect+1) }
	passesBefore := func() (Outcome, error) { return s.runInPlace(ctx, suspect, suspect) }
	withNoInput := func() (Outcome, error) {
		return s.program.Run(ctx, Run{
			Head: None, Control: None, PaceFrom: None, From: suspect, To: suspect, Suspect: suspect, Fresh: true,
		})
	}
	steady := true
	var err error
	switch reason {
	case NoControl:
		var needsNoInput bool
		if needsNoInput, err = always(true, withNoInput); needsNoInput {
			reason = NoInputNeeded
		} else if err == nil {
			steady, err = always(true, failsInPlace)
		}
	case InContext, CutShort:
		if steady, err = always(true, failsInPlace); steady && reason == InContext {
			steady, err = always(false, passesBefore)
		}
	}
	if err != nil {
		return err
	}
	if !steady || reason == earlierFails {
		reason = Unsteady
	}
	return &UnexplainedError{Failure: failure, Reason: reason, Suspect: suspect}
}

// always reports whether a run fails every time, or passes every time. One hang
// is enough, since each takes the whole timeout.
func always(fails bool, run func() (Outcome, error)) (bool, error) {
	for range steadyRuns {
		outcome, err := run()
		if err != nil || (outcome.Failure != nil) != fails {
			return false, err
		}
		if outcome.Hung {
			break
		}
	}
	return true, nil
}
