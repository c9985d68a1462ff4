package worker_test

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/mrmini/mrmini/worker"
	"github.com/mrmini/mrmini/worker/jobtest"
)

// visitsJob groups keys such as "2 ann" by their end, so a group's keys are not
// neighbours in byte order.
func visitsJob() worker.Job[string] {
	return worker.Job[string]{
		Values: worker.String,
		Map: func(m *worker.Mapper[string], line []byte) error {
			key, page, _ := bytes.Cut(line, []byte(","))
			m.Emit(key, string(page))
			return nil
		},
		Group: func(key []byte) []byte { return key[len("2 "):] },
		Reduce: func(r *worker.Reducer[string], user []byte, pages iter.Seq[string]) error {
			fmt.Fprintf(r, "%q", user)
			for page := range pages {
				fmt.Fprintf(r, " %c:%s", r.Key()[0], page)
			}
			_, err := fmt.Fprintln(r)
			return err
		},
	}
}

func TestGroupGivesASecondarySort(t *testing.T) {
	const visits = "3 a,x\n1 b,y\n2 a\x00,z\n1 a,w\n2 b,v\n3 a,u\n1 a\x01,t\n1 ,s\n"
	const want = `"" 1:s` + "\n" + `"a" 1:w 3:x 3:u` + "\n" + `"a\x00" 2:z` + "\n" + `"a\x01" 1:t` + "\n" +
		`"b" 1:y 2:v` + "\n"
	for _, totalOrder := range []bool{false, true} {
		job := visitsJob()
		job.TotalOrder = totalOrder
		in := jobtest.Input{Text: visits, Settings: map[string]string{"mapred.reduce.tasks": "3"}}
		result, err := jobtest.Run(job, in)
		got := result.Output()
		if !totalOrder {
			got = strings.Join(slices.Sorted(strings.Lines(got)), "")
		}
		if err != nil || got != want {
			t.Errorf("with total order %v, got %q and %v, want %q", totalOrder, got, err, want)
		}
	}
}

func TestGroupWithoutReduceKeepsEachKey(t *testing.T) {
	job := visitsJob()
	job.Reduce = nil
	result, err := jobtest.Run(job, jobtest.Input{Text: "1 b,x\n2 a,y\n1 a,z\n"})
	if want := "1 a\tz\n2 a\ty\n1 b\tx\n"; err != nil || result.Output() != want {
		t.Errorf("got %q and %v, want %q", result.Output(), err, want)
	}
}

func TestEmitToNeedsPartitionedOutput(t *testing.T) {
	job := visitsJob()
	job.Reduce = func(r *worker.Reducer[string], user []byte, _ iter.Seq[string]) error {
		r.EmitTo("day", user, "two\nlines")
		return nil
	}
	in := jobtest.Input{Text: "1 a,x\n"}
	if _, err := jobtest.Run(job, in); err == nil || !strings.Contains(err.Error(), "no partitions") {
		t.Errorf("got %v, want a refusal", err)
	}
	in.Settings = map[string]string{"mrmini.output.partition": "date"}
	result, err := jobtest.Run(job, in)
	if want := "day\ta\ttwo\nday\tlines\n"; err != nil || result.Output() != want {
		t.Errorf("got %q and %v, want %q", result.Output(), err, want)
	}
}
