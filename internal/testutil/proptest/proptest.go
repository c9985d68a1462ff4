// Package proptest seeds property tests. Under -short they repeat the same cases, so
// that a failure comes from the change at hand. Without it each run explores new ones.
package proptest

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"testing"

	_ "pgregory.net/rapid" // defines the flag rapid.seed
)

const seedVariable = "MRMINI_TEST_SEED"

var seed = sync.OnceValue(func() uint64 {
	chosen, err := choose(os.Getenv(seedVariable), testing.Short())
	if err != nil {
		panic(err)
	}
	fmt.Printf("to repeat these random cases: %s=%d\n", seedVariable, chosen)
	return chosen
})

// choose never returns 0, which rapid takes for no seed.
func choose(given string, short bool) (uint64, error) {
	const largestDrawn = 1 << 48 // which leaves room to count on from it
	switch {
	case given != "":
		parsed, err := strconv.ParseUint(given, 10, 64)
		if err != nil || parsed == 0 {
			return 0, fmt.Errorf("%s is %q: want a number from 1", seedVariable, given)
		}
		return parsed, nil
	case short:
		return 1, nil
	}
	return 1 + rand.Uint64N(largestDrawn), nil
}

// Seed returns the seed of this test process. The first call prints it.
func Seed() uint64 { return seed() }

// Random returns a generator that depends only on the seed and on stream.
func Random(stream uint64) *rand.Rand { return rand.New(rand.NewPCG(Seed(), stream)) }

// Main is the TestMain of a package that uses rapid. It leaves -rapid.seed as given.
func Main(m *testing.M) {
	flag.Parse()
	rapidSeed := flag.Lookup("rapid.seed").Value
	if rapidSeed.String() == "0" {
		if err := rapidSeed.Set(strconv.FormatUint(Seed(), 10)); err != nil {
			panic(err)
		}
	}
	m.Run()
}
