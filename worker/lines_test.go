package worker

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

func TestLongKeyIsWrittenInOrderWithoutACopy(t *testing.T) {
	long := strings.Repeat("x", writeSize)
	var got bytes.Buffer
	task, p := &Task{engine: &engine.Task{}}, newProgram(Job[int64]{Values: Int64})
	task.openLines(&got)
	err := errors.Join(p.addLine(task, []byte("a"), 1), p.addLine(task, []byte(long), 2), task.lines.Flush())
	if want := "a\t1\n" + long + "\t2\n"; err != nil || got.String() != want || task.written.lines != 2 {
		t.Errorf("got %d lines of %d bytes and %v, want 2 of %d", task.written.lines, got.Len(), err, len(want))
	}
	if cap(task.encoded) >= len(long) {
		t.Errorf("the buffer has grown to %d bytes", cap(task.encoded))
	}
}

// pieces keeps each write apart.
type pieces []string

func (p *pieces) Write(text []byte) (int, error) {
	*p = append(*p, string(text))
	return len(text), nil
}

func TestPartitionedLinesReachTheEngineWhole(t *testing.T) {
	var got pieces
	p := newProgram(Job[string]{Values: String})
	direct, err := engine.NewDirect(p, map[string]string{config.PartitionOutput.Name: "k"}, 1)
	if err != nil {
		t.Fatal(err)
	}
	var want strings.Builder
	p.job.ReduceSetup = func(r *Reducer[string]) error {
		for _, size := range []int{1, writeSize / 3, writeSize - 9, 3 * writeSize, 1} {
			value := strings.Repeat("v", size)
			r.Emit([]byte("a"), value)
			r.EmitTo("b", []byte("key"), value)
			fmt.Fprintf(r, "c\t%s\n", value)
			fmt.Fprintf(&want, "a\t%[1]s\nb\tkey\t%[1]s\nc\t%[1]s\n", value)
		}
		return nil
	}
	if err := direct.Reduce(&countingPairs{}, &got); err != nil || strings.Join(got, "") != want.String() {
		t.Fatalf("got other lines than were emitted, or the error %v", err)
	}
	if i := slices.IndexFunc(got, func(piece string) bool { return !strings.HasSuffix(piece, "\n") }); i >= 0 {
		t.Errorf("write %d of %d ends within a line", i, len(got))
	}
}
