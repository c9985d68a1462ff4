package worker

import (
	"bytes"
	"errors"
	"strings"
	"testing"
)

func TestLongKeyIsWrittenInOrderWithoutACopy(t *testing.T) {
	long := strings.Repeat("x", writeSize)
	var got bytes.Buffer
	task, p := &Task{}, newProgram(Job[int64]{Values: Int64})
	task.openLines(&got)
	err := errors.Join(p.addLine(task, []byte("a"), 1), p.addLine(task, []byte(long), 2), task.lines.Flush())
	if want := "a\t1\n" + long + "\t2\n"; err != nil || got.String() != want || task.written.lines != 2 {
		t.Errorf("got %d lines of %d bytes and %v, want 2 of %d", task.written.lines, got.Len(), err, len(want))
	}
	if cap(task.encoded) >= len(long) {
		t.Errorf("the buffer has grown to %d bytes", cap(task.encoded))
	}
}
