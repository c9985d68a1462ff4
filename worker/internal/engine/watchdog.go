package attempt

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/mrmini/mrmini/internal/badrecord"
	"github.com/mrmini/mrmini/internal/config"
)

const (
	watchInterval = 20 * time.Millisecond

	// A hasty watch bears hastyFactor times the longest silence that the program
	// has yet come back from, and no less than leastPatience.
	hastyFactor   = 10
	leastPatience = 500 * time.Millisecond
)

// A watchdog ends calls that make no progress.
//
// While it watches, the attempt is reported as active. So a record gets the whole
// of the task timeout, as it would with skipping off, and yet the JobTracker does
// not end the attempt before the record can be skipped.
type watchdog struct {
	reporter *reporter
	timeout  time.Duration // 0 is none
	longest  time.Duration // of the silences that ended
}

// watch runs call, and cancels it if it hangs.
func (w *watchdog) watch(ctx context.Context, hasty bool, call func(context.Context) (badrecord.Outcome, error)) (badrecord.Outcome, error) {
	watched, cancel := context.WithCancel(ctx)
	defer cancel()
	patience := w.timeout
	if hasty {
		patience = min(patience, max(leastPatience, hastyFactor*w.longest))
	}
	// Silence is counted in ticks and not read from the clock, so that it does not
	// grow while this process is frozen as well.
	var silence time.Duration
	var hung bool
	gauge := w.reporter.gauge
	seen := gauge.activity()
	stop := every(watchInterval, func() {
		if hung {
			return
		}
		if activity := gauge.activity(); !w.reporter.vouch() || activity != seen {
			seen, w.longest, silence = activity, max(w.longest, silence), 0
		} else if silence += watchInterval; patience > 0 && silence > patience {
			hung = true
			cancel()
		}
	})
	outcome, err := call(watched)
	stop()
	switch {
	case ctx.Err() != nil:
		return outcome, ctx.Err()
	case hung:
		return badrecord.Outcome{Failure: timedOut(w.timeout), Hung: true, Fed: atomic.LoadInt64(&gauge.fed)}, nil
	}
	w.longest = max(w.longest, silence)
	return outcome, err
}

func timedOut(timeout time.Duration) error {
	return &UserError{
		Err:        fmt.Errorf("Timed out after %g secs", timeout.Seconds()), //nolint:staticcheck // Hadoop's words.
		Hint:       "if the program is only slow, let it report progress, or raise " + config.TaskTimeout.Name,
		FromRecord: true,
	}
}
