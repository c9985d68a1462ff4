package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const watchInterval = 20 * time.Millisecond

// watch runs a pass, and ends it if it makes no progress for a timeout, unless
// that is 0.
//
// Meanwhile the attempt is reported as active. So a record gets the whole of the
// task timeout, as it would with skipping off, and yet the JobTracker does not end
// the attempt before the record can be skipped.
func (r *reporter) watch(ctx context.Context, timeout time.Duration, run func(context.Context) *pb.PassOutcome,
) (outcome *pb.PassOutcome, hung bool) {
	if timeout == 0 {
		return run(ctx), false
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// Silence is counted in ticks and not read from the clock, so that it does not
	// grow while this process is frozen as well.
	var silence time.Duration
	seen := r.gauge.activity()
	stop := every(watchInterval, func() {
		activity := r.gauge.activity()
		if waiting := !r.showAsActive(); waiting || activity != seen {
			seen, silence = activity, 0
			return
		}
		silence += watchInterval
		if silence > timeout {
			hung = true
			cancel()
		}
	})
	outcome = run(ctx)
	stop()
	if hung = hung && outcome.Result.State != pb.State_SUCCEEDED; hung {
		outcome = &pb.PassOutcome{Result: failed(timedOut(timeout)), FromItem: true, Reached: outcome.Reached}
	}
	return outcome, hung
}

func timedOut(timeout time.Duration) error {
	return &UserError{
		Err:  fmt.Errorf("Timed out after %g secs", timeout.Seconds()), //nolint:staticcheck // Hadoop's words.
		Hint: "if the program is only slow, let it report progress, or raise " + config.TaskTimeout.Name,
	}
}
