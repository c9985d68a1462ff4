package engine

import (
	"slices"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/worker/internal/badrecord"
)

// A Cursor counts the items of a pass, which are records or groups, and decides
// which of them the program sees. Through it a program helps in the search for
// bad ones.
type Cursor struct {
	// Searched says that a search may follow a failure. A program that passes items on
	// through a buffer should then call SetRead.
	Searched bool

	stateless bool
	gauge     *gauge
	pass      *pb.Pass
	outcome   *pb.PassOutcome
	item      int64   // the number of the next in the input
	omit      []int64 // ascending, from item on
	omitted   bool    // the program does not get the current item
	given     int64
}

func newCursor(g *gauge, pass *pb.Pass) *Cursor {
	g.itemsRead, g.rejected = 0, 0
	return &Cursor{gauge: g, pass: pass, outcome: &pb.PassOutcome{}, omit: pass.Omit}
}

// Position returns how many items the program was given before the current one.
func (c *Cursor) Position() int64 { return c.given - 1 }

// SetRead takes the number of items of which the user's program has read a byte.
// Until then the engine takes it to have read all that it was given.
func (c *Cursor) SetRead(items int64) { c.gauge.itemsRead = items }

// Paced returns the first and last position at which a command must get an item only
// when it has read the one before, and whether there are any.
func (c *Cursor) Paced() (first, last int64, ok bool) {
	return c.pass.GetPaceFrom(), c.pass.GetPaceFrom() + badrecord.PacedItems, c.pass.PaceFrom != nil
}

// Reject tells the engine that an InProcess program has failed on the current
// item, and whether that has emitted or counted anything. If the answer is true the
// program goes on; otherwise it returns err.
func (c *Cursor) Reject(err error, leftTrace bool) (goOn bool) {
	rejected := c.outcome.Rejected
	if int64(len(rejected)) == c.pass.Tolerance {
		return c.pass.Output == pb.Pass_SAMPLE
	}
	kind := uint32(kindOf(err))
	if !c.stateless && len(rejected) > 0 && kind != rejected[0].Kind && !slices.Contains(c.pass.KnownKinds, kind) {
		return false
	}
	c.outcome.Rejected = append(rejected, &pb.PassOutcome{Result: failed(err), Kind: kind, Read: c.given})
	c.gauge.rejected++
	// Without the user's word, it may also have changed some state that cannot be seen.
	c.outcome.Tainted = c.outcome.Tainted || leftTrace || !c.stateless
	return true
}

// passed returns how many items the program has had and not rejected.
func (c *Cursor) passed() int64 { return c.given - int64(len(c.outcome.Rejected)) }

// nextItem moves to the next item.
func (c *Cursor) nextItem() {
	if c.omitted = c.omitsNext(); c.omitted {
		c.omit = c.omit[1:]
	}
	c.item++
}

func (c *Cursor) omitsNext() bool { return len(c.omit) > 0 && c.omit[0] == c.item }

// give notes that the program gets the current item.
func (c *Cursor) give() {
	c.given++
	c.gauge.itemsRead = c.given
}
