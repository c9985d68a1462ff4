// Package badrecord finds the items of a task's input, which are records or key
// groups, on which a program fails. It only decides what to run; running is its
// caller's.
//
// A failure first yields a suspect: the item that a Go job was at, or the one
// that is left when a script's input is halved again and again. The suspect is
// convicted only if all of this holds:
//
//   - it fails every time, alone and after a control item;
//   - between those runs the control passes every time, in the suspect's place;
//   - it also fails where it stands in the input, after all that precedes it.
//
// So a flaky program, an outage, a broken program and one that needs a header
// line cost no item. Anything short of a conviction is an ordinary failure.
package badrecord

import "context"

// A Program runs the user's program on items, which are numbered from 0. An
// error from any method is a failure that no item can cause, and ends a search.
type Program interface {
	// Exact reports whether the program takes one item at a time, so that it
	// fails at the last that it was fed.
	Exact() bool
	// Count returns the number of items, or most if there are more.
	Count(ctx context.Context, most int64) (int64, error)
	// Foreign returns how many items from other tasks can serve as controls. They
	// are numbered -1, -2 and so on.
	Foreign(ctx context.Context) (int64, error)

	// Run runs on all items but those in omit, and keeps the output in place of
	// any earlier run's. It may reject up to tolerance items and go on.
	Run(ctx context.Context, omit []int64, tolerance int) (Outcome, error)
	// Probe runs afresh on a range of items, and throws the output away.
	Probe(ctx context.Context, probe Probe) (Outcome, error)
	// Try runs a trial's steps for as long as each ends as a guilty suspect's
	// would. It returns whether all did, and the outcome of the last that failed.
	Try(ctx context.Context, trial Trial) (guilty bool, failed Outcome, err error)

	// Found is told the number of bad items whenever it has grown.
	Found(count int)
}

// An Outcome is how a run ended.
type Outcome struct {
	// Failure is nil if the run reached its end.
	Failure error
	// Hung says that the failure is a lack of progress.
	Hung bool
	// Fed is one more than the number of the last item that the program was given.
	Fed int64

	// Rejected are the items, in order, on which Run failed without ending.
	Rejected []Finding
	// Stopped says that the run gave up at the last rejected item.
	Stopped bool
	// Spoiled says that the rejected items may have left a trace in the output.
	Spoiled bool
}

// A Finding is an item, and how the program failed on it.
type Finding struct {
	Item    int64
	Failure error
}

// A Probe is the items from From up to To, without those in Omit. An Exact
// program passes over any that it can reject.
type Probe struct {
	From, To int64
	Omit     []int64 // ascending, and within the range
	// Hasty allows a silence that is short for a task, yet long for this program,
	// to count as a hang.
	Hasty bool
}

// A Trial is a series of small runs. In each, the control is shown to the
// program as if it stood in the suspect's file and at its offset.
type Trial struct {
	Suspect, Control int64
	Steps            []Step
	Hasty            bool
	// Shared allows the steps to share a process, with each other and with
	// earlier shared trials that ended as expected.
	Shared bool
}

// A Step is the input of one run of a trial.
type Step int

// A guilty suspect makes every step fail, except ControlAlone.
const (
	SuspectAlone Step = iota
	ControlAlone
	SuspectAfterControl
)
