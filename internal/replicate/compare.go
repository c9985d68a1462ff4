package replicate

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/raft"

	"github.com/mrmini/mrmini/internal/base/boltfile"
	"github.com/mrmini/mrmini/internal/rpc"
	"github.com/mrmini/mrmini/proto/masterpb"
)

// Raft takes the copies to be alike, and they are checked all the same. Two that agree
// outvote the third, even if that one has won an election:
//
//   - A leader serves only once another master has reported the same digest.
//   - From then on each change names the leader's digest, and a copy that differs
//     takes it no further. See store.advance.
//   - While no change comes, each master compares its digest with the others'.

// awaitAgreement begins a term, and reports whether it may be served. Its first change
// writes nothing, and brings every copy to one place in the log, with all that went before.
func (l *leadership) awaitAgreement() bool {
	m := l.member
	first, err := encodeChange(l.term, nil, nil)
	if err != nil || m.await(func() raft.Future { return l.raft.Apply(first, 0) }) != nil {
		return false
	}
	// The next entry tells the others at once that this one is committed.
	if m.await(func() raft.Future { return l.raft.Barrier(0) }) != nil {
		return false
	}
	own := m.store.position()
	for statuses := range m.peers.Changes(l.ctx) { // Callers are told why it waits.
		if slices.ContainsFunc(m.othersAt(own, statuses), hasDigest(own.digest)) {
			return l.holds()
		}
	}
	return false
}

// stopIfOutvoted stops a master whose copy differs from both others, or from one that serves.
func (m *member) stopIfOutvoted(context.Context) {
	own := m.store.position()
	others := slices.DeleteFunc(m.othersAt(own, m.peers.Statuses()), hasDigest(own.digest))
	if rpc.Leader(others) >= 0 || len(others) > 1 && others[0].Digest == others[1].Digest {
		m.fail(m.store.diverged(own))
	}
}

// othersAt returns the statuses of the other masters that are at the same place in the log.
func (m *member) othersAt(at position, statuses []*masterpb.Status) []*masterpb.Status {
	return slices.DeleteFunc(statuses, func(status *masterpb.Status) bool {
		return status == nil || status.Id == m.id || status.Group != at.group || status.LastChange != at.index
	})
}

func hasDigest(digest boltfile.Digest) func(*masterpb.Status) bool {
	return func(status *masterpb.Status) bool { return status.Digest == uint64(digest) }
}

func (s *store) diverged(at position) error {
	return fmt.Errorf("%s differs from the other masters' copies after entry %d of the log; %s",
		s.path, at.index, refillRemedy)
}
