package blockmap

import (
	"github.com/mrmini/mrmini/hdfsmini/internal/block"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

// A census counts a block's replicas.
type census struct {
	good    int // on live datanodes that are not draining
	leaving int // good, on live datanodes that are draining
	corrupt int // on live datanodes
	doubted int // good, on suspect datanodes that are not draining
}

func (c census) readable() int { return c.good + c.leaving }

func count(replicas []replica) (c census) {
	for _, r := range replicas {
		switch {
		case r.node.live() && r.corrupt:
			c.corrupt++
		case r.node.takesBlocks():
			c.good++
		case r.node.live():
			c.leaving++
		case r.node.state == hdfspb.DatanodeState_SUSPECT && !r.corrupt && !r.node.draining:
			c.doubted++
		}
	}
	return c
}

// Health counts all files and blocks.
func (m *Map) Health() *hdfspb.Health {
	health := &hdfspb.Health{}
	for id := range m.files {
		m.examine(id, health, func(uint32, hdfspb.HurtBlock_Harm) {})
	}
	return health
}

// Check adds a file to health, and returns its hurt blocks.
func (m *Map) Check(id uint64, health *hdfspb.Health) (hurt []*hdfspb.HurtBlock) {
	m.examine(id, health, func(index uint32, harm hdfspb.HurtBlock_Harm) {
		wanted := uint32(m.Cap(m.files[id].replication))
		located := m.Locate(block.ID{File: id, Index: index})
		hurt = append(hurt, &hdfspb.HurtBlock{Block: located, Harm: harm, Wanted: wanted})
	})
	return hurt
}

func (m *Map) examine(id uint64, health *hdfspb.Health, hurt func(index uint32, harm hdfspb.HurtBlock_Harm)) {
	f := m.files[id]
	if f == nil || f.uploading {
		return
	}
	health.Files++
	health.Bytes += f.size
	health.Blocks += int64(len(f.blocks))
	for index, replicas := range f.blocks {
		switch c := count(replicas); {
		case c.readable() >= m.Cap(f.replication):
		case c.readable() > 0:
			health.UnderReplicated++
			hurt(uint32(index), hdfspb.HurtBlock_UNDER_REPLICATED)
		case c.corrupt > 0:
			health.Corrupt++
			hurt(uint32(index), hdfspb.HurtBlock_CORRUPT)
		default:
			health.Missing++
			hurt(uint32(index), hdfspb.HurtBlock_MISSING)
		}
	}
}
