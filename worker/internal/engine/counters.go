package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const longestCounterName = 256

// Counters are the user's counters of one call. What was added since the last Commit
// can be rolled back. Nothing here takes a lock.
type Counters struct {
	byName  map[counterName]*counter
	changed []*counter // since the last Commit
}

type counterName struct{ group, name string }

type counter struct {
	name           counterName
	total, pending int64
	committed      bool // a count has been committed, if only 0
	changed        bool // it is in Counters.changed
}

func (n counterName) String() string {
	return fmt.Sprintf(`counter "%s" of group "%s"`, printable.Short(n.name, 40), printable.Short(n.group, 40))
}

func (n counterName) check() error {
	if len(n.group) > longestCounterName || len(n.name) > longestCounterName {
		return &UserError{Err: fmt.Errorf("%v has a name over the limit of %d bytes", n, longestCounterName)}
	}
	return nil
}

// Add adds n to a counter, whose names may be any bytes. Past config.MaxCounters it
// returns a *UserError.
func (cs *Counters) Add(group, name string, n int64) error {
	c := cs.byName[counterName{group, name}]
	if c == nil {
		c = &counter{name: counterName{group, name}}
		if len(cs.byName) == config.MaxCounters {
			return &UserError{
				Err:  fmt.Errorf("%v is over the limit of %d counters", c.name, config.MaxCounters),
				Hint: "to count by a value from the data, emit it as a key",
			}
		}
		cs.byName[c.name] = c
	}
	c.pending += n
	if !c.changed {
		c.changed = true
		cs.changed = append(cs.changed, c)
	}
	return nil
}

// CheckNames follows the last Add. Until then, a name that is too long may be rolled back.
func (cs *Counters) CheckNames() (err error) {
	for name := range cs.byName {
		err = cmp.Or(err, name.check())
	}
	return err
}

// Commit makes the counts so far final.
func (cs *Counters) Commit() {
	for _, c := range cs.changed {
		c.total += c.pending
		c.pending, c.committed, c.changed = 0, true, false
	}
	cs.changed = cs.changed[:0]
}

// RollBack forgets the counts since the last Commit, and the counters that only they used.
func (cs *Counters) RollBack() {
	for _, c := range cs.changed {
		c.pending, c.changed = 0, false
		if !c.committed {
			delete(cs.byName, c.name)
		}
	}
	cs.changed = cs.changed[:0]
}

// list returns all that has not been rolled back, in the order of the printable names.
func (cs *Counters) list() (list []*pb.Counter) {
	totals := map[counterName]int64{}
	for key, c := range cs.byName {
		totals[counterName{printable.Line(key.group), printable.Line(key.name)}] += c.total + c.pending
	}
	byName := func(a, b counterName) int { return cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(a.name, b.name)) }
	for _, key := range slices.SortedFunc(maps.Keys(totals), byName) {
		list = append(list, &pb.Counter{Group: key.group, Name: key.name, Value: totals[key]})
	}
	return list
}
