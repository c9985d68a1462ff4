package scheduler

import (
	"iter"

	"github.com/mrmini/mrmini/internal/mapred/id"
)

// The pool indexes trackers, so that placing a task never walks the cluster.
type pool struct {
	free     [len(kinds)]orderedSet[*tracker] // longest free first
	freeGray [len(kinds)]orderedSet[*tracker]
	byHost   map[string]*orderedSet[*tracker] // not graylisted, with a free map slot

	// A candidate is a tracker whose slots are worth waiting for.
	candidates     [len(kinds)]int
	grayCandidates [len(kinds)]int
}

// membership is how a tracker is counted in the pool.
type membership struct {
	candidate [len(kinds)]bool
	gray      bool
	host      string
}

func (t *tracker) isCandidate(kind id.Kind) bool { return t.pooled.candidate[kind] }

// update must follow every change to a tracker's standing or slots.
func (p *pool) update(t *tracker) {
	p.count(t.pooled, -1)
	if onHost := p.byHost[t.pooled.host]; onHost != nil {
		onHost.remove(t)
	}
	t.pooled = membership{gray: t.graylisted, host: t.record.Host}
	for _, kind := range kinds {
		// Awaited trackers count, or a broken tracker that was first to
		// reconnect would seem to be the only one, and get every retry.
		expected := t.presence == awaited && t.trusted() && !t.draining
		t.pooled.candidate[kind] = t.usable() && t.slots[kind] > 0 || expected
		p.free[kind].keep(t, t.hasFreeSlot(kind) && !t.graylisted)
		p.freeGray[kind].keep(t, t.hasFreeSlot(kind) && t.graylisted)
	}
	p.count(t.pooled, +1)
	if p.free[id.Map].has(t) {
		if p.byHost[t.pooled.host] == nil {
			p.byHost[t.pooled.host] = &orderedSet[*tracker]{}
		}
		p.byHost[t.pooled.host].add(t)
	}
}

func (p *pool) count(m membership, sign int) {
	for _, kind := range kinds {
		if m.candidate[kind] {
			p.candidates[kind] += sign
			if m.gray {
				p.grayCandidates[kind] += sign
			}
		}
	}
}

// occupy fills a slot, and sends the tracker to the back of the line.
func (p *pool) occupy(t *tracker, kind id.Kind, attempt string) {
	t.occupants[kind][attempt] = true
	p.free[kind].remove(t)
	p.freeGray[kind].remove(t)
	p.update(t)
}

func (p *pool) release(t *tracker, kind id.Kind, attempt string) {
	delete(t.occupants[kind], attempt)
	p.update(t)
}

func (p *pool) hasFreeSlot(kind id.Kind) bool {
	return p.free[kind].len()+p.freeGray[kind].len() > 0
}

// freeTrackers walks the trackers with a free slot, graylisted ones last.
func (p *pool) freeTrackers(kind id.Kind) iter.Seq[*tracker] {
	return func(yield func(*tracker) bool) {
		for _, line := range []*orderedSet[*tracker]{&p.free[kind], &p.freeGray[kind]} {
			for t := range line.all() {
				if !yield(t) {
					return
				}
			}
		}
	}
}
