// Package badrecord finds the items of a task's input, which are records or key
// groups, on which a program fails. It only decides what to run; running is its
// caller's.
//
// The search is a loop: run; find the item at which the program failed; confirm it;
// leave it out; run again. It ends with a run of all the rest that passes.
//
// # Why no good item is skipped
//
// An item is bad if the program always fails at it, after the good items before it.
// The ways to confirm one (confirm.go, rejected.go, files.go) each show this:
//
//  1. The program has failed at the item in its real place. So an item that only
//     needs an earlier one is kept. If an earlier item turns out to be bad, it may
//     have been the cause, and the later one is put back.
//  2. It fails there again and again, in the same way (repeats.go). So chance is
//     not the cause.
//  3. Between those failures it passes other items. So it is not broken, and no
//     service is down.
//  4. It fails also with little before the item, and whatever follows. So it has not
//     worn out, and the item does not just begin a record of several lines.
//
// Anything less is an ordinary failure of the attempt. No clock decides anything.
// That the host is not the cause is for the JobTracker to show, with Check.
package badrecord

import (
	"context"
	"hash/crc32"
	"regexp"
	"strings"
	"time"
)

// A Program runs the user's program on items, which are numbered from 0. An
// error from any method is a failure that no item can cause, and ends a search.
type Program interface {
	// Count returns the number of items, or most if there are more. Other methods
	// get only items that have been counted.
	Count(ctx context.Context, most int64) (int64, error)
	// Start returns the first item that the same start of the program gets.
	Start(item int64) (int64, error)
	// Foreign returns a few items of other tasks, once all the task's own are counted.
	Foreign(ctx context.Context) (Items, error)
	// Run starts the program afresh.
	Run(ctx context.Context, run Run) (Outcome, error)
	// Progress is told how many bad items are known, which item is under suspicion,
	// and how many more runs should confirm it.
	Progress(found int, suspect int64, runsLeft int)
}

// PacedItems is how many items a run feeds one by one, which is slow.
const PacedItems = 2048

// A Run is an input for the program. A position is an index into its Items.
type Run struct {
	Items  Items
	Output Output
	// PlaceOf is nil, or the item in whose file and place the Items seem to stand.
	// The program then starts even if there are none.
	PlaceOf *int64
	// PaceFrom is nil, or the first of PacedItems positions that the program can read
	// only one at a time.
	PaceFrom *int64
	// Tolerance is how many failures a program that can reject items goes on after.
	// Unless it is stateless, each must be of the first one's kind, or of KnownKinds.
	Tolerance  int
	KnownKinds []Kind
	// Delay comes before the run.
	Delay time.Duration
}

// Output is what becomes of a run's output.
type Output int

const (
	// Discard throws it away.
	Discard Output = iota
	// Keep makes it the task's. The Items are the whole input but for some gaps, and
	// need not have been counted.
	Keep
	// Save stores that of one whole file, if it passes, for the run that is kept.
	Save
)

// An Outcome is how a run ended.
type Outcome struct {
	// Rejected are the failures that the program went on after.
	Rejected []Failure
	// Tainted says that they may have left a trace in the output.
	Tainted bool
	// Failure is the one that ended the run. It is zero if there was none.
	Failure
}

// A Failure is one that an item may have caused.
type Failure struct {
	Err  error
	Kind Kind
	// Read is how many items the program had begun to read.
	Read int64
}

// A Kind is the same for failures that seem to have the same cause. It is a hash above
// two bits: one for silent, and one that only KindOf sets, so that it is never 0.
type Kind uint32

// A silent kind says only how the program ended, and so may have any cause.
const silent Kind = 1

const (
	// Hang is the kind of a timeout.
	Hang = silent
	// varied stands for messages that differ from run to run.
	varied = silent | 4
)

// particulars are quoted text, and words with digits such as line numbers and ids.
var particulars = regexp.MustCompile(`"(\\.|[^"\\])*"|'[^']*'|\S*\d\S*`)

// KindOf takes how a program ended, such as its exit status, and its last message.
func KindOf(status, message string) Kind {
	words := strings.Join(strings.Fields(particulars.ReplaceAllString(message, "")), " ")
	kind := Kind(crc32.ChecksumIEEE([]byte(status+"\n"+words)))<<2 | 2
	if words == "" {
		kind |= silent
	}
	return kind
}

// isLike reports whether another outcome is a failure that may have the same cause.
func (f Failure) isLike(other Failure) bool {
	return other.Err != nil && (f.Kind == varied || f.Kind == other.Kind)
}

func (k Kind) isSilent() bool { return k&silent != 0 }
