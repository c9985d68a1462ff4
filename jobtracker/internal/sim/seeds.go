package sim

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// RunSeeds plays count seeds from first on, a run on each CPU, and stops at the
// first failure.
func RunSeeds(first, count uint64) (Paths, error) {
	workers := make([]Paths, runtime.GOMAXPROCS(0))
	var played atomic.Uint64
	group, ctx := errgroup.WithContext(context.Background())
	for i := range workers {
		workers[i] = Paths{}
		group.Go(func() error {
			for n := played.Add(1); n <= count && ctx.Err() == nil; n = played.Add(1) {
				seed := first + n - 1
				if err := Run(seed, workers[i], nil); err != nil {
					return fmt.Errorf("seed %d: %w\nreplay it with: make sim ARGS='-seed %d -story'", seed, err, seed)
				}
			}
			return nil
		})
	}
	err := group.Wait()
	for _, reached := range workers[1:] {
		for taken, n := range reached {
			workers[0][taken] += n
		}
	}
	return workers[0], err
}

// journalDir returns a new directory, in memory where the system has such a
// place: a journal syncs, and a run has no use for that.
func journalDir() (string, error) {
	if dir, err := os.MkdirTemp("/dev/shm", "mrmini-sim-"); err == nil {
		return dir, nil
	}
	return os.MkdirTemp("", "mrmini-sim-")
}
