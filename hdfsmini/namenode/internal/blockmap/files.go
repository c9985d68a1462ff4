package blockmap

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/mrmini/mrmini/hdfsmini/internal/block"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

// AddIssued records that the namespace has handed out a file id, and so all
// before it in its series.
func (m *Map) AddIssued(id uint64) {
	m.issued[block.Series(id)] = max(m.issued[block.Series(id)], id)
}

// AddUpload starts a lease. An upload's replicas are recorded, but not healed.
func (m *Map) AddUpload(upload *hdfspb.Entry) {
	m.files[upload.GetId()] = &file{blockSize: upload.GetBlockSize(), uploading: true}
	m.uploads[upload.GetId()] = m.now
	m.AddIssued(upload.GetId())
}

// Renew extends an upload's lease, and reports whether there is such an upload.
func (m *Map) Renew(id uint64) bool {
	_, ok := m.uploads[id]
	if ok {
		m.uploads[id] = m.now
	}
	return ok
}

// Expired returns the uploads whose leases have run out.
func (m *Map) Expired() (ids []uint64) {
	for id, renewed := range m.uploads {
		if m.now-renewed > m.config.Lease {
			ids = append(ids, id)
		}
	}
	return ids
}

// AddFile adds a file from the namespace, or completes an upload. Its writer says
// which blocks each datanode has acknowledged, since their own reports may still be
// on the way. A datanode is asked about any that it has not named.
func (m *Map) AddFile(entry *hdfspb.Entry, acknowledged map[string]*hdfspb.CompleteRequest_Blocks) {
	f := &file{size: entry.GetSize(), blockSize: entry.GetBlockSize()}
	f.blocks = make([][]replica, block.Count(f.size, f.blockSize))
	if upload := m.files[entry.GetId()]; upload != nil {
		m.discardBlocks(entry.GetId(), copy(f.blocks, upload.blocks))
	}
	m.files[entry.GetId()] = f
	delete(m.uploads, entry.GetId())
	for _, n := range m.nodes {
		for _, index := range acknowledged[n.name].GetIndexes() {
			if id := (block.ID{File: entry.GetId(), Index: index}); m.replica(id, n) == nil {
				f.blocks[index] = append(f.blocks[index], replica{node: n, session: n.sessions})
				m.replica(id, n).orderVerify(id)
			}
		}
	}
	m.SetReplication(entry.GetId(), int(entry.GetReplication()))
}

// Remove forgets a file or upload, if there is one, and deletes its replicas.
func (m *Map) Remove(id uint64) {
	if m.files[id] != nil {
		m.discardBlocks(id, 0)
	}
	delete(m.files, id)
	delete(m.uploads, id)
}

func (m *Map) discardBlocks(id uint64, first int) {
	for i, replicas := range m.files[id].blocks[first:] {
		for _, r := range replicas {
			r.node.orderDelete(block.ID{File: id, Index: uint32(first + i)})
		}
	}
}

// SetReplication changes how many replicas a file's blocks should have.
func (m *Map) SetReplication(id uint64, replication int) {
	f := m.files[id]
	f.replication = replication
	for index := range f.blocks {
		m.review(block.ID{File: id, Index: uint32(index)})
	}
	m.dispatch()
}

// Place returns the live datanodes that are not draining, in the order in which an
// upload's next block should try them. Those to avoid are left out, unless they are
// all there is.
func (m *Map) Place(upload uint64, host string, avoid []string) (candidates []*hdfspb.Location) {
	takers := slices.DeleteFunc(m.live(), func(n *node) bool { return n.draining })
	nodes := slices.DeleteFunc(slices.Clone(takers), func(n *node) bool { return slices.Contains(avoid, n.name) })
	if len(nodes) == 0 {
		nodes = takers
	}
	rank := func(n *node) int {
		switch {
		case n.usage.GetFreeBytes() < m.files[upload].blockSize:
			return 2
		case n.host != host:
			return 1
		}
		return 0
	}
	rand.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
	slices.SortStableFunc(nodes, func(a, b *node) int { return cmp.Compare(rank(a), rank(b)) })
	for _, n := range nodes {
		candidates = append(candidates, n.location())
	}
	return candidates
}

// Uploading reports whether id is an upload's.
func (m *Map) Uploading(id uint64) bool { return m.files[id] != nil && m.files[id].uploading }

// Locate returns a complete file's block with all its replicas in name order, or nil.
func (m *Map) Locate(id block.ID) *hdfspb.LocatedBlock {
	f := m.files[id.File]
	if f == nil || f.uploading || int(id.Index) >= len(f.blocks) {
		return nil
	}
	located := &hdfspb.LocatedBlock{Id: id.Proto(), Length: f.blockLength(id.Index)}
	for _, n := range m.nodes {
		if r := m.replica(id, n); r != nil {
			at := n.location()
			at.Corrupt = r.corrupt
			located.Replicas = append(located.Replicas, at)
		}
	}
	return located
}
