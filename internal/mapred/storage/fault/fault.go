// Package fault holds what remote stores share: the two ways in which one fails
// to serve, and the wait for an outage to end.
package fault

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/mrmini/mrmini/internal/base/sleep"
)

// Package storage has these under the same names, and says what they mean.
var (
	ErrUnavailable = errors.New("the storage is unavailable")
	ErrRefused     = errors.New("the storage refuses the request")
)

const (
	firstPause   = 50 * time.Millisecond
	longestPause = 3 * time.Second
	// QuietWait is how long a call waits before that is worth telling.
	QuietWait = 2 * time.Second
)

type observerKey struct{}

// WhenWaiting returns a context under which WaitOut tells observe why it waits.
func WhenWaiting(ctx context.Context, observe func(reason error)) context.Context {
	return context.WithValue(ctx, observerKey{}, observe)
}

// WaitOut calls try until it gives no ErrUnavailable, or patience runs out. A try that
// failed may have taken effect all the same, so it must be safe to repeat.
func WaitOut(ctx context.Context, patience time.Duration, try func() error) error {
	observe, observed := ctx.Value(observerKey{}).(func(error))
	told := false
	defer func() {
		if told {
			observe(nil)
		}
	}()
	began := time.Now()
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		err := try()
		if err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		waited := time.Since(began)
		if !errors.Is(err, ErrUnavailable) || waited >= patience {
			return err
		}
		if observed && waited >= QuietWait {
			told = true
			observe(err)
		}
		// Chance keeps the tasks that met one fault from coming back together.
		if err := sleep.For(ctx, pause/2+rand.N(pause/2)); err != nil {
			return err
		}
	}
}
