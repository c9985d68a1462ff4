package blockmap

import (
	"github.com/mrmini/mrmini/hdfsmini/internal/block"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

// counts are those of a block's replicas.
type counts struct {
	good      int // on live datanodes that are not draining
	leaving   int // good, on live datanodes that are draining
	corrupt   int // on live datanodes
	onSuspect int // good, on suspect datanodes that are not draining
}

func (c counts) readable() int { return c.good + c.leaving }

func count(replicas []replica) (c counts) {
	for _, r := range replicas {
		switch {
		case r.node.live() && r.corrupt:
			c.corrupt++
		case r.node.takesBlocks():
			c.good++
		case r.node.live():
			c.leaving++
		case r.node.state == hdfspb.DatanodeState_SUSPECT && !r.corrupt && !r.node.draining:
			c.onSuspect++
		}
	}
	return c
}

// Health counts all files and blocks.
func (m *Map) Health() *hdfspb.Health {
	health := &hdfspb.Health{}
	for id := range m.files {
		m.Check(id, health, nil)
	}
	return health
}

// Check adds a file to health, and calls visit, unless that is nil, with each of its
// unhealthy blocks.
func (m *Map) Check(id uint64, health *hdfspb.Health, visit func(*hdfspb.UnhealthyBlock)) {
	f := m.files[id]
	if f == nil || f.uploading {
		return
	}
	health.Files++
	health.Bytes += f.size
	health.Blocks += int64(len(f.blocks))
	wanted := m.Cap(f.replication)
	for index, replicas := range f.blocks {
		var condition hdfspb.UnhealthyBlock_Condition
		switch c := count(replicas); {
		case c.readable() >= wanted:
			continue
		case c.readable() > 0:
			health.UnderReplicated++
			condition = hdfspb.UnhealthyBlock_UNDER_REPLICATED
		case c.corrupt > 0:
			health.Corrupt++
			condition = hdfspb.UnhealthyBlock_CORRUPT
		default:
			health.Missing++
			condition = hdfspb.UnhealthyBlock_MISSING
		}
		if visit != nil {
			located := m.Locate(block.ID{File: id, Index: uint32(index)})
			visit(&hdfspb.UnhealthyBlock{Block: located, Condition: condition, Wanted: uint32(wanted)})
		}
	}
}
