package engine

import (
	"math"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A Cursor numbers the items of a pass, which are records or groups, and decides
// which of them the program sees. Through it a program helps in the search for
// bad ones.
type Cursor struct {
	gauge    *gauge
	item     int64   // the current one
	omitted  bool    // the program does not get the current item
	omit     []int64 // ascending, and after item
	given    int64   // records or groups that the program has had and not rejected
	paceFrom int64
	searched bool

	// See Reject.
	sampling       bool // failures are passed over and forgotten
	tolerance      int64
	rejected       []*pb.PassOutcome_Rejection
	notUndone      bool
	expectsRejects bool
}

func newCursor(g *gauge, pass *pb.Pass) *Cursor {
	c := &Cursor{
		gauge: g, item: pass.FirstItem - 1, omit: pass.Omit, paceFrom: math.MaxInt64,
		sampling: pass.Output == pb.Pass_SAMPLE, tolerance: pass.Tolerance, expectsRejects: len(pass.Omit) > 0,
	}
	if pass.PaceFrom != nil {
		c.paceFrom = *pass.PaceFrom
	}
	g.reached = pass.FirstItem
	return c
}

// Item returns the number of the current item.
func (c *Cursor) Item() int64 { return c.item }

// Searched reports whether a search may follow a failure. A program that passes
// items on through a buffer should then call SetReached.
func (c *Cursor) Searched() bool { return c.searched }

// SetReached takes one more than the last item of which the user's program has
// read a byte. Until then the engine takes it to have read all that it was given.
func (c *Cursor) SetReached(item int64) { c.gauge.reached = item }

// PaceFrom returns the item from which on a command must get each only when it
// has read the one before, and whether there is one.
func (c *Cursor) PaceFrom() (item int64, paced bool) { return c.paceFrom, c.paceFrom != math.MaxInt64 }

// Reject tells the engine that an InProcess program has failed on the current
// item, and whether it has undone all that the item emitted and counted. If the
// answer is true the program goes on; otherwise it returns err.
//
// Undoing needs each item's output to be held back, which clean input should not
// pay for. So holding starts only after the first rejection. If that one could
// not be undone the pass ends, and the next omits it and holds from its start.
func (c *Cursor) Reject(err error, undone bool) (goOn bool) {
	if c.sampling || c.tolerance == 0 {
		return c.sampling
	}
	c.tolerance--
	c.given--
	c.rejected = append(c.rejected, &pb.PassOutcome_Rejection{Item: c.item, Failure: failed(err).Failure})
	startAgain := !undone && !c.expectsRejects
	c.notUndone = c.notUndone || !undone
	c.expectsRejects = true
	return c.tolerance > 0 && !startAgain
}

// ExpectsRejects reports whether it pays to hold back what each item emits until
// the item has passed.
func (c *Cursor) ExpectsRejects() bool { return c.expectsRejects }

// nextItem moves to the next item.
func (c *Cursor) nextItem() {
	c.omitted = c.omitsNext()
	if c.omitted {
		c.omit = c.omit[1:]
	}
	c.item++
}

func (c *Cursor) omitsNext() bool { return len(c.omit) > 0 && c.omit[0] == c.item+1 }

// give notes that the program gets a record or group of the current item.
func (c *Cursor) give() {
	c.given++
	c.gauge.reached = c.item + 1
}
