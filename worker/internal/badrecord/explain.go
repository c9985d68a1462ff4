package badrecord

import (
	"cmp"
	"context"
	"time"
)

// A Reason is why a failure was not laid on one item.
type Reason int

// The reasons. The last three are for a search that has run out of time.
const (
	// Unsteady: the same input passed once and failed once.
	Unsteady Reason = iota + 1
	// NoInputNeeded: the program also fails when it is given nothing.
	NoInputNeeded
	// NoControl: it fails on every item that was tried in the suspect's place.
	NoControl
	// InContext: it fails at the suspect only after the items before it.
	InContext
	// CutShort: it fails if its input ends at the suspect, and not if that goes on.
	CutShort
	// NotRepeated: no run has shown where it fails.
	NotRepeated
	// Unconfirmed: it has failed at the suspect, and nothing speaks against that.
	Unconfirmed
	// PassesAlone: it has failed at the suspect, and then passed it in a short run.
	PassesAlone
)

// IsOutOfTime reports whether a longer search might have found a bad item.
func (r Reason) IsOutOfTime() bool { return r >= NotRepeated }

// An UnexplainedError is a failure that no single item is known to explain.
type UnexplainedError struct {
	Failure error
	Reason  Reason
	Suspect int64 // if the Reason speaks of one
}

func (e *UnexplainedError) Error() string { return e.Failure.Error() }

func (e *UnexplainedError) Unwrap() error { return e.Failure }

// First makes a run to keep. If that fails, it spends a limited time on finding the first
// bad item, which is then all that is Found, and returns the run's failure.
func (s *Search) First(limit time.Duration) error {
	run := s.runFrom(0)
	failure := s.run(run).Failure
	if failure.Err == nil {
		return s.err
	}
	ctx, cancel := context.WithTimeout(s.ctx, limit)
	defer cancel()
	s.ctx, s.Tries = ctx, failuresOfAKnownKind // Nothing is dropped on its word.
	if bad, ok := s.find(run, 0, failure); ok {
		s.found = []Finding{bad}
	} else if s.err == nil || ctx.Err() != nil {
		return &s.doubt
	}
	return failure.Err
}

// note keeps what the latest run has shown, unless that was cut off.
func (s *Search) note(reason Reason, suspect int64) {
	if s.err == nil {
		s.doubt.Reason, s.doubt.Suspect = reason, suspect
	}
}

func (s *Search) giveUp(reason Reason, suspect int64) (Finding, bool) {
	s.note(reason, suspect)
	return Finding{}, false
}

func (s *Search) giveUpWithNoControl(suspect int64) (Finding, bool) {
	if s.run(Run{PlaceOf: &suspect}).Err != nil {
		return s.giveUp(NoInputNeeded, suspect)
	}
	return s.giveUp(NoControl, suspect)
}

func (s *Search) unexplained() error { return cmp.Or[error](s.err, &s.doubt) }
