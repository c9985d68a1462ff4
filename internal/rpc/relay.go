package rpc

import (
	"context"
	"io"
	"net"
	"sync"

	"github.com/mrmini/mrmini/internal/base/sleep"
)

// Relay returns one host:port that leads to a master until stop is called. For
// several masters it is a loopback port, whose connections are passed on to the
// leader; TLS stays between the two ends. Any other address is returned as it is.
//
// Workers get their addresses from here. A compiled job may predate lists, and a
// worker that lives for a moment is spared the search for the leader.
func (k *Key) Relay(address string) (single string, stop func(), err error) {
	if !IsSeveral(address) {
		return address, func() {}, nil
	}
	masters, err := k.WatchMasters(address)
	if err != nil {
		return "", nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		masters.Close()
		return "", nil, err
	}
	var running sync.WaitGroup
	running.Go(func() {
		for masters.ctx.Err() == nil {
			conn, err := listener.Accept()
			if err != nil { // out of descriptors, or stopping
				_ = sleep.For(masters.ctx, rewatchPause)
				continue
			}
			running.Go(func() { relay(masters.ctx, conn, masters) })
		}
	})
	return listener.Addr().String(), func() {
		masters.Close()
		listener.Close()
		running.Wait()
	}, nil
}

// relay copies both ways until either end hangs up.
func relay(ctx context.Context, caller net.Conn, masters *Masters) {
	defer caller.Close()
	leader, err := masters.DialLeader(ctx)
	if err != nil {
		return // The caller dials again.
	}
	var copying sync.WaitGroup
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		to.Close()
		from.Close()
	}
	copying.Go(func() { pass(leader, caller) })
	pass(caller, leader)
	copying.Wait()
}
