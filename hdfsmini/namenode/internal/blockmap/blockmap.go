// Package blockmap knows which datanode holds which block, and makes every
// decision to copy, verify or delete a replica.
//
// None of it is stored: files come from the namespace, and replicas from the
// datanodes' reports. It does no I/O and reads no clock. The caller serializes
// calls, and moves time on with Tick.
package blockmap

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mrmini/mrmini/hdfsmini/internal/block"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

// reconnectGrace is enough for a running datanode to find a restarted NameNode.
const reconnectGrace = 1500 * time.Millisecond

// Config holds the settings that decisions depend on.
type Config struct {
	Heartbeat, Expiry, Lease, SafeModeLimit time.Duration
	CopyStreams                             int
	Log                                     hclog.Logger
}

// A Map starts in safe mode, in which it orders no copy and trims nothing.
type Map struct {
	config   Config
	now      time.Duration // the time that the NameNode has been running
	safeMode bool
	files    map[uint64]*file
	uploads  map[uint64]time.Duration // when each lease was last renewed
	issued   map[uint64]uint64        // the last file id of each series
	nodes    []*node                  // all that have joined and are not forgotten, in name order
	draining map[string][]uint64      // hosts, each with the uploads that began before its draining
	refused  map[string]*hdfspb.DatanodeReport
}

type file struct {
	size, blockSize int64
	replication     int
	uploading       bool
	blocks          [][]replica // an upload's grow as datanodes report them
}

type replica struct {
	node    *node
	session uint32 // the node's session that last reported it
	corrupt bool
	check   check
}

// A check is how far the reading back of a replica has got.
type check uint8

const (
	unchecked check = iota
	checking
	passed
)

// New returns an empty map.
func New(config Config) *Map {
	return &Map{
		config: config, safeMode: true, issued: map[uint64]uint64{}, draining: map[string][]uint64{},
		files: map[uint64]*file{}, uploads: map[uint64]time.Duration{}, refused: map[string]*hdfspb.DatanodeReport{},
	}
}

// Tick moves time on.
func (m *Map) Tick(elapsed time.Duration) {
	m.now += elapsed
	for _, n := range m.nodes {
		m.updateState(n)
		m.expireCopies(n)
	}
	m.tryLeaveSafeMode()
	m.dispatch()
}

// SafeMode says why the map is in safe mode, or returns "".
func (m *Map) SafeMode() string {
	if !m.safeMode {
		return ""
	}
	return fmt.Sprintf("safe mode: %d of %d datanodes have reported their blocks; it ends within %v",
		len(m.live()), len(m.nodes), max(0, m.config.SafeModeLimit-m.now).Round(time.Second))
}

func (m *Map) tryLeaveSafeMode() {
	if !m.safeMode {
		return
	}
	reporting := slices.ContainsFunc(m.nodes, func(n *node) bool { return n.session != nil && !n.reported })
	if len(m.live()) == len(m.nodes) || m.now >= m.config.SafeModeLimit ||
		m.now >= reconnectGrace && !reporting && m.Health().GetMissing() == 0 {
		m.safeMode = false
		m.config.Log.Info("left safe mode", "after", m.now, "missing_blocks", m.Health().GetMissing())
		m.reviewAll()
	}
}

// blocks yields every block, those of uploads too.
func (m *Map) blocks() iter.Seq2[block.ID, *file] {
	return func(yield func(block.ID, *file) bool) {
		for id, f := range m.files {
			for index := range f.blocks {
				if !yield(block.ID{File: id, Index: uint32(index)}, f) {
					return
				}
			}
		}
	}
}

// replicas returns a block's replicas, to be changed in place.
func (m *Map) replicas(id block.ID) []replica {
	if f := m.files[id.File]; f != nil && int(id.Index) < len(f.blocks) {
		return f.blocks[id.Index]
	}
	return nil
}

// replica returns n's replica of a block, or nil.
func (m *Map) replica(id block.ID, n *node) *replica {
	replicas := m.replicas(id)
	if i := slices.IndexFunc(replicas, func(r replica) bool { return r.node == n }); i >= 0 {
		return &replicas[i]
	}
	return nil
}

func (m *Map) forget(id block.ID, n *node) {
	if m.replica(id, n) != nil {
		f := m.files[id.File]
		f.blocks[id.Index] = slices.DeleteFunc(f.blocks[id.Index], func(r replica) bool { return r.node == n })
	}
}

// forgetBefore forgets the replicas of n that were last reported before a session.
func (m *Map) forgetBefore(n *node, session uint32) {
	for id := range m.blocks() {
		if r := m.replica(id, n); r != nil && r.session < session {
			m.forget(id, n)
		}
	}
}

func (f *file) blockLength(index uint32) int64 { return block.Length(f.size, f.blockSize, int(index)) }

// Cap returns how many replicas a block with the given replication should have.
// Lost datanodes count, so that a file written in an outage is made whole after it.
func (m *Map) Cap(replication int) int { return min(replication, max(1, m.Members())) }
