package engine

import (
	"path/filepath"
	"strings"
	"testing"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A failed pass whose gauge shows rejections counts as a crash, and is run again.
func TestAPassThatCannotStartShowsNoRejectionsOfTheLast(t *testing.T) {
	gone := filepath.Join(t.TempDir(), "gone")
	gauge := testGauge(t)
	gauge.itemsRead, gauge.rejected = 5, 2
	s := &supervisor{
		request:  &pb.Request{Kind: &pb.Request_Assignment{Assignment: &pb.Assignment{ScratchDirs: [][]byte{[]byte(gone)}}}},
		reporter: newReporter(gauge, ignoreReport),
	}

	outcome := s.run(t.Context(), &pb.Pass{Output: pb.Pass_KEEP})

	if !strings.Contains(outcome.Result.String(), gone) {
		t.Errorf("got %v, want a failure that names %s", outcome.Result, gone)
	}
	if gauge.itemsRead != 0 || gauge.rejected != 0 {
		t.Errorf("the gauge shows %d items read and %d rejected, want none", gauge.itemsRead, gauge.rejected)
	}
}
