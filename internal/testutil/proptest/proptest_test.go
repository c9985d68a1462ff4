package proptest

import "testing"

func TestOnlyALongRunDrawsItsSeed(t *testing.T) {
	mustChoose := func(given string, short bool) uint64 {
		t.Helper()
		chosen, err := choose(given, short)
		if err != nil {
			t.Fatal(err)
		}
		return chosen
	}
	if first, second := mustChoose("", false), mustChoose("", false); first == second {
		t.Errorf("two long runs both got %d", first)
	}
	if got := mustChoose("", true); got != 1 {
		t.Errorf("a short run got %d, want 1", got)
	}
	if got := mustChoose("42", false); got != 42 {
		t.Errorf("got %d, want the 42 that was given", got)
	}
	if _, err := choose("0", false); err == nil {
		t.Error("0 was accepted, with which rapid would draw a seed of its own")
	}
}
