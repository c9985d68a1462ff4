package rungroup

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"testing"
	"testing/synctest"
)

// idleServer serves until it is stopped.
type idleServer struct{ stopped chan struct{} }

func (s idleServer) Serve(net.Listener) error {
	<-s.stopped
	return errors.New("the server was stopped")
}

func (s idleServer) Stop() { close(s.stopped) }

func TestResourcesAreReleasedLastAndInReverse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		group, server := New(), idleServer{make(chan struct{})}
		var steps []string
		for _, name := range []string{"first resource", "second resource"} {
			group.Defer(func() error {
				steps = append(steps, name)
				return nil
			})
		}
		mayReturn := make(chan struct{})
		group.Go(func(ctx context.Context) error {
			<-ctx.Done()
			<-server.stopped
			<-mayReturn
			steps = append(steps, "goroutine")
			return ctx.Err()
		})
		group.Serve(server, nil)
		go func() {
			synctest.Wait() // The group has gone as far as it will without the goroutine.
			close(mayReturn)
		}()
		if err := group.Stop(); err != nil {
			t.Errorf("an orderly stop gave %v", err)
		}
		if want := []string{"goroutine", "second resource", "first resource"}; !slices.Equal(steps, want) {
			t.Errorf("got %q, want %q", steps, want)
		}
	})
}

func TestAFailureStopsTheGroupAndIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		group := New()
		group.Defer(func() error { return io.ErrClosedPipe })
		group.Go(func(context.Context) error { return io.ErrShortWrite })
		synctest.Wait() // The failure comes before the start is complete.
		group.Serve(idleServer{make(chan struct{})}, nil)
		<-group.Done()
		for range 2 {
			if err := group.Stop(); !errors.Is(err, io.ErrShortWrite) || !errors.Is(err, io.ErrClosedPipe) {
				t.Errorf("got %v, want the failure and the error of the release", err)
			}
		}
	})
}

func TestAbortReleasesWhatAFailedStartTook(t *testing.T) {
	group, released := New(), false
	group.Defer(func() error {
		released = true
		return nil
	})
	if err := group.Abort(io.ErrShortWrite); !errors.Is(err, io.ErrShortWrite) || !released {
		t.Errorf("got %v, and released is %v", err, released)
	}
}
