// Package sleep waits for a time that a context can cut short.
package sleep

import (
	"context"
	"time"
)

// For returns after d, or once ctx ends. Its error is the cause of that end,
// and nil while ctx lasts.
func For(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// Doubled returns the pause before the nth retry, from 1: first, doubled each time up to longest.
func Doubled(first, longest time.Duration, n int) time.Duration {
	for ; n > 1 && first > 0 && first < longest; n-- {
		first = min(2*first, longest)
	}
	return first
}

// Every calls step once a period until ctx ends. Missed periods are not made up for.
func Every(ctx context.Context, period time.Duration, step func(context.Context)) {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			step(ctx)
		}
	}
}
