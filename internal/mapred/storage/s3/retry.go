package s3

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/mrmini/mrmini/internal/base/sleep"
)

const (
	firstPause   = 50 * time.Millisecond
	longestPause = 3 * time.Second
	// quietWait is how long a call waits before that is worth telling.
	quietWait = 2 * time.Second
)

type observerKey struct{}

// WhenWaiting returns a context whose calls tell observe why they wait, once they
// have for a while, and tell it nil when that is over.
func WhenWaiting(ctx context.Context, observe func(reason error)) context.Context {
	return context.WithValue(ctx, observerKey{}, observe)
}

// retry calls try until it meets no passing fault, or patience runs out. A try that
// failed may have taken effect all the same, so it must be safe to repeat.
func (c *Client) retry(ctx context.Context, try func(*connection) error) error {
	return c.retryFor(ctx, c.options.Patience, try)
}

func (c *Client) retryFor(ctx context.Context, patience time.Duration, try func(*connection) error) error {
	conn, err := c.connect()
	if err != nil {
		return err
	}
	observe, observed := ctx.Value(observerKey{}).(func(error))
	told := false
	defer func() {
		if told {
			observe(nil)
		}
	}()
	began := time.Now()
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		err := try(conn)
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		err = conn.classify(err)
		waited := time.Since(began)
		if !errors.Is(err, ErrUnavailable) || waited >= patience {
			return err
		}
		if errors.Is(err, errStaleKeys) {
			conn.keys.credentials.Expire()
		}
		if observed && waited >= quietWait {
			told = true
			observe(err)
		}
		// Chance keeps the tasks that met one fault from coming back together.
		if err := sleep.For(ctx, pause/2+rand.N(pause/2)); err != nil {
			return err
		}
	}
}
