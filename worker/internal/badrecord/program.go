// Package badrecord finds the items of a task's input, which are records or key
// groups, on which a program fails. It only decides what to run; running is its
// caller's.
//
// The search is a loop: run; on a failure guess the item; try it; leave it out;
// run again.
//
// # Why no good item is skipped
//
// A guess proves nothing, so guessing may take any shortcut. Only the trial
// convicts, and only on this evidence:
//
//  1. The program fails in the item's real place: after the items before it, less
//     those already skipped. An item that needs an earlier one passes there. That
//     the failure is not an earlier item's is shown by the task's last run, which
//     passes them all. If an earlier item falls under suspicion, this one is released
//     and has to be tried again.
//  2. The failure is not the effect of ending the input there. Either the program
//     dies while the next item waits unread or, if it reads ahead, it also fails
//     when the input ends at each of the next few items.
//  3. The failure repeats every time, also away from the items before it, and each
//     run has the job's full timeout. An item that fails one time in five gets
//     through those nine runs about once in two million.
//  4. The program works: a control item passes in the suspect's place, many times
//     for the task and once more in the middle of each trial. A broken program and
//     an outage fail that, and a flaky one can hardly pass it and also fail (3).
//
// Anything less is an ordinary failure of the attempt. No step is left out for
// lack of time. The clock only decides whether the repeats of (3) are made in the
// real place, which is better evidence than the rule asks for.
//
// Two cases rest on a single run, which a chance failure can falsify. One is a
// program whose records span several items, although the job does not say so. The
// other is a program with state whose task has used up its time for repeats in the
// real place, if its chance failures look exactly like its failure for want of an
// earlier item.
package badrecord

import (
	"context"
	"math"
	"time"
)

// None stands for no item.
const None int64 = math.MinInt64

// A Program runs the user's program on items, which are numbered from 0. An
// error from any method is a failure that no item can cause, and ends a search.
type Program interface {
	// OneAtATime reports whether the program is known to finish each item before
	// it takes the next.
	OneAtATime() bool
	// Count returns the number of items, or most if there are more.
	Count(ctx context.Context, most int64) (int64, error)
	// Context tells what the program's work on a counted item may depend on.
	Context(item int64) (Context, error)
	// Foreign returns how many items from other tasks can serve as controls. They
	// are numbered -1, -2 and so on.
	Foreign(ctx context.Context) (int64, error)
	// Run starts the program afresh.
	Run(ctx context.Context, run Run) (Outcome, error)
	// Found is told the number of bad items whenever one is added, and how long the
	// rest of the search is likely to take.
	Found(count int, left time.Duration)
}

// Context is what an item may depend on.
type Context struct {
	// Origin is where the item's real place begins: the first item that the same
	// start of the program gets or, if it has no state, the item itself.
	Origin int64
	// Head is the item that the program may take for a header, or None.
	Head int64
}

// A Run is an input for the program: Head, then the items from From up to To
// without those in Omit, then Control. In its Outcome, Head counts as item From-1
// and Control as item To.
type Run struct {
	Head, Control int64 // each may be None
	From, To      int64
	Omit          []int64 // ascending, and within the range
	// Suspect is the item whose file and offset Control is shown with. Even a run
	// with no items starts the program for that file.
	Suspect int64
	// PaceFrom is the item from which on each is held back until the program has
	// read the one before, or None.
	PaceFrom int64

	// Keep asks for a run of the whole input, whose output replaces any earlier
	// run's. Only Omit and Tolerance apply to it. Other runs' output is thrown away.
	Keep bool
	// Tolerance is how many items a program that has no state may reject, before
	// the run stops at the last of them.
	Tolerance int
	// Fresh forbids a process that has served an earlier run.
	Fresh bool
	// Repeats allows so many more runs, for as long as each ends like the first. A
	// program for which that saves no time need not make any.
	Repeats int
}

// An Outcome is how a run ended.
type Outcome struct {
	// Failure is nil if the run reached its end.
	Failure error
	// Hung says that the failure is a lack of progress.
	Hung bool
	// Reached is one more than the last item of which the program had read a byte.
	Reached int64
	// Repeated is how many of the Repeats were made. The Outcome is the last run's.
	Repeated int

	// Rejected are the items, in order, that the program failed on and undid.
	Rejected []Finding
	// NotUndone says that one of them has left something in the output.
	NotUndone bool
}

// A Finding is an item, and how the program failed on it.
type Finding struct {
	Item    int64
	Failure error
}
