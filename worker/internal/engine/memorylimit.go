package engine

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/mrmini/mrmini/internal/base/proc"
	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// The limit on memory
//
// A cgroup needs root, and an rlimit counts one process's address space. So the
// worker measures what its descendants hold, and ends the pass if that is too much.
// They are the user's program: its commands or, for a Go job, a supervisor's child.
// That child holds the engine's buffers too, which the meter knows by their mark.
//
// Every pass has the limit, so a search finds a greedy record like any other.

// A measurement that takes long is followed by a rest of restFactor times as long,
// up to longestRest.
const (
	restFactor  = 10
	longestRest = 200 * time.Millisecond
)

// withMemoryLimit returns a passRunner that holds run to the job's limit, if any.
func (r *runner) withMemoryLimit(run passRunner) passRunner {
	limit := config.Memory.Get(r.settings)
	if limit == 0 {
		return run
	}
	meter := &proc.MemoryMeter{ExceptUnforked: r.program.Traits().InProcess}
	return func(ctx context.Context, pass *pb.Pass, fresh bool) *pb.PassOutcome {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		var breach error
		var restUntil time.Time
		stop := every(watchInterval, func() {
			began := time.Now()
			if breach != nil || began.Before(restUntil) {
				return
			}
			breach = checkMemory(meter, limit)
			if breach != nil {
				cancel()
			}
			restUntil = began.Add(min(restFactor*time.Since(began), longestRest))
		})
		outcome := run(ctx, pass, fresh)
		stop()
		if breach == nil {
			return outcome
		}
		return &pb.PassOutcome{Result: failed(breach), FromItem: FromRecord(breach), Reached: outcome.Reached}
	}
}

// checkMemory measures again before it finds fault: while processes end, the pages
// that they shared can be counted twice.
func checkMemory(meter *proc.MemoryMeter, limit int64) error {
	exceeded, err := meter.Exceeds(limit)
	if exceeded {
		exceeded, err = meter.Exceeds(limit)
	}
	switch {
	case err != nil:
		return &UserError{Err: fmt.Errorf("cannot measure the program for --memory: %w", err)}
	case exceeded:
		return &UserError{
			Err:        fmt.Errorf("the program held more memory than its limit of %s", config.FormatSize(limit)),
			Hint:       "make it hold less, or raise --memory",
			FromRecord: true,
		}
	}
	return nil
}

// collectWithinLimit keeps garbage from taking this process over the job's limit. It
// leaves a part of that for the program's code, and for collections that run late.
func (r *runner) collectWithinLimit() {
	const query = -1
	if limit := config.Memory.Get(r.settings); limit > 0 {
		debug.SetMemoryLimit(min(debug.SetMemoryLimit(query), limit/4*3))
	}
}
