package replicate

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/rpc"
	"github.com/mrmini/mrmini/proto/masterpb"
)

// greetingTimeout is how long a new connection may take to say what it is for.
const greetingTimeout = 5 * time.Second

// A port sorts the connections to a master's address by their first byte. They are
// for Raft, for the Master service, or for the service that only a leader has.
type port struct {
	listener net.Listener
	address  net.Addr
	ctx      context.Context // ends at Stop
	cancel   context.CancelFunc

	server       *grpc.Server // has the Master service, and turns away calls to any other
	raft, status *chanListener
	service      atomic.Pointer[chanListener] // the leader's, or one that leads to server
}

func newPort(listener net.Listener, cfg Config, master masterpb.MasterServer) *port {
	p := &port{listener: listener, address: listener.Addr()}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.raft, p.status = newChanListener(p.ctx, p.address), newChanListener(p.ctx, p.address)
	p.server = cfg.Key.NewServer(cfg.Log, grpc.UnknownServiceHandler(func(any, grpc.ServerStream) error {
		return status.Errorf(codes.Unavailable, "the %s at %s is a standby; to reach the leader, use all of %s",
			cfg.Format.Owner, p.address, cfg.Masters)
	}))
	masterpb.RegisterMasterServer(p.server, master)
	p.standBy()
	return p
}

// standBy has new callers of the service turned away.
func (p *port) standBy() {
	turnedAway := newChanListener(p.ctx, p.address)
	turnedAway.conns = p.status.conns
	p.service.Store(turnedAway)
}

// lead sends new callers to a term's service. Those that were turned away are hung up
// on, so that they come again.
func (p *port) lead(service *chanListener) { p.service.Swap(service).Close() }

// Serve returns after Stop, once all that the port started has ended.
func (p *port) Serve(net.Listener) error {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { _ = p.server.Serve(p.status) }) // until Stop
	for p.ctx.Err() == nil {
		conn, err := p.listener.Accept()
		if err != nil { // out of descriptors, or stopping
			_ = sleep.For(p.ctx, upkeepInterval)
			continue
		}
		running.Go(func() { p.sort(conn) })
	}
	return nil
}

func (p *port) Stop() {
	p.cancel()
	p.listener.Close()
	p.server.Stop()
}

// sort closes a connection that does not say what it is for, or is not accepted, in time.
func (p *port) sort(conn net.Conn) {
	ctx, cancel := context.WithTimeout(p.ctx, greetingTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	first := make([]byte, 1)
	switch _, err := io.ReadFull(conn, first); {
	case err != nil:
		conn.Close()
	case first[0] == rpc.RaftPreamble:
		p.raft.offer(ctx, conn)
	case first[0] == rpc.StatusPreamble:
		p.status.offer(ctx, conn)
	default:
		p.service.Load().offer(ctx, rewoundConn{conn, io.MultiReader(bytes.NewReader(first), conn)})
	}
}

// A rewoundConn gives again what has been read from it.
type rewoundConn struct {
	net.Conn
	content io.Reader
}

func (c rewoundConn) Read(p []byte) (int, error) { return c.content.Read(p) }

// A chanListener is a listener for some of a port's connections. Closing it closes them too.
type chanListener struct {
	address net.Addr
	conns   chan net.Conn
	ctx     context.Context // ends when it is closed
	cancel  context.CancelFunc
}

func newChanListener(ctx context.Context, address net.Addr) *chanListener {
	ctx, cancel := context.WithCancel(ctx)
	return &chanListener{address, make(chan net.Conn), ctx, cancel}
}

// offer closes a connection that nobody has accepted when ctx ends.
func (l *chanListener) offer(ctx context.Context, conn net.Conn) {
	stop := context.AfterFunc(l.ctx, func() { conn.Close() })
	owned := rpc.OnClose(conn, func() { stop() })
	select {
	case l.conns <- owned:
	case <-l.ctx.Done():
	case <-ctx.Done():
		owned.Close()
	}
}

func (l *chanListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (l *chanListener) Close() error {
	l.cancel()
	return nil
}

func (l *chanListener) Addr() net.Addr { return l.address }
