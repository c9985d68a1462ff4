package blockmap

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/mrmini/mrmini/hdfsmini/internal/block"
)

const (
	// copyLimit gives up a copy on a datanode that heartbeats while its disk hangs.
	copyLimit = 5 * time.Minute
	// restAfterFailure keeps a datanode with a full or failing disk from spinning.
	restAfterFailure = time.Second
)

// The urgencies of a copy, the highest first.
const (
	lastReplica = iota
	underOneThird
	underReplicated
	urgencies
)

func urgency(good, wanted int) int {
	switch {
	case good == 1:
		return lastReplica
	case 3*good < wanted:
		return underOneThird
	}
	return underReplicated
}

// A copyPlan is what one datanode is to copy from the others.
type copyPlan struct {
	waiting map[block.ID]int           // with its urgency
	queues  [urgencies][]block.ID      // may also hold ids that wait no more
	running map[block.ID]time.Duration // with when it started
	resume  time.Duration              // no copy starts before
}

func (p *copyPlan) dropWaiting() { p.waiting, p.queues = nil, [urgencies][]block.ID{} }

func (p *copyPlan) add(id block.ID, urgency int) {
	if p.waiting == nil {
		p.waiting = map[block.ID]int{}
	}
	p.waiting[id] = urgency
	p.queues[urgency] = append(p.queues[urgency], id)
}

func (p *copyPlan) next() (id block.ID, ok bool) {
	for urgency := range p.queues {
		for queue := &p.queues[urgency]; len(*queue) > 0; {
			id, *queue = (*queue)[0], (*queue)[1:]
			if _, ok := p.waiting[id]; ok {
				delete(p.waiting, id)
				return id, true
			}
		}
	}
	p.dropWaiting()
	return id, false
}

// canTake reports whether n could get a new replica of a block, perhaps in
// place of a corrupt one.
func (m *Map) canTake(n *node, id block.ID) bool {
	r := m.replica(id, n)
	return n.takesBlocks() && !n.session.deleting[id] && (r == nil || r.corrupt && r.check != checking)
}

// planCopies sees to it that so many copies of a block are waiting or running.
func (m *Map) planCopies(id block.ID, copies, urgency int) {
	var free []*node
	for _, n := range m.nodes {
		_, running := n.copies.running[id]
		planned, waiting := n.copies.waiting[id]
		switch {
		case !m.canTake(n, id):
		case !running && !waiting:
			free = append(free, n)
		default:
			copies--
			if waiting && urgency < planned {
				n.copies.add(id, urgency)
			}
		}
	}
	rand.Shuffle(len(free), func(i, j int) { free[i], free[j] = free[j], free[i] })
	slices.SortStableFunc(free, func(a, b *node) int { return m.resting(a) - m.resting(b) })
	for _, n := range free[:min(max(copies, 0), len(free))] {
		n.copies.add(id, urgency)
	}
}

// resting is 1 for a datanode whose copy has just failed, and otherwise 0.
func (m *Map) resting(n *node) int {
	if m.now < n.copies.resume {
		return 1
	}
	return 0
}

// dispatch starts the copies for which datanodes have room.
func (m *Map) dispatch() {
	for _, n := range m.nodes {
		for n.live() && m.resting(n) == 0 && len(n.copies.running) < m.config.CopyStreams {
			id, ok := n.copies.next()
			if !ok {
				break
			}
			if m.lacking(id) > 0 && m.canTake(n, id) {
				m.startCopy(n, id)
			}
		}
	}
}

func (m *Map) startCopy(n *node, id block.ID) {
	if n.copies.running == nil {
		n.copies.running = map[block.ID]time.Duration{}
	}
	n.copies.running[id] = m.now
	n.session.copy = append(n.session.copy, m.Locate(id))
	n.session.signal()
}

func (m *Map) endCopy(n *node, id block.ID) {
	delete(n.copies.running, id)
	m.review(id)
}

func (m *Map) failCopy(n *node, id block.ID) {
	n.copies.resume = m.now + restAfterFailure
	m.endCopy(n, id)
}

func (m *Map) expireCopies(n *node) {
	for id, started := range n.copies.running {
		if m.now-started > copyLimit {
			m.failCopy(n, id)
		}
	}
}
