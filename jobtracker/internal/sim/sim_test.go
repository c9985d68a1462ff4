package sim

import (
	"flag"
	"os"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/mrmini/mrmini/internal/testutil/proptest"
)

// The default seeds are known to take every recovery path.
var (
	firstSeed = flag.Uint64("seed", 2001, "the first seed")
	seedCount = flag.Uint64("seeds", 1000, "how many seeds to run")
	trace     = flag.Bool("story", false, "run the first seed alone, and print its story")
)

// Runs are small and make much garbage, so collect only at a fixed size. A high
// percentage would grow without bound: each run's closed bbolt file counts as live
// for one more collection, through its sync.Pool.
func TestMain(m *testing.M) {
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(256 << 20)
	m.Run()
}

func TestSeeds(t *testing.T) {
	if *trace {
		if err := Run(*firstSeed, Paths{}, os.Stdout); err != nil {
			t.Fatal(err)
		}
		return
	}
	reached, err := RunSeeds(*firstSeed, *seedCount)
	if err == nil {
		err = reached.Report(t.Output())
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
