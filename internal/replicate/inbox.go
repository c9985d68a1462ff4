package replicate

import (
	"context"
	"time"

	"github.com/hashicorp/raft"
)

// busyWait is how long a heartbeat waits for Raft's main loop.
const busyWait = leaderTimeout / 5

// An inbox gives Raft's main loop every message, heartbeats too.
//
// Raft would rather handle a heartbeat on the goroutine that received it. There it can
// raise the term of a candidate that is counting votes, which then leads a term that
// another has won (hashicorp/raft#695).
type inbox struct {
	ctx      context.Context // ends when the master stops
	received <-chan raft.RPC
	messages chan raft.RPC
}

func newInbox(ctx context.Context, from raft.Transport) inbox {
	i := inbox{ctx, from.Consumer(), make(chan raft.RPC)}
	from.SetHeartbeatHandler(i.deliverHeartbeat)
	return i
}

func (t transport) Consumer() <-chan raft.RPC { return t.inbox.messages }

func (transport) SetHeartbeatHandler(func(raft.RPC)) {}

// deliver passes on all but heartbeats, until the master stops.
func (i inbox) deliver() {
	for i.ctx.Err() == nil {
		select {
		case message := <-i.received:
			select {
			case i.messages <- message:
			case <-i.ctx.Done():
			}
		case <-i.ctx.Done():
		}
	}
}

// deliverHeartbeat answers for a main loop that is busy, or a slow disk would cost the
// leader its term. The answer commits nothing, and no call relies on it: see confirm.
func (i inbox) deliverHeartbeat(heartbeat raft.RPC) {
	select {
	case i.messages <- heartbeat:
	case <-time.After(busyWait):
		heartbeat.Respond(&raft.AppendEntriesResponse{Success: true}, nil)
	}
}
