package replicate

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"sync"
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
	config   Config
	listener net.Listener
	address  net.Addr
	ctx      context.Context // ends at Stop
	cancel   context.CancelFunc
	running  sync.WaitGroup

	raft, status *chanListener
	statusServer *grpc.Server

	mu      sync.Mutex
	service *chanListener // the leader's, or the standby's
	standby *grpc.Server  // nil while this master leads
}

func newPort(listener net.Listener, cfg Config, statusService *statusService) *port {
	address := listener.Addr()
	p := &port{config: cfg, listener: listener, address: address, raft: newChanListener(address), status: newChanListener(address)}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.statusServer = cfg.Key.NewServer(cfg.Log)
	masterpb.RegisterMasterServer(p.statusServer, statusService)
	p.running.Go(func() { _ = p.statusServer.Serve(p.status) }) // until Stop
	p.setLeading(nil)
	return p
}

// setLeading sends new callers to the leader's service, or with nil turns them away.
// Those that were turned away are hung up on, so that they come again.
func (p *port) setLeading(service *chanListener) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.standby != nil {
		p.standby.Stop()
	}
	p.service, p.standby = service, nil
	if service != nil || p.ctx.Err() != nil {
		return
	}
	standby := p.config.Key.NewServer(p.config.Log, grpc.UnknownServiceHandler(func(any, grpc.ServerStream) error {
		return status.Errorf(codes.Unavailable, "the %s at %s is a standby; to reach the leader, use all of %s",
			p.config.Format.Owner, p.address, p.config.Masters)
	}))
	turnedAway := newChanListener(p.address)
	p.service, p.standby = turnedAway, standby
	p.running.Go(func() { _ = standby.Serve(turnedAway) }) // until it is replaced
}

// Serve returns after Stop, once all that the port started has ended.
func (p *port) Serve(net.Listener) error {
	defer p.running.Wait()
	for p.ctx.Err() == nil {
		conn, err := p.listener.Accept()
		if err != nil { // out of descriptors, or stopping
			_ = sleep.For(p.ctx, upkeepInterval)
			continue
		}
		p.running.Go(func() { p.sort(conn) })
	}
	return nil
}

func (p *port) Stop() {
	p.mu.Lock() // so that setLeading starts no server once Serve has begun to wait
	p.cancel()
	p.mu.Unlock()
	p.listener.Close()
	p.raft.Close()
	p.statusServer.Stop()
	p.setLeading(nil)
}

func (p *port) sort(conn net.Conn) {
	defer context.AfterFunc(p.ctx, func() { conn.Close() })()
	first := make([]byte, 1)
	err := greet(conn, func() error {
		_, err := io.ReadFull(conn, first)
		return err
	})
	p.mu.Lock()
	service := p.service
	p.mu.Unlock()
	switch {
	case err != nil || service == nil:
		conn.Close()
	case first[0] == rpc.RaftPreamble:
		p.raft.offer(conn)
	case first[0] == rpc.StatusPreamble:
		p.status.offer(conn)
	default:
		service.offer(rewoundConn{conn, io.MultiReader(bytes.NewReader(first), conn)})
	}
}

// greet bounds the first exchange on a connection.
func greet(conn net.Conn, exchange func() error) error {
	if err := conn.SetDeadline(time.Now().Add(greetingTimeout)); err != nil {
		return err
	}
	return errors.Join(exchange(), conn.SetDeadline(time.Time{}))
}

// A rewoundConn gives again what has been read from it.
type rewoundConn struct {
	net.Conn
	content io.Reader
}

func (c rewoundConn) Read(p []byte) (int, error) { return c.content.Read(p) }

// A chanListener is a listener for some of a port's connections.
type chanListener struct {
	address net.Addr
	conns   chan net.Conn
	closed  chan struct{}
	close   func()
}

func newChanListener(address net.Addr) *chanListener {
	closed := make(chan struct{})
	return &chanListener{address, make(chan net.Conn), closed, sync.OnceFunc(func() { close(closed) })}
}

// offer closes a connection that nobody accepts in time.
func (l *chanListener) offer(conn net.Conn) {
	select {
	case l.conns <- conn:
		return
	case <-l.closed:
	case <-time.After(greetingTimeout):
	}
	conn.Close()
}

func (l *chanListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *chanListener) Close() error {
	l.close()
	return nil
}

func (l *chanListener) Addr() net.Addr { return l.address }
