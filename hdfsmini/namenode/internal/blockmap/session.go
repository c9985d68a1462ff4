package blockmap

import (
	"errors"
	"fmt"
	"time"

	"github.com/mrmini/mrmini/hdfsmini/internal/block"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

// A Session is one connection of a datanode. Orders belong to it and end with
// it: a datanode finishes or drops them before it reports in its next session.
type Session struct {
	// Pending is signalled when there are orders to take.
	Pending chan struct{}

	node     *node
	instance uint64
	orphans  map[block.ID]int64 // with their lengths
	orders   []*hdfspb.Order
	// deleting are the replicas ordered deleted and not yet reported gone. Any
	// report that one is there is older than the order.
	deleting map[block.ID]bool
}

// CheckName returns an error if another process is live under the datanode's name.
func (m *Map) CheckName(who *hdfspb.Registration) error {
	if n := m.node(who.GetName()); n != nil && n.live() && n.session.instance != who.GetInstance() {
		return fmt.Errorf("the datanode at %s is already called %s; give each its own name", n.address, n.name)
	}
	return nil
}

// Connect starts a session for a member, in place of any that it has.
func (m *Map) Connect(who *hdfspb.Registration) *Session {
	n := m.node(who.GetName())
	n.session = &Session{
		Pending: make(chan struct{}, 1), node: n, instance: who.GetInstance(),
		deleting: map[block.ID]bool{}, orphans: map[block.ID]int64{},
	}
	n.sessions++
	n.version = who.GetVersion()
	n.heard, n.reported = m.now, false
	n.toCopy, n.copying, n.resumeCopies = copyQueue{}, map[block.ID]time.Duration{}, 0
	delete(m.refused, n.name)
	m.updateState(n)
	return n.session
}

// Disconnect ends a session. Its replicas are kept, in case the datanode returns.
func (m *Map) Disconnect(s *Session) {
	if n := s.node; n.session == s {
		n.session = nil
		m.updateState(n)
		m.dispatch()
	}
}

// Heartbeat takes in a datanode's news.
func (m *Map) Heartbeat(s *Session, beat *hdfspb.Heartbeat) error {
	n := s.node
	if n.session != s {
		return errors.New("a newer session has taken this one's place")
	}
	n.heard, n.usage = m.now, beat.GetUsage()
	for _, report := range beat.GetReplicas() {
		m.record(n, report)
	}
	if beat.GetReported() && !n.reported {
		n.reported = true
		m.forgetBefore(n, n.sessions)
		if len(s.orphans) > 0 {
			m.config.Log.Warn(
				"a datanode has replicas newer than the namespace, which may be from a backup; they are kept",
				"datanode", n.name, "replicas", len(s.orphans))
		}
	}
	m.updateState(n)
	if m.safeMode && len(m.live()) == len(m.nodes) {
		m.tryLeaveSafeMode()
	}
	m.dispatch()
	return nil
}

func (m *Map) record(n *node, report *hdfspb.Replica) {
	id := block.FromProto(report.GetBlock())
	if report.GetState() == hdfspb.Replica_STORED {
		delete(n.copying, id)
	}
	switch f := m.files[id.File]; {
	case report.GetState() == hdfspb.Replica_COPY_FAILED:
		m.failCopy(n, id)
	case report.GetState() == hdfspb.Replica_GONE:
		delete(n.session.deleting, id)
		delete(n.session.orphans, id)
		m.forget(id, n)
	case n.session.deleting[id]:
	case f == nil && id.File > m.issued[block.Series(id.File)]:
		n.session.orphans[id] = report.GetLength() // Its file was never here, so it was not removed here.
	case f == nil || id.Index >= config.MaxFileBlocks || !f.uploading && int(id.Index) >= len(f.blocks):
		n.orderDelete(id)
	default:
		m.recordPresent(n, id, f, report)
	}
	m.review(id)
}

func (m *Map) recordPresent(n *node, id block.ID, f *file, report *hdfspb.Replica) {
	if grow := int(id.Index) + 1 - len(f.blocks); grow > 0 {
		f.blocks = append(f.blocks, make([][]replica, grow)...)
	}
	if m.replica(id, n) == nil {
		f.blocks[id.Index] = append(f.blocks[id.Index], replica{node: n})
	}
	r := m.replica(id, n)
	r.session, r.check = n.sessions, unchecked
	switch {
	case report.GetState() == hdfspb.Replica_CORRUPT || !f.uploading && report.GetLength() != f.blockLength(id.Index):
		m.markCorrupt(id, r)
	case report.GetState() == hdfspb.Replica_VERIFIED:
		r.corrupt, r.check = false, passed
	default:
		r.corrupt = false
	}
}

// TakeOrders returns the orders that are waiting.
func (s *Session) TakeOrders() (orders []*hdfspb.Order) {
	orders, s.orders = s.orders, nil
	return orders
}

func (s *Session) order(order *hdfspb.Order) {
	s.orders = append(s.orders, order)
	select {
	case s.Pending <- struct{}{}:
	default:
	}
}

// orderDelete does nothing to a datanode with no session, whose next report
// will bring the replica up again.
func (n *node) orderDelete(id block.ID) {
	if s := n.session; s != nil && !s.deleting[id] {
		s.deleting[id] = true
		s.order(&hdfspb.Order{Delete: id.Proto()})
	}
}

func (r *replica) orderVerify(id block.ID) {
	if s := r.node.session; s != nil && r.check != checking {
		r.check = checking
		s.order(&hdfspb.Order{Verify: id.Proto()})
	}
}
