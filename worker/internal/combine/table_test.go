package combine

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// A line is the function x -> slope*x + offset. Composing lines is associative
// and does not commute, so a value out of order changes the result.
type line struct{ slope, offset uint32 }

func compose(a, b line) line { return line{a.slope * b.slope, a.offset*b.slope + b.offset} }

type record struct {
	key   string
	value line
}

func newTable(memory int, got *[]record) *Table[line] {
	return New(memory, compose, func(key []byte, value line) error {
		*got = append(*got, record{string(key), value})
		return nil
	})
}

// add adds a pair as a Mapper does.
func add(table *Table[line], key []byte, value line) error {
	if packed, ok := Pack(key); ok && table.Queue(packed, value) {
		return nil
	}
	return table.Add(key, value)
}

func fill(t rapid.TB, memory int, records []record) (got []record) {
	table := newTable(memory, &got)
	var buffer []byte // reused, since the table must copy keys
	for _, r := range records {
		buffer = append(buffer[:0], r.key...)
		if err := add(table, buffer, r.value); err != nil {
			t.Fatal(err)
		}
	}
	if err := table.Flush(); err != nil {
		t.Fatal(err)
	}
	return got
}

func fold(records []record) map[string]line {
	folded := map[string]line{}
	for _, r := range records {
		if earlier, ok := folded[r.key]; ok {
			r.value = compose(earlier, r.value)
		}
		folded[r.key] = r.value
	}
	return folded
}

func TestTableFoldsLikeAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		memory := rapid.SampledFrom([]int{8 << 10, 100 << 10, 64 << 20}).Draw(t, "memory")
		stemLengths := rapid.SampledFrom([]int{0, 0, 5, 12, 14, 30, 1000, 2100})
		stems := rapid.SliceOfN(stemLengths, 1, 3).Draw(t, "stems")
		distinct := rapid.SampledFrom([]int{1, 20, 5000}).Draw(t, "distinct")
		records := make([]record, rapid.SampledFrom([]int{0, 10, batchSize, 1000, 4000}).Draw(t, "records"))
		for i := range records {
			stem := strings.Repeat("\x00", stems[random.IntN(len(stems))])
			key := stem + strings.Trim(fmt.Sprint(random.IntN(distinct)), "0") + "\x00"[:random.IntN(2)]
			records[i] = record{key: key, value: line{random.Uint32() | 1, random.Uint32()}}
		}
		got, want := fill(t, memory, records), fold(records)
		if !maps.Equal(fold(got), want) {
			t.Fatal("what was handed over does not fold to the same values as the records")
		}
		if memory == 64<<20 && len(got) != len(want) {
			t.Fatalf("got %d pairs for %d keys that fit in memory", len(got), len(want))
		}
		byKey := func(records []record) []record {
			return slices.SortedStableFunc(slices.Values(records), func(a, b record) int { return strings.Compare(a.key, b.key) })
		}
		if !slices.Equal(byKey(got), byKey(fill(t, memory, records))) {
			t.Fatal("a table with other seeds merged other values")
		}
	})
}

func TestTableStaysWithinItsMemory(t *testing.T) {
	const memory = 1 << 20
	for _, width := range []int{8, 40, 2000} {
		var got []record
		table, emptied := newTable(memory, &got), 0
		for i := range 4 * memory / (width + 30) {
			if err := table.Add(fmt.Appendf(nil, "%0*d", width, i), line{}); err != nil {
				t.Fatal(err)
			}
			if held := len(table.slots.Items)*24 + table.longEnd; held > memory {
				t.Fatalf("keys of %d bytes: the table needs %d bytes", width, held)
			}
			if len(got) > 0 {
				got, emptied = nil, emptied+1
			}
		}
		table.Close()
		if emptied < 3 || emptied > 20 {
			t.Errorf("keys of %d bytes: emptied %d times for four times the memory", width, emptied)
		}
	}
}

func TestRepeatsOfALongKeyTouchLittleMemory(t *testing.T) {
	var got []record
	table, key := newTable(8<<20, &got), make([]byte, 100<<10)
	for range 2 * batchSize {
		if err := table.Add(key, line{}); err != nil || table.longEnd > 1<<20 {
			t.Fatalf("got %v, and %d bytes of keys in use", err, table.longEnd)
		}
	}
	if err := table.Flush(); err != nil || len(got) != 1 {
		t.Errorf("got %d pairs and %v, want 1", len(got), err)
	}
}

func TestFlushPassesOnErrors(t *testing.T) {
	failure := errors.New("failure")
	table := New(1<<20, compose, func([]byte, line) error { return failure })
	if err := errors.Join(table.Add(nil, line{}), table.Flush()); !errors.Is(err, failure) {
		t.Errorf("got %v, want %v", err, failure)
	}
}

func TestBothWaysOfPackingAgree(t *testing.T) {
	text := bytes.Repeat([]byte("\xffsome\x00 text\x80"), 700) // more than two pages
	for start := range len(text) - 20 {
		for n := range 20 {
			key := text[start : start+n]
			if got, ok := Pack(key); ok && (n > maxShortKey || got != pack(key)) {
				t.Fatalf("%q: got %x, want %x", key, got, pack(key))
			}
		}
	}
}

func BenchmarkTable(b *testing.B) {
	const n = 1 << 22
	random := rand.New(rand.NewPCG(1, 1))
	zipf := rand.NewZipf(random, 1.1, 1, 1e6)
	for _, shape := range []struct {
		name string
		key  func(dst []byte) []byte
	}{
		{"zipf", func(dst []byte) []byte { return fmt.Append(dst, zipf.Uint64()) }},
		{"long", func(dst []byte) []byte { return fmt.Appendf(dst, "%040d", zipf.Uint64()) }},
		{"distinct", func(dst []byte) []byte { return fmt.Appendf(dst, "%x", random.Uint64()>>16) }},
	} {
		b.Run(shape.name, func(b *testing.B) {
			var text []byte
			ends := make([]int32, n+1)
			for i := range n {
				text = shape.key(text)
				ends[i+1] = int32(len(text))
			}
			for b.Loop() {
				table := New(128<<20, compose, func([]byte, line) error { return nil })
				for i := range n {
					_ = add(table, text[ends[i]:ends[i+1]], line{1, 1})
				}
				if err := table.Flush(); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/n, "ns/key")
		})
	}
}
