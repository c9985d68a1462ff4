package planner

import (
	"fmt"
	"testing"
)

func TestLongListOfInputsIsThinnedEvenly(t *testing.T) {
	var paths [][]byte
	for i := range 1 << 17 {
		paths = append(paths, fmt.Appendf(nil, "/%031d", i)) // 4 MiB in all
	}
	if got := len(thinInputs(paths[:10_000])); got != 10_000 {
		t.Errorf("%d of 10,000 paths are kept, want all", got)
	}
	sample := thinInputs(paths)
	if len(sample) != 8192 {
		t.Fatalf("%d paths are kept, want the 8,192 that make 256 KiB", len(sample))
	}
	for i, path := range sample {
		if string(path) != string(paths[16*i]) {
			t.Fatalf("path %d of the sample is %s, want every 16th", i, path)
		}
	}
}
