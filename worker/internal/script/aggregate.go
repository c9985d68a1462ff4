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

// An aggregator folds the values of one key, of which there is at least one. A value is
// valid until the next.
type aggregator func(values *values) (result string, err error)

// values are those of the current key.
type values struct {
	in    *engine.Groups
	order *order
}

// all is a method, and no iter.Seq in a variable, so that a loop over it allocates nothing.
func (v *values) all(yield func([]byte) bool) {
	for more := true; more; more = v.in.NextValue() {
		if _, tail := v.order.fromShuffle(v.in.Key(), v.in.Value()); !yield(valueOf(tail)) {
			return
		}
	}
}

// aggregators are Hadoop's value aggregators, by their names in lower case.
var aggregators = map[string]aggregator{
	"longvaluesum":   foldLongs(0, addLongs),
	"longvaluemax":   foldLongs(math.MinInt64, func(a, b int64) (int64, error) { return max(a, b), nil }),
	"longvaluemin":   foldLongs(math.MaxInt64, func(a, b int64) (int64, error) { return min(a, b), nil }),
	"doublevaluesum": sumDoubles,
	"stringvaluemax": extremeString(1),
	"stringvaluemin": extremeString(-1),
	"uniqvaluecount": countDistinct,
	"valuehistogram": histogram,
}

var errNoAggregator = errors.New("want TYPE:id, where TYPE is LongValueSum, LongValueMax, LongValueMin, " +
	"DoubleValueSum, StringValueMax, StringValueMin, UniqValueCount or ValueHistogram")

// aggregate is the reducer that turns the values of TYPE:id into a line for id.
func (t *task) aggregate(in *engine.Groups, emit pairFunc) error {
	values := &values{in, &t.order}
	var key, tail []byte
	for in.Next() && in.NextValue() {
		firstKey, _ := t.order.fromShuffle(in.Key(), in.Value())
		key = append(key[:0], firstKey...)
		name, id, hasID := bytes.Cut(key, []byte(":"))
		result, err := "", errNoAggregator
		if fold := aggregators[strings.ToLower(string(name))]; fold != nil && hasID {
			result, err = fold(values)
		}
		if err != nil {
			return &engine.UserError{
				Err:        fmt.Errorf(`cannot aggregate the key "%s": %w`, printable.Short(key, 80), err),
				FromRecord: true,
			}
		}
		tail = append(append(tail[:0], '\t'), result...)
		if err := emit(id, tail); err != nil {
			return err
		}
	}
	return nil
}

func parseLong(value []byte) (int64, error) {
	n, err := strconv.ParseInt(string(value), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("\"%s\" is not a 64-bit whole number", printable.Short(value, 80))
	}
	return n, nil
}

func addLongs(a, b int64) (int64, error) {
	if sum := a + b; (sum >= a) == (b >= 0) {
		return sum, nil
	}
	return 0, errors.New("the sum does not fit in 64 bits")
}

func foldLongs(start int64, fold func(a, b int64) (int64, error)) aggregator {
	return func(values *values) (string, error) {
		result := start
		for value := range values.all {
			n, err := parseLong(value)
			if err != nil {
				return "", err
			}
			if result, err = fold(result, n); err != nil {
				return "", err
			}
		}
		return strconv.FormatInt(result, 10), nil
	}
}

func sumDoubles(values *values) (string, error) {
	var sum float64
	for value := range values.all {
		x, err := strconv.ParseFloat(string(bytes.TrimSpace(value)), 64)
		if err != nil {
			return "", fmt.Errorf("\"%s\" is not a number", printable.Short(value, 80))
		}
		sum += x
	}
	return javaDouble(sum), nil
}

// extremeString is told how a better value compares with the best so far.
func extremeString(better int) aggregator {
	return func(values *values) (string, error) {
		var best []byte // nil before the first value
		for value := range values.all {
			if best == nil || bytes.Compare(value, best) == better {
				best = append([]byte{}, value...)
			}
		}
		return string(best), nil
	}
}

func countDistinct(values *values) (string, error) {
	distinct := map[string]struct{}{}
	for value := range values.all {
		distinct[string(value)] = struct{}{}
	}
	return strconv.Itoa(len(distinct)), nil
}

// histogram counts items. A value is an item, or an item, a tab and a count. It gives the
// number of items, then the minimum, median, maximum, mean and standard deviation of their counts.
func histogram(values *values) (string, error) {
	items := map[string]int64{}
	for item := range values.all {
		count := []byte("1")
		if tab := bytes.LastIndexByte(item, '\t'); tab >= 0 {
			item, count = item[:tab], item[tab+1:]
		}
		n, err := parseLong(count)
		if err != nil {
			return "", err
		}
		if items[string(item)], err = addLongs(items[string(item)], n); err != nil {
			return "", err
		}
	}
	counts := slices.Sorted(maps.Values(items))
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
	return fmt.Sprintf("%d\t%d\t%d\t%d\t%s\t%s",
		n, counts[0], counts[n/2], counts[n-1], javaDouble(mean), javaDouble(math.Sqrt(squares/float64(n)))), nil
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
