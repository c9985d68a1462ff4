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
