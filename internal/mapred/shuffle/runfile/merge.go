package runfile

import (
	"bytes"
	"math"
	"math/bits"

	"github.com/mrmini/mrmini/internal/mapred/shuffle/keysort"
)

// exhausted is the prefix of a reader that has ended. It follows every key's.
const exhausted = math.MaxUint64

// A Merger gives the records of several segments in key order. Equal keys come
// in the order of their segments. It needs up to 64 KiB for each segment, or twice
// that for a packed one.
//
// It is a tournament in which each node keeps the loser of its match, so a new
// record plays only the nodes above its own leaf. The zero Merger is empty.
type Merger struct {
	key, value []byte
	readers    []reader
	tree       []player // tree[0] is the winner; reader i is leaf len(tree)+i
	started    bool
	large      largeBuffers
	err        error
}

// A player is a reader's current record.
type player struct {
	prefix uint64
	reader uint64
}

// Reset starts a merge, reusing the buffers of the one before.
func (m *Merger) Reset(segments []Segment) {
	if cap(m.readers) < len(segments) {
		m.readers, m.tree = make([]reader, len(segments)), make([]player, len(segments))
	}
	m.readers, m.tree = m.readers[:len(segments)], m.tree[:len(segments)]
	for i, s := range segments {
		m.readers[i].reset(s)
	}
	m.started, m.err = false, nil
}

// Next moves to the next record. Once it returns false, Err tells why.
func (m *Merger) Next() bool {
	switch {
	case len(m.tree) == 0:
		return false
	case !m.started:
		m.tree[0], m.started = m.playAll(1), true
	case m.tree[0].prefix != exhausted && m.err == nil:
		// A repeat of the winner's key wins again.
		if next := m.advance(m.tree[0].reader); next.prefix != m.tree[0].prefix || !keysort.Whole(next.prefix) {
			m.replay(next)
		}
	}
	if m.tree[0].prefix == exhausted || m.err != nil {
		return false
	}
	r := &m.readers[m.tree[0].reader]
	if r.large != nil {
		m.key, m.value, m.err = m.large.load(r.large)
		return m.err == nil
	}
	m.key, m.value = r.key, r.value
	return true
}

// Key is valid until the next call of Next.
func (m *Merger) Key() []byte { return m.key }

// Value is valid until the next call of Next.
func (m *Merger) Value() []byte { return m.value }

// Err returns the fault that ended the merge, if any.
func (m *Merger) Err() error { return m.err }

func (m *Merger) advance(i uint64) player {
	r := &m.readers[i]
	if r.next() {
		return player{keysort.Prefix(r.key), i}
	}
	if r.err != nil {
		m.err = r.err
	}
	return player{exhausted, i}
}

// playAll plays every match below a node, and returns the winner.
func (m *Merger) playAll(node int) player {
	if node >= len(m.tree) {
		return m.advance(uint64(node - len(m.tree)))
	}
	winner, loser := m.playAll(2*node), m.playAll(2*node+1)
	if loser.prefix < winner.prefix || loser.prefix == winner.prefix && m.winsTie(loser, winner) {
		winner, loser = loser, winner
	}
	m.tree[node] = loser
	return winner
}

// replay takes a new record from its leaf to the top. Who wins is as good as
// random, so the swap is made with a mask and not with a branch.
func (m *Merger) replay(p player) {
	tree := m.tree
	for node := (uint64(len(tree)) + p.reader) / 2; node > 0; node /= 2 {
		rival := tree[node]
		_, rivalWins := bits.Sub64(rival.prefix, p.prefix, 0)
		if rival.prefix == p.prefix && m.winsTie(rival, p) {
			rivalWins = 1
		}
		prefixes, readers := (rival.prefix^p.prefix)&-rivalWins, (rival.reader^p.reader)&-rivalWins
		tree[node] = player{rival.prefix ^ prefixes, rival.reader ^ readers}
		p = player{p.prefix ^ prefixes, p.reader ^ readers}
	}
	tree[0] = p
}

// winsTie reports whether a goes before b, which has the same prefix.
func (m *Merger) winsTie(a, b player) bool {
	order := 0
	switch x, y := &m.readers[a.reader], &m.readers[b.reader]; {
	case keysort.Whole(a.prefix):
	case x.large == nil && y.large == nil:
		order = bytes.Compare(x.key, y.key)
	case m.err == nil:
		order, m.err = m.large.compareKeys(x, y)
	}
	return order < 0 || order == 0 && a.reader < b.reader
}
