package sleep

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestForEndsWithItsTimeOrItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cause, began := errors.New("out of patience"), time.Now()
		ctx, cancel := context.WithTimeoutCause(t.Context(), 3*time.Second, cause)
		defer cancel()
		if err := For(ctx, 2*time.Second); err != nil || time.Since(began) != 2*time.Second {
			t.Errorf("got %v at %v, want nil at 2s", err, time.Since(began))
		}
		if err := For(ctx, 2*time.Second); !errors.Is(err, cause) || time.Since(began) != 3*time.Second {
			t.Errorf("got %v at %v, want %v at 3s", err, time.Since(began), cause)
		}
	})
}
