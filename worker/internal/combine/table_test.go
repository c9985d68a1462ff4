package combine

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mrmini/mrmini/internal/mapred/shuffle"
)

// A line is the function x -> slope*x + offset. Composing lines is associative
// and does not commute, so a value out of order changes the result.
type line struct{ slope, offset uint32 }

func compose(a, b line) line { return line{a.slope * b.slope, a.offset*b.slope + b.offset} }

type record struct {
	partition int
	key       string
	value     line
}

func config(memory int64, runs *[][]record) Config[line] {
	return Config[line]{
		Combine: compose,
		Append: func(dst []byte, l line) ([]byte, error) {
			return binary.BigEndian.AppendUint64(dst, uint64(l.slope)<<32|uint64(l.offset)), nil
		},
		Partitions: 3,
		Partition:  func(key []byte) int { return len(key) % 3 },
		Memory:     memory,
		AddRun: func(s shuffle.Stream) error {
			var run []record
			for s.Next() {
				value := line{binary.BigEndian.Uint32(s.Value()), binary.BigEndian.Uint32(s.Value()[4:])}
				run = append(run, record{s.Partition(), string(s.Key()), value})
			}
			*runs = append(*runs, run)
			return s.Err()
		},
	}
}

func fill(t rapid.TB, memory int64, records []record) (runs [][]record) {
	table := New(config(memory, &runs))
	var buffer []byte // reused, since the table must copy keys
	for _, r := range records {
		buffer = append(buffer[:0], r.key...)
		if err := table.Add(buffer, r.value); err != nil {
			t.Fatal(err)
		}
	}
	if err := table.Flush(); err != nil {
		t.Fatal(err)
	}
	if got, want := table.Written(), len(slices.Concat(runs...)); got != int64(want) {
		t.Fatalf("Written: got %d, want %d", got, want)
	}
	return runs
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
		memory := rapid.SampledFrom([]int64{8 << 10, 100 << 10, 64 << 20}).Draw(t, "memory")
		stemLengths := rapid.SampledFrom([]int{0, 0, 5, 12, 14, 30, maxBatchedKey - 2, 2100})
		stems := rapid.SliceOfN(stemLengths, 1, 3).Draw(t, "stems")
		distinct := rapid.SampledFrom([]int{1, 20, 5000}).Draw(t, "distinct")
		records := make([]record, rapid.SampledFrom([]int{0, 10, batchSize, 1000, 4000}).Draw(t, "records"))
		for i := range records {
			stem := strings.Repeat("\x00", stems[random.IntN(len(stems))])
			key := stem + strings.Trim(fmt.Sprint(random.IntN(distinct)), "0") + "\x00"[:random.IntN(2)]
			records[i] = record{key: key, value: line{random.Uint32() | 1, random.Uint32()}}
		}
		runs := fill(t, memory, records)
		for _, run := range runs {
			for i, r := range run {
				if r.partition != len(r.key)%3 ||
					i > 0 && cmp.Or(cmp.Compare(run[i-1].partition, r.partition),
						cmp.Compare(run[i-1].key, r.key)) >= 0 {
					t.Fatalf("record %d of a run is out of place: %v", i, r)
				}
			}
		}
		if !maps.Equal(fold(slices.Concat(runs...)), fold(records)) {
			t.Fatal("the runs do not fold to the same values as the records")
		}
		if memory == 64<<20 && len(runs) > 1 {
			t.Fatalf("got %d runs of what fits in memory", len(runs))
		}
		if !slices.EqualFunc(runs, fill(t, memory, records), slices.Equal) {
			t.Fatal("a table with other seeds gave other runs")
		}
	})
}

func TestTableStaysWithinItsMemory(t *testing.T) {
	const memory = 1 << 20
	for _, width := range []int{8, 40, 2000} {
		var runs [][]record
		table := New(config(memory, &runs))
		for i := range 4 * memory / (width + 30) {
			if err := table.Add(fmt.Appendf(nil, "%0*d", width, i), line{}); err != nil {
				t.Fatal(err)
			}
			if held := len(table.slots.Items)*24 + table.used*32 + table.longUsed; held > memory {
				t.Fatalf("keys of %d bytes: the table needs %d bytes", width, held)
			}
		}
		table.Close()
		if len(runs) < 3 || len(runs) > 20 {
			t.Errorf("keys of %d bytes: got %d runs for four times the memory", width, len(runs))
		}
	}
}

func TestFlushPassesOnErrors(t *testing.T) {
	failure := errors.New("failure")
	for want, change := range map[string]func(*Config[line]){
		"failure":     func(c *Config[line]) { c.Append = func([]byte, line) ([]byte, error) { return nil, failure } },
		"partition 3": func(c *Config[line]) { c.Partition = func([]byte) int { return 3 } },
	} {
		c := config(1<<20, new([][]record))
		change(&c)
		table := New(c)
		err := errors.Join(table.Add(nil, line{}), table.Flush())
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestPackQuicklyAgreesWithPack(t *testing.T) {
	text := bytes.Repeat([]byte("\xffsome\x00 text\x80"), 700) // more than two pages
	for start := range len(text) - 20 {
		for n := range 20 {
			key := text[start : start+n]
			low, high, ok := packQuickly(key)
			if wantLow, wantHigh := pack(key); ok && (n > maxShortKey || low != wantLow || high != wantHigh) {
				t.Fatalf("%q: got %x %x, want %x %x", key, low, high, wantLow, wantHigh)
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
			c := config(256<<20, nil)
			c.AddRun = func(s shuffle.Stream) error {
				for s.Next() {
				}
				return s.Err()
			}
			for b.Loop() {
				table := New(c)
				for i := range n {
					_ = table.Add(text[ends[i]:ends[i+1]], line{1, 1})
				}
				if err := table.Flush(); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/n, "ns/key")
		})
	}
}
