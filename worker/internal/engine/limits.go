package engine

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/mrmini/mrmini/internal/base/proc"
	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/worker/internal/badrecord"
)

const watchInterval = 20 * time.Millisecond

// runChecked runs a pass, and meanwhile calls check at intervals. The first error of
// that ends the pass, and is returned.
func runChecked(ctx context.Context, run func(context.Context) *pb.PassOutcome, check func() error,
) (outcome *pb.PassOutcome, breach error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stop := every(watchInterval, func() {
		if breach = cmp.Or(breach, check()); breach != nil {
			cancel()
		}
	})
	outcome = run(ctx)
	stop()
	return outcome, breach
}

// watch runs a pass, and ends it if it makes no progress for a timeout, unless
// that is 0.
//
// Meanwhile the attempt is reported as active. So a record gets the whole of the
// task timeout, as it would with skipping off, and yet the JobTracker does not end
// the attempt before the record can be skipped.
func (r *reporter) watch(ctx context.Context, timeout time.Duration, run func(context.Context) *pb.PassOutcome,
) *pb.PassOutcome {
	if timeout == 0 {
		return run(ctx)
	}
	// Silence is counted in ticks and not read from the clock, so that it does not
	// grow while this process is frozen as well.
	var silence time.Duration
	seen := r.gauge.activity()
	outcome, breach := runChecked(ctx, run, func() error {
		silence += watchInterval
		if activity := r.gauge.activity(); !r.showAsActive() || activity != seen {
			seen, silence = activity, 0
		}
		if silence <= timeout {
			return nil
		}
		return &UserError{
			Err:  fmt.Errorf("Timed out after %g secs", timeout.Seconds()), //nolint:staticcheck // Hadoop's words.
			Hint: "if the program is only slow, let it report progress, or raise " + config.TaskTimeout.Name,
		}
	})
	if breach == nil || outcome.Result.State == pb.State_SUCCEEDED {
		return outcome
	}
	return &pb.PassOutcome{Result: failed(breach), Kind: uint32(badrecord.Hang), Read: outcome.Read}
}

// Allow gives the program some time, in which it need show no progress, and then calls timeIsUp,
// unless stop is called first. Time that it is frozen, or waits for storage, does not count.
func (t *Task) Allow(left time.Duration, timeIsUp func()) (stop func()) {
	return every(watchInterval, func() {
		if t.gauge.waiting.Load() == 0 {
			left -= watchInterval
		}
		if t.Progress(); left <= 0 {
			timeIsUp()
		}
	})
}

// The limit on memory
//
// A cgroup needs root, and an rlimit counts one process's address space. So the
// worker measures what its descendants hold, and ends the pass if that is too much.
// They are the user's program: its commands or, for a Go job, a supervisor's child.
// That child holds the engine's buffers too, which the meter knows by their mark.
//
// Every pass has the limit, so a search finds a greedy record like any other.

// A measurement is followed by a pause of pauseFactor times as long, up to longestPause.
const (
	pauseFactor  = 10
	longestPause = 200 * time.Millisecond
)

// withMemoryLimit returns a passRunner that holds run to the job's limit, if any.
func (r *runner) withMemoryLimit(run passRunner) passRunner {
	limit := r.Memory
	if limit == 0 {
		return run
	}
	meter := &proc.MemoryMeter{ExceptUnforked: r.program.Traits().InProcess}
	return func(ctx context.Context, pass *pb.Pass) *pb.PassOutcome {
		var pauseUntil time.Time
		runPass := func(ctx context.Context) *pb.PassOutcome { return run(ctx, pass) }
		outcome, breach := runChecked(ctx, runPass, func() (err error) {
			if began := time.Now(); began.After(pauseUntil) {
				err = checkMemory(meter, limit)
				pauseUntil = began.Add(min(pauseFactor*time.Since(began), longestPause))
			}
			return err
		})
		if breach == nil {
			return outcome
		}
		return &pb.PassOutcome{Result: failed(breach), Kind: uint32(kindOf(breach)), Read: outcome.Read}
	}
}

// checkMemory measures again before it fails: while processes end, the pages that
// they shared can be counted twice.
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
	if limit := r.Memory; limit > 0 {
		debug.SetMemoryLimit(min(debug.SetMemoryLimit(query), limit/4*3))
	}
}
