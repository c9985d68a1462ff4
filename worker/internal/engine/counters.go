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

// Counters are the user's counters of one call. Nothing here takes a lock.
type Counters map[counterName]*int64

type counterName struct{ group, name string }

func (n counterName) String() string {
	return fmt.Sprintf(`counter "%s" of group "%s"`, printable.Short(n.name, 40), printable.Short(n.group, 40))
}

// Add adds n to a counter, whose names may be any bytes. Past a limit it returns a *UserError.
func (cs Counters) Add(group, name string, n int64) error {
	key := counterName{group, name}
	switch total := cs[key]; {
	case total != nil:
		*total += n
	case len(group) > longestCounterName || len(name) > longestCounterName:
		return &UserError{Err: fmt.Errorf("%v has a name over the limit of %d bytes", key, longestCounterName)}
	case len(cs) == config.MaxCounters:
		return &UserError{
			Err:  fmt.Errorf("%v is over the limit of %d counters", key, config.MaxCounters),
			Hint: "to count by a value from the data, emit it as a key",
		}
	default:
		cs[key] = new(n)
	}
	return nil
}

// list returns the counters in the order of their printable names.
func (cs Counters) list() (list []*pb.Counter) {
	totals := map[counterName]int64{}
	for key, total := range cs {
		totals[counterName{printable.Line(key.group), printable.Line(key.name)}] += *total
	}
	byName := func(a, b counterName) int { return cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(a.name, b.name)) }
	for _, key := range slices.SortedFunc(maps.Keys(totals), byName) {
		list = append(list, &pb.Counter{Group: key.group, Name: key.name, Value: totals[key]})
	}
	return list
}
