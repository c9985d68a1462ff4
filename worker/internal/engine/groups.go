package attempt

import "bytes"

// Groups is the input of a call of Reduce: the keys that the maps added, in
// byte order, each with its values in input order.
//
//	for in.Next() {
//		for in.NextValue() { use(in.Key(), in.Value()) }
//	}
//
// One goroutine at a time may use it.
type Groups struct {
	*cursor
	source Pairs
	total  int64 // records in the source, if known
	read   int64 // records read from it

	key   []byte
	place place
}

// Pairs are records in which equal keys are adjacent.
type Pairs interface {
	Next() bool
	Key() []byte
	Value() []byte
}

// A place is where the source stands in relation to the current group.
type place int

const (
	beforeInput  place = iota
	atFirstValue       // which NextValue has yet to give
	atValue
	atNextGroup
	afterInput
)

// Next moves to the next group, past any unread values of this one.
func (g *Groups) Next() bool {
	if g.place == beforeInput {
		g.advance()
	}
	for {
		for g.NextValue() {
			continue
		}
		if g.place == afterInput {
			return false
		}
		g.key, g.place = append(g.key[:0], g.source.Key()...), atFirstValue
		if g.take() {
			return true
		}
	}
}

// Key returns the group's key. It is valid until Next, and must not be changed.
func (g *Groups) Key() []byte { return g.key }

// NextValue moves to the group's next value.
func (g *Groups) NextValue() bool {
	switch g.place {
	case atFirstValue:
		g.place = atValue
	case atValue:
		if g.advance() && bytes.Equal(g.source.Key(), g.key) {
			g.place = atValue
		}
	}
	return g.place == atValue
}

// Value returns the value. It is valid until NextValue or Next.
func (g *Groups) Value() []byte { return g.source.Value() }

// advance reads a record, and takes it for the first of another group.
func (g *Groups) advance() bool {
	if !g.source.Next() {
		g.place = afterInput
		return false
	}
	g.place = atNextGroup
	g.gauge.reads++
	if g.read++; worthMeasuring(g.read) {
		g.gauge.setFraction(g.read, g.total)
	}
	return true
}
