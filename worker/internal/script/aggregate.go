package script

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

// An aggregator folds the values of one key, of which there is at least one.
type aggregator interface {
	add(value []byte) error
	appendResult(dst []byte) []byte
}

// newAggregator returns Hadoop's value aggregator of that name, or nil.
func newAggregator(name string) aggregator {
	switch strings.ToLower(name) {
	case "longvaluesum":
		return &longSum{}
	case "longvaluemax":
		return &longExtreme{best: math.MinInt64, largest: true}
	case "longvaluemin":
		return &longExtreme{best: math.MaxInt64}
	case "doublevaluesum":
		return &doubleSum{}
	case "stringvaluemax":
		return &stringExtreme{better: 1}
	case "stringvaluemin":
		return &stringExtreme{better: -1}
	case "uniqvaluecount":
		return distinctCount{}
	case "valuehistogram":
		return histogram{}
	}
	return nil
}

var errNoAggregator = errors.New("want TYPE:id, where TYPE is LongValueSum, LongValueMax, LongValueMin, " +
	"DoubleValueSum, StringValueMax, StringValueMin, UniqValueCount or ValueHistogram")

// aggregate is the reducer that turns the values of TYPE:id into a line for id.
func (t *task) aggregate(in *engine.Groups, emit pairFunc) error {
	var key, tail []byte
	for in.Next() && in.NextValue() {
		firstKey, _ := t.rules.order.fromShuffle(in.Key(), in.Value())
		key = append(key[:0], firstKey...)
		name, id, hasID := bytes.Cut(key, []byte(":"))
		fold := newAggregator(string(name))
		if fold == nil || !hasID {
			return aggregateError(key, errNoAggregator)
		}
		for more := true; more; more = in.NextValue() {
			_, inputTail := t.rules.order.fromShuffle(in.Key(), in.Value())
			if err := fold.add(valueOf(inputTail)); err != nil {
				return aggregateError(key, err)
			}
		}
		tail = fold.appendResult(append(tail[:0], '\t'))
		if err := emit(id, tail); err != nil {
			return err
		}
	}
	return nil
}

func aggregateError(key []byte, err error) error {
	return &engine.UserError{
		Err:        fmt.Errorf(`cannot aggregate the key "%s": %w`, printable.Short(key, 80), err),
		FromRecord: true,
	}
}

func parseLong(value []byte) (int64, error) {
	n, err := strconv.ParseInt(string(value), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("\"%s\" is not a 64-bit whole number", printable.Short(value, 80))
	}
	return n, nil
}

// addLong returns sum plus the number in value.
func addLong(sum int64, value []byte) (int64, error) {
	n, err := parseLong(value)
	if err != nil {
		return 0, err
	}
	total := sum + n
	if n > 0 && total < sum || n < 0 && total > sum {
		return 0, errors.New("the sum does not fit in 64 bits")
	}
	return total, nil
}

type longSum struct{ sum int64 }

func (a *longSum) add(value []byte) (err error) {
	a.sum, err = addLong(a.sum, value)
	return err
}

func (a *longSum) appendResult(dst []byte) []byte { return strconv.AppendInt(dst, a.sum, 10) }

type longExtreme struct {
	best    int64
	largest bool
}

func (a *longExtreme) add(value []byte) error {
	n, err := parseLong(value)
	if err != nil {
		return err
	}
	if a.largest {
		a.best = max(a.best, n)
	} else {
		a.best = min(a.best, n)
	}
	return nil
}

func (a *longExtreme) appendResult(dst []byte) []byte { return strconv.AppendInt(dst, a.best, 10) }

type doubleSum struct{ sum float64 }

func (a *doubleSum) add(value []byte) error {
	x, err := strconv.ParseFloat(string(bytes.TrimSpace(value)), 64)
	if err != nil {
		return fmt.Errorf("\"%s\" is not a number", printable.Short(value, 80))
	}
	a.sum += x
	return nil
}

func (a *doubleSum) appendResult(dst []byte) []byte { return append(dst, javaDouble(a.sum)...) }

type stringExtreme struct {
	best   []byte // nil before the first value
	better int    // how a better value compares with best
}

func (a *stringExtreme) add(value []byte) error {
	if a.best == nil || bytes.Compare(value, a.best) == a.better {
		a.best = append([]byte{}, value...)
	}
	return nil
}

func (a *stringExtreme) appendResult(dst []byte) []byte { return append(dst, a.best...) }

type distinctCount map[string]struct{}

func (a distinctCount) add(value []byte) error {
	a[string(value)] = struct{}{}
	return nil
}

func (a distinctCount) appendResult(dst []byte) []byte {
	return strconv.AppendInt(dst, int64(len(a)), 10)
}

// A histogram counts items. A value is an item, or an item, a tab and a count.
type histogram map[string]int64

func (a histogram) add(value []byte) (err error) {
	item, count := value, []byte("1")
	if tab := bytes.LastIndexByte(value, '\t'); tab >= 0 {
		item, count = value[:tab], value[tab+1:]
	}
	a[string(item)], err = addLong(a[string(item)], count)
	return err
}

// appendResult gives the number of items, then the minimum, median, maximum,
// mean and standard deviation of their counts.
func (a histogram) appendResult(dst []byte) []byte {
	counts := slices.Sorted(maps.Values(a))
	n := len(counts)
	var sum, squares float64
	for _, count := range counts {
		sum += float64(count)
	}
	mean := sum / float64(n)
	for _, count := range counts {
		deviation := float64(count) - mean
		squares += float64(deviation * deviation) // The conversion keeps the rounding the same on every CPU.
	}
	return fmt.Appendf(dst, "%d\t%d\t%d\t%d\t%s\t%s",
		n, counts[0], counts[n/2], counts[n-1], javaDouble(mean), javaDouble(math.Sqrt(squares/float64(n))))
}

// javaDouble formats x like Java's Double.toString: 3.0, 1.0E7, 1.5E-4.
func javaDouble(x float64) string {
	withPoint := func(digits string) string {
		if strings.Contains(digits, ".") {
			return digits
		}
		return digits + ".0"
	}
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return "NaN"
	case math.IsInf(x, 1):
		return "Infinity"
	case math.IsInf(x, -1):
		return "-Infinity"
	case size == 0 || size >= 1e-3 && size < 1e7:
		return withPoint(strconv.FormatFloat(x, 'f', -1, 64))
	}
	digits, exponent, _ := strings.Cut(strconv.FormatFloat(x, 'E', -1, 64), "E")
	power, _ := strconv.Atoi(exponent)
	return withPoint(digits) + "E" + strconv.Itoa(power)
}
