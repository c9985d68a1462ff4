package worker_test

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mrmini/mrmini/worker"
	"github.com/mrmini/mrmini/worker/jobtest"
)

type (
	mapper  = worker.Mapper[int64]
	reducer = worker.Reducer[int64]
)

func countWords(m *mapper, line []byte) error {
	for word := range worker.Words(line) {
		m.Emit(word, 1)
	}
	return nil
}

func add(a, b int64) int64 { return a + b }

func run[V any](t *testing.T, job worker.Job[V], text string, settings ...string) jobtest.Result {
	t.Helper()
	result, err := jobtest.Run(job, jobtest.Input{Text: text, Settings: pairs(settings)})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func pairs(settings []string) map[string]string {
	values := map[string]string{}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		values[key] = value
	}
	return values
}

// fussyCodec cannot encode a negative number.
type fussyCodec struct{ worker.Codec[int64] }

func (c fussyCodec) Append(dst []byte, value int64) ([]byte, error) {
	if value < 0 {
		return dst, errors.New("negative")
	}
	return c.Codec.Append(dst, value)
}

// emitsFromCombine returns a job that would lose a pair, if it were let run.
func emitsFromCombine() worker.Job[int64] {
	var current *mapper
	return worker.Job[int64]{
		MapSetup: func(m *mapper) error {
			current = m
			return nil
		},
		Combine: func(a, b int64) int64 {
			current.Emit([]byte("merged"), 1)
			return a + b
		},
	}
}

func TestFailuresNameTheirCause(t *testing.T) {
	t.Setenv("GODEBUG", "panicnil=1")
	type job = worker.Job[int64]
	no := errors.New("no")
	twoReducers := []string{"mapred.reduce.tasks=2"}
	outOfRange := func(_ []byte, reducers int) int { return reducers }
	for _, test := range []struct {
		want     string
		job      job
		settings []string
	}{
		{want: "Map: no (at offset 0 of /input)", job: job{Map: func(*mapper, []byte) error { return no }}},
		{want: "Map: panic at job_test.go:", job: job{
			Map: func(_ *mapper, line []byte) error { return errors.New(string(line[:99])) },
		}},
		{want: "Map: panic at", job: job{Map: func(*mapper, []byte) error {
			var nothing any
			panic(nothing)
		}}},
		{want: "MapSetup: no", job: job{MapSetup: func(*mapper) error { return no }}},
		{want: "ReduceFinish: no", job: job{ReduceFinish: func(*reducer) error { return no }}},
		{want: "Combine or Partition: panic", job: job{Combine: func(int64, int64) int64 { panic("no") }}},
		{want: "Combine or Partition: a panic, which Map recovered", settings: twoReducers, job: job{
			Partition: func([]byte, int) int { panic("no") },
			Map: func(m *mapper, line []byte) error {
				defer func() { _ = recover() }()
				return countWords(m, line)
			},
		}},
		{want: "a call of Emit from within them", job: emitsFromCombine()},
		{want: `gave 2 for the key "a"`, settings: twoReducers, job: job{Partition: outOfRange}},
		{want: `gave 2 for the key "after"`, settings: twoReducers, job: job{
			Values:    fussyCodec{worker.Int64},
			Partition: outOfRange,
			Map: func(m *mapper, _ []byte) error {
				m.Emit([]byte("skippable"), -1)
				m.Emit([]byte("after"), 1)
				return nil
			},
		}},
		{want: `gave -1 for the key`, settings: twoReducers, job: job{
			Combine:   add,
			Partition: func([]byte, int) int { return -1 },
		}},
		{want: "both TotalOrder and Partition", job: job{TotalOrder: true, Partition: outOfRange}},
		{want: "a key of 16 bytes", settings: []string{"mrmini.record.limit=15"}, job: job{
			Combine: add,
			Map: func(m *mapper, _ []byte) error {
				m.Emit(make([]byte, 16), 1)
				return nil
			},
		}},
		{want: `counter "1000" of group "g" is over the limit of 1000`, job: job{Map: func(m *mapper, _ []byte) error {
			for i := range 1001 {
				m.Count("g", strconv.Itoa(i), 1)
			}
			return nil
		}}},
		{want: "has a name over the limit of 256 bytes", job: job{Map: func(m *mapper, _ []byte) error {
			m.Count("g", strings.Repeat("n", 257), 1)
			return nil
		}}},
		{want: "values twice", job: job{Reduce: func(_ *reducer, _ []byte, values iter.Seq[int64]) error {
			_, _ = slices.Collect(values), slices.Collect(values)
			return nil
		}}},
		{want: `Reduce: no (at the key "a")`, job: job{
			Reduce: func(*reducer, []byte, iter.Seq[int64]) error { return no },
		}},
	} {
		if test.job.Values == nil {
			test.job.Values = worker.Int64
		}
		if test.job.Map == nil {
			test.job.Map = countWords
		}
		_, err := jobtest.Run(test.job, jobtest.Input{Text: "a b a\n", Settings: pairs(test.settings)})
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got the error %v, want %q", err, test.want)
		}
	}
}

