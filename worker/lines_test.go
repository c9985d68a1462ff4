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
	lines, p := &lineBuffer{out: &got}, newProgram(Job[int64]{Values: Int64})
	err := errors.Join(p.addLine(lines, []byte("a"), 1),
		p.addLine(lines, []byte(long), 2), lines.flush())
	if want := "a\t1\n" + long + "\t2\n"; err != nil || got.String() != want || lines.linesWritten != 2 {
		t.Errorf("got %d lines of %d bytes and %v, want 2 of %d", lines.linesWritten, got.Len(), err, len(want))
	}
	if cap(lines.data) >= len(long) {
		t.Errorf("the buffer has grown to %d bytes", cap(lines.data))
	}
}
