package cluster

import (
	"context"
	"fmt"
	"time"
)

// poll calls check until it awaits nothing or fails. Other processes offer
// nothing to block on.
func poll(ctx context.Context, limit time.Duration, check func(context.Context) (awaited string, err error)) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("gave up after %v", limit))
	defer cancel()
	var awaited string
	for pause := time.Millisecond; ; pause = min(2*pause, 20*time.Millisecond) {
		found, err := check(ctx)
		if ctx.Err() == nil || awaited == "" { // A check that was cut short may blame anything.
			awaited = found
			if awaited == "" || err != nil {
				return err
			}
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", awaited, context.Cause(ctx))
		}
	}
}
