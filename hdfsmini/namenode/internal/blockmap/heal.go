package blockmap

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/mrmini/mrmini/hdfsmini/internal/block"
)

// markCorrupt also has the block's other replicas read back, since the block
// now depends on them.
func (m *Map) markCorrupt(id block.ID, bad *replica) {
	if bad.corrupt {
		return
	}
	m.config.Log.Warn("replica is corrupt", "block", id, "datanode", bad.node.name)
	bad.corrupt = true
	replicas := m.replicas(id)
	for i := range replicas {
		if !replicas[i].corrupt {
			replicas[i].orderVerify(id)
		}
	}
}

// reviewAll plans afresh, after a datanode has come or gone.
func (m *Map) reviewAll() {
	if m.safeMode {
		return
	}
	for _, n := range m.nodes {
		n.toCopy = copyQueue{}
	}
	for id := range m.blocks() {
		m.review(id)
	}
}

// review decides what a block needs. Whatever changes the answer calls it
// again, so a block that cannot be helped now costs nothing meanwhile.
func (m *Map) review(id block.ID) {
	f, replicas := m.files[id.File], m.replicas(id)
	if m.safeMode || len(replicas) == 0 || f.uploading {
		return
	}
	c, wanted := count(replicas), m.Cap(f.replication)
	if c.good >= wanted && c.readable()+c.corrupt > wanted {
		m.trim(id, wanted)
		return
	}
	for i := range replicas {
		if replicas[i].check == passed {
			replicas[i].check = unchecked // The next trim needs a fresh check.
		}
	}
	if lacking := m.lacking(id); lacking > 0 {
		takers := m.takers(id)
		rand.Shuffle(len(takers), func(i, j int) { takers[i], takers[j] = takers[j], takers[i] })
		for _, n := range takers[:min(len(takers), lacking+spareTakers)] {
			n.toCopy.add(id, c.readable())
		}
	}
}

// lacking returns how many more replicas of a block should and can be made.
// Those on suspect datanodes still count, so that a restart copies nothing.
func (m *Map) lacking(id block.ID) int {
	c := count(m.replicas(id))
	if c.readable() == 0 {
		return 0
	}
	return m.Cap(m.files[id.File].replication) - c.good - c.onSuspect
}

// trim deletes surplus, corrupt and draining replicas, but only once those that
// stay have been read back: a replica that merely looks good may be rotten or gone.
func (m *Map) trim(id block.ID, wanted int) {
	var good, surplus []*replica
	replicas := m.replicas(id)
	for i := range replicas {
		switch r := &replicas[i]; {
		case r.node.live() && (r.corrupt || r.node.draining):
			surplus = append(surplus, r)
		case r.node.live():
			good = append(good, r)
		}
	}
	// The furthest checked stay, then those on the emptiest datanodes.
	slices.SortFunc(good, func(a, b *replica) int {
		return cmp.Or(cmp.Compare(b.check, a.check),
			cmp.Compare(a.node.usage.GetUsedBytes(), b.node.usage.GetUsedBytes()))
	})
	if good[wanted-1].check != passed {
		for _, r := range good[:wanted] {
			if r.check == unchecked {
				r.orderVerify(id)
			}
		}
		return
	}
	var holders []*node // Forgetting a replica moves the others.
	for _, r := range append(surplus, good[wanted:]...) {
		holders = append(holders, r.node)
	}
	for _, n := range holders {
		m.forget(id, n)
		n.orderDelete(id)
	}
	m.review(id)
}
