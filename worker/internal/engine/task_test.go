package engine

import (
	"slices"
	"testing"
)

func TestWarnOnceKeepsTheFirstTextOfEachTopic(t *testing.T) {
	direct := Direct{task: &Task{}}
	direct.task.WarnOnce("quotes", "a.csv has quotes")
	direct.task.WarnOnce("quotes", "b.csv has quotes")
	direct.task.WarnOnce("header", "\xff.csv has a header")
	want := []string{"a.csv has quotes", `\xff.csv has a header`}
	if got := direct.Warnings(); !slices.Equal(got, want) {
		t.Errorf("warned %q, want %q", got, want)
	}
}
