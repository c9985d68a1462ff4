// Package rungroup ties a daemon's server, goroutines and resources together, so
// that they all stop when one of them fails or the daemon is told to.
//
// A daemon starts by calling Defer for each resource as it takes it, Go for each
// background loop, and Serve last. If a step fails before Serve, it calls Abort.
//
// A group stops in a fixed order, so that nothing is released while it is in use:
//
//  1. The context of the goroutines ends.
//  2. The server stops.
//  3. The goroutines are awaited.
//  4. The deferred functions run, the last one first.
package rungroup

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
)

var errStopped = errors.New("stopped")

// A Server answers requests until it is stopped, as a gRPC server does.
type Server interface {
	Serve(net.Listener) error
	// Stop makes Serve return, and waits for the handlers.
	Stop()
}

// A Group runs from New until Stop or the first failure.
type Group struct {
	ctx      context.Context
	cancel   context.CancelCauseFunc
	running  sync.WaitGroup
	deferred []func() error
	listener net.Listener
	done     chan struct{}
	err      error // set before done is closed
}

// New returns an empty group.
func New() *Group {
	g := &Group{done: make(chan struct{})}
	g.ctx, g.cancel = context.WithCancelCause(context.Background())
	return g
}

// Defer has release called when the group stops. It must precede Serve and Abort.
func (g *Group) Defer(release func() error) { g.deferred = append(g.deferred, release) }

// Register shows metrics in a registry, which may be nil, until the group stops.
func (g *Group) Register(registry prometheus.Registerer, metrics prometheus.Collector) error {
	if registry == nil {
		return nil
	}
	if err := registry.Register(metrics); err != nil {
		return err
	}
	g.Defer(func() error {
		registry.Unregister(metrics)
		return nil
	})
	return nil
}

// Go runs work, which must return when its context ends. An error from it is fatal.
// After Serve, only the group's goroutines and the server's handlers may call Go.
func (g *Group) Go(work func(context.Context) error) {
	g.running.Go(func() {
		if err := work(g.ctx); err != nil {
			g.Fail(err)
		}
	})
}

// Serve starts the server in the background, and completes the daemon's start.
func (g *Group) Serve(server Server, listener net.Listener) {
	g.listener = listener
	g.Go(func(context.Context) error { return server.Serve(listener) })
	context.AfterFunc(g.ctx, func() {
		server.Stop()
		g.finish()
	})
}

// Addr returns the address on which a group that serves listens.
func (g *Group) Addr() string { return g.listener.Addr().String() }

// Abort undoes a start that failed with err, in place of Serve. It returns err,
// joined with any errors of the deferred functions.
func (g *Group) Abort(err error) error {
	g.Fail(err)
	g.finish()
	return g.err
}

func (g *Group) finish() {
	defer close(g.done)
	g.running.Wait()
	if cause := g.Err(); !errors.Is(cause, errStopped) {
		g.err = cause
	}
	for _, release := range slices.Backward(g.deferred) {
		if err := release(); err != nil {
			g.err = errors.Join(g.err, err)
		}
	}
}

// Fail begins to stop the group with a fatal error, unless it is stopping already.
func (g *Group) Fail(err error) { g.cancel(err) }

// Err is nil until the group begins to stop.
func (g *Group) Err() error { return context.Cause(g.ctx) }

// Stop stops a group that serves, and waits for that. It returns the fatal error,
// if any, and those of the deferred functions. It may be called again.
func (g *Group) Stop() error {
	g.cancel(errStopped)
	<-g.done
	return g.err
}

// Done is closed when the group has stopped.
func (g *Group) Done() <-chan struct{} { return g.done }
