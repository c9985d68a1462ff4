package rpc

import (
	"context"
	"errors"
	"iter"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/proto/masterpb"
)

// Where there are several masters of a kind, their address is a list: "A,B,C".
// Only the leader takes calls, and to a caller a failover looks like a restart.
// The connection breaks, calls fail as Unavailable, and the next connection is made
// to the new leader. A frozen or cut-off leader breaks nothing by itself, so the
// caller watches all the masters, and hangs up when another has taken over.

// SeveralMasters is how many masters of a kind there are, unless there is one. They
// survive the loss of any one.
const SeveralMasters = 3

// A connection to one of several masters may begin with one of these bytes, ahead
// of TLS. Without one it is for the leader's service.
const (
	StatusPreamble = 'S' // for the Master service
	RaftPreamble   = 'R'
)

const rewatchPause = 10 * time.Millisecond

// SplitAddresses returns the parts of a master's address, which may be a list.
func SplitAddresses(address string) []string { return strings.Split(address, ",") }

// IsSeveral reports whether an address is that of several masters.
func IsSeveral(address string) bool { return strings.Contains(address, ",") }

// Masters keeps track of several masters of one kind. It is safe for concurrent use.
type Masters struct {
	addresses []string
	conns     []*grpc.ClientConn
	ctx       context.Context // ends at Close
	cancel    context.CancelFunc
	running   sync.WaitGroup

	mu       sync.Mutex
	statuses []*masterpb.Status
	changed  chan struct{} // closed and replaced at each change
}

// WatchMasters begins to keep track of the masters at a list of addresses.
func (k *Key) WatchMasters(list string) (*Masters, error) {
	m := &Masters{addresses: SplitAddresses(list), changed: make(chan struct{})}
	m.statuses = make([]*masterpb.Status, len(m.addresses))
	m.ctx, m.cancel = context.WithCancel(context.Background())
	for i, address := range m.addresses {
		conn, err := k.dial(address, grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			return dialTCP(ctx, address, StatusPreamble)
		}))
		if err != nil {
			m.Close()
			return nil, err
		}
		m.conns = append(m.conns, conn)
		m.running.Go(func() { m.watch(i, masterpb.NewMasterClient(conn)) })
	}
	return m, nil
}

// dialTCP opens a connection, and sends its preamble, if it has one.
func dialTCP(ctx context.Context, address string, preamble ...byte) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	if _, err := conn.Write(preamble); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// Close ends the watch.
func (m *Masters) Close() {
	m.cancel()
	for _, conn := range m.conns {
		conn.Close()
	}
	m.running.Wait()
}

func (m *Masters) watch(i int, master masterpb.MasterClient) {
	for {
		stream, err := master.WatchStatus(m.ctx, &masterpb.StatusRequest{}, grpc.WaitForReady(true))
		for err == nil {
			var status *masterpb.Status
			status, err = stream.Recv()
			m.note(i, status)
		}
		if sleep.For(m.ctx, rewatchPause) != nil {
			return
		}
	}
}

func (m *Masters) note(i int, status *masterpb.Status) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.statuses[i] = status
	close(m.changed)
	m.changed = make(chan struct{})
}

// Addresses returns the masters' addresses. Other lists are in the same order.
func (m *Masters) Addresses() []string { return m.addresses }

// Statuses returns what each master said last, or nil for one that is out of reach.
func (m *Masters) Statuses() []*masterpb.Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.statuses)
}

// Changes yields the Statuses at once, and again when they have changed, until ctx ends.
func (m *Masters) Changes(ctx context.Context) iter.Seq[[]*masterpb.Status] {
	return func(yield func([]*masterpb.Status) bool) {
		for more := true; more; more = ctx.Err() == nil {
			m.mu.Lock()
			statuses, changed := slices.Clone(m.statuses), m.changed
			m.mu.Unlock()
			if !yield(statuses) {
				return
			}
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	}
}

// Ask returns the present status of one master.
func (m *Masters) Ask(ctx context.Context, i int, options ...grpc.CallOption) (*masterpb.Status, error) {
	return masterpb.NewMasterClient(m.conns[i]).GetStatus(ctx, &masterpb.StatusRequest{}, options...)
}

// AskAll returns each master's present status, or nil for one that is down, is
// skipped, or has not answered when ctx ends.
func (m *Masters) AskAll(ctx context.Context, skipped ...string) []*masterpb.Status {
	statuses := make([]*masterpb.Status, len(m.addresses))
	var asking sync.WaitGroup
	for i, address := range m.addresses {
		if !slices.Contains(skipped, address) {
			asking.Go(func() { statuses[i], _ = m.Ask(ctx, i) })
		}
	}
	asking.Wait()
	return statuses
}

// DialWhile opens a TCP connection to one master. It is closed, or given up, as soon as a
// condition no longer holds of the statuses, or the watch is closed.
func (m *Masters) DialWhile(
	ctx context.Context, i int, holds func([]*masterpb.Status) bool, preamble ...byte,
) (net.Conn, error) {
	life, end := context.WithCancel(m.ctx)
	go func() { // until life ends
		for statuses := range m.Changes(life) {
			if !holds(statuses) {
				end()
			}
		}
	}()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(life, cancel)()
	conn, err := dialTCP(ctx, m.addresses[i], preamble...)
	if err != nil {
		end()
		return nil, err
	}
	context.AfterFunc(life, func() { conn.Close() })
	return OnClose(conn, end), nil
}

// OnClose returns conn with a Close that also calls release.
func OnClose(conn net.Conn, release func()) net.Conn {
	return &releasingConn{conn, sync.OnceFunc(release)}
}

type releasingConn struct {
	net.Conn
	release func()
}

func (c *releasingConn) Close() error {
	defer c.release()
	return c.Conn.Close()
}
