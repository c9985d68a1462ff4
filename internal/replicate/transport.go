package replicate

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/mrmini/mrmini/internal/rpc"
	"github.com/mrmini/mrmini/proto/masterpb"
)

// Raft knows its members by id alone, and the masters' statuses say where each one
// is. So a master may move to another address, and one that took over an address
// with an empty disk never gets the messages of the member that was there.
//
// What Raft dials is an instance: one run of a member's process. The caller names it
// in the TLS handshake, and any other process hangs up. Raft pools connections by
// what it dials, so no vote is lost to a connection from before a restart.

const (
	// messageTimeout bounds one of Raft's exchanges, and the wait for an absent member.
	messageTimeout = 10 * time.Second
	// slowestLink, in bytes a second, gives a long message the more time that it needs.
	slowestLink = 32 << 10
	pooledConns = 2
)

// A network is the StreamLayer and ServerAddressProvider of Raft's transport.
type network struct {
	*chanListener // of the port, which closes the connections that it accepts
	member        *member
}

type transport struct {
	*raft.NetworkTransport
	inbox inbox
	disk  *disk
}

// AppendEntries sends nothing while this master's disk is stuck, so that the others
// elect a leader whose disk works.
func (t transport) AppendEntries(
	id raft.ServerID, to raft.ServerAddress, request *raft.AppendEntriesRequest, reply *raft.AppendEntriesResponse,
) error {
	if t.disk.isStuck() {
		return fmt.Errorf("a write to this master's own disk has taken over %v", stallTimeout)
	}
	return t.NetworkTransport.AppendEntries(id, to, request, reply)
}

// EncodePeer is what Raft stores of an address. The embedded method would wait in ServerAddr.
func (transport) EncodePeer(id raft.ServerID, _ raft.ServerAddress) []byte { return []byte(id) }

func newTransport(ctx context.Context, m *member) transport {
	n := &network{m.port.raft, m}
	inner := raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: n, ServerAddressProvider: n, Logger: m.raftLog, MaxPool: pooledConns, Timeout: messageTimeout,
		MaxRPCsInFlight: 1, // A leader makes one change at a time, and the connections' deadlines rely on it.
	})
	return transport{inner, newInbox(ctx, inner), &m.disk}
}

// ServerAddr returns a member's instance. It waits for a member that is absent: after
// quick failures, Raft would leave it alone for seconds once it is back.
func (n *network) ServerAddr(id raft.ServerID) (raft.ServerAddress, error) {
	ctx, cancel := context.WithTimeout(n.ctx, messageTimeout)
	defer cancel()
	for statuses := range n.member.peers.Changes(ctx) {
		for _, status := range statuses {
			if status.GetId() == string(id) {
				return raft.ServerAddress(status.Instance), nil
			}
		}
	}
	return "", nil // which Dial refuses
}

func (n *network) Dial(instance raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	find := func(statuses []*masterpb.Status) int {
		return slices.IndexFunc(statuses, func(s *masterpb.Status) bool {
			return s != nil && s.Instance == string(instance)
		})
	}
	statuses := n.member.peers.Statuses()
	i := find(statuses)
	if i < 0 {
		return nil, errors.New("it answers at none of the masters' addresses")
	} else if statuses[i].Protocol != rpc.Protocol {
		return nil, errors.New(rpc.Message(rpc.ErrOtherProtocol))
	}
	ctx, cancel := context.WithTimeout(n.ctx, timeout)
	defer cancel()
	isThere := func(statuses []*masterpb.Status) bool { return find(statuses) >= 0 }
	plain, err := n.member.peers.DialWhile(ctx, i, isThere, rpc.RaftPreamble)
	if err != nil {
		return nil, err
	}
	return &callingConn{Conn: tls.Client(plain, n.member.config.Key.TLS(string(instance)))}, nil
}

// A callingConn puts off the deadline of an exchange for each byte that it sends. Raft
// gives a batch of any size the same time, and after a timeout sends the same batch.
type callingConn struct {
	net.Conn
	deadline time.Time
}

func (c *callingConn) SetDeadline(deadline time.Time) error {
	c.deadline = deadline
	return c.Conn.SetDeadline(deadline)
}

func (c *callingConn) Write(p []byte) (int, error) {
	if err := c.SetDeadline(c.deadline.Add(time.Duration(len(p)) * time.Second / slowestLink)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}

// Accept waits for no caller: the handshake is part of the first message.
func (n *network) Accept() (net.Conn, error) {
	plain, err := n.chanListener.Accept()
	if err != nil {
		return nil, err
	}
	return &calledConn{Conn: tls.Server(plain, n.member.config.Key.TLS(n.member.instance)), midway: true}, nil
}

// A calledConn gives up on a caller that falls silent within a message: Raft does nothing
// else, not even vote, while it receives a snapshot.
type calledConn struct {
	net.Conn
	midway bool // a request has begun, and has not been answered
}

func (c *calledConn) Read(p []byte) (int, error) {
	var deadline time.Time
	if c.midway {
		deadline = time.Now().Add(messageTimeout)
	}
	if err := c.SetReadDeadline(deadline); err != nil {
		return 0, err
	}
	c.midway = true
	return c.Conn.Read(p)
}

func (c *calledConn) Write(p []byte) (int, error) {
	c.midway = false
	return c.Conn.Write(p)
}

// Addr is what Raft tells the others to call this member by.
func (n *network) Addr() net.Addr { return memberAddr(n.member.id) }

type memberAddr string

func (memberAddr) Network() string  { return "raft" }
func (a memberAddr) String() string { return string(a) }
