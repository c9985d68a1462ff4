package attempt

import "github.com/mrmini/mrmini/internal/badrecord"

// A cursor numbers the items of a call's input, which are records or groups,
// and decides which of them the program sees.
type cursor struct {
	gauge *gauge
	next  int64   // the index of the next item
	omit  []int64 // ascending indexes to pass over, from next on
	taken int64   // items that the program has seen and not rejected

	// See Reject.
	lenient   bool // failures are passed over and forgotten
	tolerance int  // how many more may be noted in rejected
	rejected  []badrecord.Finding
	spoiled   bool // a rejected item may have left a trace in the output
	wary      bool
}

// Reject tells the engine that an InProcess program has failed on the current
// item, and whether it has undone all that the item emitted and counted. If the
// answer is true the program goes on; otherwise it returns err.
func (c *cursor) Reject(err error, undone bool) bool {
	if c.lenient || c.tolerance == 0 {
		return c.lenient
	}
	c.tolerance--
	c.taken--
	c.rejected = append(c.rejected, badrecord.Finding{Item: c.next - 1, Failure: err})
	// A first trace is best mended by starting again, warily.
	restart := !undone && !c.wary && !c.spoiled
	c.spoiled, c.wary = c.spoiled || !undone, true
	return c.tolerance > 0 && !restart
}

// Wary reports whether items are likely to be rejected, so that it pays to hold
// what each emits until it has passed. Clean input is spared that cost.
func (c *cursor) Wary() bool { return c.wary }

// take moves past one item, and reports whether the program gets it.
func (c *cursor) take() bool {
	if c.omitsNext() {
		c.pass()
		return false
	}
	c.next++
	c.taken++
	c.gauge.fed = c.next
	c.gauge.reads++
	return true
}

// pass moves past one item that the program does not get.
func (c *cursor) pass() {
	if c.omitsNext() {
		c.omit = c.omit[1:]
	}
	c.next++
	c.gauge.reads++
}

func (c *cursor) omitsNext() bool { return len(c.omit) > 0 && c.omit[0] == c.next }
