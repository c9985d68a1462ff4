package blockmap

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/mrmini/mrmini/hdfsmini/internal/block"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

const (
	// copyLimit gives up a copy on a datanode that heartbeats while its disk hangs.
	copyLimit = 5 * time.Minute
	// pauseAfterFailure keeps a datanode with a full or failing disk from spinning.
	pauseAfterFailure = time.Second
	// spareTakers is in how many more queues a block waits than it lacks replicas. In all
	// of them, the NameNode's memory would grow as blocks times datanodes.
	spareTakers = 2
)

// A block waits in the queues of a few more datanodes than it lacks replicas. Those that
// have room first copy it, and the others then pass over it. So a slow or failing
// datanode holds up only the copies that it has started.
type copyQueue struct {
	waiting map[block.ID]int // with the first of the lists that it is in
	// lists are of the blocks with one replica, with two, and with more. They may also
	// hold ids that wait no more.
	lists [3][]block.ID
}

func (q *copyQueue) add(id block.ID, replicas int) {
	urgency := min(replicas, len(q.lists)) - 1
	if q.waiting == nil {
		q.waiting = map[block.ID]int{}
	}
	if before, ok := q.waiting[id]; !ok || urgency < before {
		q.waiting[id] = urgency
		q.lists[urgency] = append(q.lists[urgency], id)
	}
}

func (q *copyQueue) next() (id block.ID, ok bool) {
	for urgency := range q.lists {
		for list := &q.lists[urgency]; len(*list) > 0; {
			id, *list = (*list)[0], (*list)[1:]
			if _, ok := q.waiting[id]; ok {
				delete(q.waiting, id)
				return id, true
			}
		}
	}
	*q = copyQueue{} // which frees the memory of a long queue
	return id, false
}

// takers returns the datanodes that could start a copy of a block, perhaps in place
// of a corrupt replica, if it needs more copies than are running.
func (m *Map) takers(id block.ID) (free []*node) {
	needed := m.lacking(id)
	for _, n := range m.nodes {
		r := m.replica(id, n)
		if !n.takesBlocks() || n.session.deleting[id] || r != nil && (!r.corrupt || r.check == checking) {
			continue
		}
		if _, running := n.copying[id]; running {
			needed--
		} else {
			free = append(free, n)
		}
	}
	if needed <= 0 {
		return nil
	}
	return free
}

// dispatch starts the copies for which datanodes have room. It takes them in a random
// order, so that single copies are spread too.
func (m *Map) dispatch() {
	for _, i := range rand.Perm(len(m.nodes)) {
		n := m.nodes[i]
		for n.live() && m.now >= n.resumeCopies && len(n.copying) < m.config.CopyStreams {
			id, ok := n.toCopy.next()
			if !ok {
				break
			}
			if slices.Contains(m.takers(id), n) {
				n.copying[id] = m.now
				n.session.order(&hdfspb.Order{Copy: m.Locate(id)})
			}
		}
	}
}

// failCopy leaves it to the caller to review the block.
func (m *Map) failCopy(n *node, id block.ID) {
	n.resumeCopies = m.now + pauseAfterFailure
	delete(n.copying, id)
}

func (m *Map) expireCopies(n *node) {
	for id, started := range n.copying {
		if m.now-started > copyLimit {
			m.failCopy(n, id)
			m.review(id)
		}
	}
}
