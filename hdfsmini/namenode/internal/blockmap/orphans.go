package blockmap

import "github.com/mrmini/mrmini/proto/adminpb"

// An orphan is a replica of a file that the namespace has neither got nor removed,
// as after a restore. It may be the only copy of newer data, so it is deleted only
// when the user asks.

// Orphans counts those on the live datanodes.
func (m *Map) Orphans() *adminpb.OrphanCount {
	count := &adminpb.OrphanCount{}
	files := map[uint64]bool{}
	for _, n := range m.nodes {
		if !n.live() {
			count.Absent = append(count.Absent, n.name)
			continue
		}
		for id, length := range n.session.orphans {
			files[id.File] = true
			count.Replicas++
			count.Bytes += length
		}
	}
	count.Files = int64(len(files))
	return count
}

// DeleteOrphans deletes those that Orphans counts.
func (m *Map) DeleteOrphans() {
	for _, n := range m.live() {
		for id := range n.session.orphans {
			n.orderDelete(id)
		}
		clear(n.session.orphans)
	}
}