func TestAJobMayChangeTheSlicesThatItIsGiven(t *testing.T) {
	job := worker.Job[[]byte]{
		Values: worker.Bytes,
		Map: func(m *worker.Mapper[[]byte], line []byte) error {
			m.Emit(line[:1], line[1:])
			clear(line)
			_ = append(line, "overrun"...)
			return nil
		},
		Reduce: func(r *worker.Reducer[[]byte], key []byte, values iter.Seq[[]byte]) error {
			key[0] -= 'a' - 'A'
			for value := range values {
				r.Emit(key, append(value, "!!!!"...))
			}
			return nil
		},
	}
	const text = "a1\nb2\na3\n"
	if got, want := run(t, job, text).Output(), "A\t1!!!!\nA\t3!!!!\nB\t2!!!!\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	job.Combine = func(a, b []byte) []byte { return append(a, b...) }
	if got, want := run(t, job, text).Output(), "A\t13!!!!\nB\t2!!!!\n"; got != want {
		t.Errorf("with Combine: got %q, want %q", got, want)
	}
}

func TestReduceNeedNotReadItsValues(t *testing.T) {
	job := worker.Job[int64]{Values: worker.Int64, Map: countWords}
	job.Reduce = func(r *reducer, key []byte, _ iter.Seq[int64]) error {
		_, err := fmt.Fprintf(r, "%s\n", key)
		return err
	}
	if got, want := run(t, job, "b a b a c c\n").Output(), "a\nb\nc\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSetupAndFinishRunOncePerTask(t *testing.T) {
	note := func(text string) func(*reducer) error {
		return func(r *reducer) error {
			_, err := fmt.Fprintln(r, text)
			return err
		}
	}
	job := worker.Job[int64]{
		Values: worker.Int64, Map: countWords, Combine: add,
		MapSetup: func(m *mapper) error {
			return countWords(m, []byte("0 "+m.Settings().Get("mapreduce.job.reduces")))
		},
		MapFinish:   func(m *mapper) error { return countWords(m, []byte("0 "+m.Settings().Get("io.sort.mb"))) },
		Partition:   func(key []byte, _ int) int { return min(1, int(key[0]-'0')) },
		ReduceSetup: note("begin"), ReduceFinish: note("end"),
	}
	got := run(t, job, "1\n", "mapred.reduce.tasks=3").Parts
	want := []string{"begin\n0\t2\nend\n", "begin\n1\t1\n256\t1\n3\t1\nend\n", "begin\nend\n"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMapOnlyJobsWriteInEmitOrder(t *testing.T) {
	job := worker.Job[int64]{Values: worker.Int64, Map: countWords, Combine: add}
	if got, want := run(t, job, "b a\nb\n", "mapred.reduce.tasks=0").Output(), "b\t1\na\t1\nb\t1\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTotalOrderIsSortedAndEven(t *testing.T) {
	job := worker.Job[struct{}]{Values: worker.None, TotalOrder: true}
	job.Map = func(m *worker.Mapper[struct{}], line []byte) error {
		m.Emit(line, struct{}{})
		return nil
	}
	var lines []string
	for i := range 4000 {
		lines = append(lines, fmt.Sprintf("%s%d\t\n", strings.Repeat("prefix", 50), i*7919%4000))
	}
	result := run(t, job, strings.Join(lines, ""), "mapred.reduce.tasks=4")
	if slices.Sort(lines); result.Output() != strings.Join(lines, "") {
		t.Error("the parts in order are not the sorted lines")
	}
	for i, part := range result.Parts {
		if got := strings.Count(part, "\n"); got != 1000 {
			t.Errorf("part %d has %d lines, want 1000", i, got)
		}
	}
}

func checkCodec[V any](t *testing.T, codec worker.Codec[V], value V, wantText string) {
	t.Helper()
	job := worker.Job[V]{Values: codec, Map: func(m *worker.Mapper[V], line []byte) error {
		m.Emit(line, value)
		return nil
	}}
	if got, want := run(t, job, "k").Output(), "k"+wantText+"\n"; got != want {
		t.Errorf("%v comes out as %q, want %q", value, got, want)
	}
}

func TestCodecs(t *testing.T) {
	checkCodec(t, worker.Int64, math.MinInt64, "\t-9223372036854775808")
	checkCodec(t, worker.Float64, 1234567.25, "\t1234567.25")
	checkCodec(t, worker.Float64, math.Inf(-1), "\t-Inf")
	checkCodec(t, worker.Bytes, []byte{0, 0xff}, "\t\x00\xff")
	checkCodec(t, worker.String, "", "\t")
	checkCodec(t, worker.None, struct{}{}, "")
	checkCodec(t, worker.JSON[map[string][]int](), map[string][]int{"b": {1}, "a": nil}, "\t"+`{"a":null,"b":[1]}`)
}

func TestEmitAndCountAllocateNothing(t *testing.T) {
	line := bytes.Repeat([]byte("some words a-key-of-more-than-sixteen-bytes "), 20)
	for name, combine := range map[string]func(a, b int64) int64{"sorted": nil, "combined": add} {
		job := worker.Job[int64]{Values: worker.Int64, Combine: combine, Map: func(m *mapper, _ []byte) error {
			allocations := testing.AllocsPerRun(200, func() {
				m.Count("g", "lines", 1)
				_ = countWords(m, line)
			})
			if allocations > 0 {
				t.Errorf("%s: a line costs %v allocations, want 0", name, allocations)
			}
			return nil
		}}
		run(t, job, "once")
	}
}
