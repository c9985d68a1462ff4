package sim

import (
	"io"
	"strings"
	"testing"

	"github.com/mrmini/mrmini/internal/testutil/proptest"
)

// These seeds stay the same, since they are known to take every recovery path.
func TestSeeds(t *testing.T) {
	reached, err := RunSeeds(1, 1000)
	if err == nil {
		err = reached.Report(io.Discard)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestFreshSeeds(t *testing.T) {
	if testing.Short() {
		t.Skip("runs without -short")
	}
	if _, err := RunSeeds(proptest.Seed(), 1500); err != nil {
		t.Fatal(err)
	}
}

func TestSeedReplaysExactly(t *testing.T) {
	for seed := range uint64(50) {
		var first, second strings.Builder
		for _, story := range []*strings.Builder{&first, &second} {
			if err := Run(seed, Paths{}, story); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
		}
		if first.Len() == 0 || first.String() != second.String() {
			t.Fatalf("seed %d told two stories:\n%s\n%s", seed, &first, &second)
		}
	}
}

func TestBigClusterFinishesItsJob(t *testing.T) {
	const maps = 10_000
	cost, err := MeasureScale(100, maps, 100)
	if err != nil || cost.Events < maps/3 { // a heartbeat ends at most three maps
		t.Fatalf("got %d events and error %v", cost.Events, err)
	}
}
