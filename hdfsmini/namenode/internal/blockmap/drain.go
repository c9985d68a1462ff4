package blockmap

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/proto/adminpb"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

// A draining datanode is read from, but gets no new replica, and those that it has
// count toward no block's replication. So healing copies them to the others. They
// are then surplus, and are trimmed like any surplus: once those that stay have been
// read back. The datanode is drained when it is empty.

// SetDraining begins or ends the draining of a host.
func (m *Map) SetDraining(host string, draining bool) {
	if !draining {
		delete(m.draining, host)
	} else if _, already := m.draining[host]; !already {
		m.draining[host] = slices.Collect(maps.Keys(m.uploads))
	}
	for _, n := range m.nodes {
		_, n.draining = m.draining[n.host]
	}
	m.reviewAll()
	m.dispatch()
}

// Draining returns the draining hosts, sorted.
func (m *Map) Draining() []string { return slices.Sorted(maps.Keys(m.draining)) }

// CheckDrain returns an error if the replicas on a host, with those that are being
// moved already, would have nowhere to go.
func (m *Map) CheckDrain(host string) (warnings []string, err error) {
	leaves := func(n *node) bool { return n.draining || n.host == host }
	if _, already := m.draining[host]; already || len(m.nodesOn(host)) == 0 {
		return nil, nil
	}
	var live int
	var room int64
	var absent []string
	for _, n := range slices.DeleteFunc(slices.Clone(m.nodes), leaves) {
		if n.live() {
			live++
			room += n.usage.GetFreeBytes()
		} else {
			absent = append(absent, fmt.Sprintf("%s on %s", n.name, n.host))
		}
	}
	move := m.planMove(leaves, live+len(absent))
	switch {
	case move.mostReplicas > live && absent != nil:
		return nil, fmt.Errorf("there is nowhere to move the blocks: some need %s, and these are not live: %s; "+
			"start them, or give them up with `mrmini node forget HOST`",
			printable.Count(move.mostReplicas, "other datanode"), strings.Join(absent, ", "))
	case move.mostReplicas > live:
		return nil, errors.New(
			"there is nowhere to move the blocks: no datanode would be left; add one, or undrain one")
	case move.bytes > room:
		return nil, fmt.Errorf("there is nowhere to move the blocks: they need %s, and the other datanodes have "+
			"%s free; add one, or remove files", config.FormatSize(move.bytes), config.FormatSize(room))
	case move.capped > 0:
		warnings = append(warnings, fmt.Sprintf("with %s left, %s will have fewer replicas than were asked for",
			printable.Count(live+len(absent), "datanode"), printable.Count(move.capped, "block")))
	case live == 0:
		warnings = append(warnings, "no other datanode is live, so no file can be written until one is")
	}
	return warnings, nil
}

// A move sums up the blocks that have a replica on a datanode that is to leave.
type move struct {
	mostReplicas int   // that one of them needs
	bytes        int64 // to be copied
	capped       int   // those that ask for more replicas than there will be datanodes
}

func (m *Map) planMove(leaves func(*node) bool, staying int) (total move) {
	for id, f := range m.blocks() {
		replicas := m.replicas(id)
		kept := slices.DeleteFunc(slices.Clone(replicas), func(r replica) bool { return leaves(r.node) })
		if len(kept) == len(replicas) {
			continue
		}
		if f.uploading { // Its replication and size are yet to be told.
			total.mostReplicas = max(total.mostReplicas, 1)
			continue
		}
		wanted := min(f.replication, max(1, staying))
		total.mostReplicas = max(total.mostReplicas, wanted)
		total.bytes += int64(max(0, wanted-count(kept).good)) * f.blockLength(id.Index)
		if wanted < f.replication {
			total.capped++
		}
	}
	return total
}

func (m *Map) nodesOn(host string) []*node {
	return slices.DeleteFunc(slices.Clone(m.nodes), func(n *node) bool { return n.host != host })
}

// CheckForget returns the names of a host's datanodes, or an error if one is live.
func (m *Map) CheckForget(host string) (names []string, err error) {
	for _, n := range m.nodesOn(host) {
		if n.live() {
			return nil, fmt.Errorf("%s runs on %s; stop it first", n.name, host)
		}
		names = append(names, n.name)
	}
	return names, nil
}

// Forget drops a host's datanodes and their replicas, and deletes nothing. One that
// comes back joins as any other.
func (m *Map) Forget(host string) {
	for _, n := range m.nodesOn(host) {
		n.session = nil // which ends that of a frozen one
		m.forgetBefore(n, n.sessions+1)
	}
	m.nodes = slices.DeleteFunc(m.nodes, func(n *node) bool { return n.host == host })
	maps.DeleteFunc(m.refused, func(_ string, r *hdfspb.DatanodeReport) bool {
		return r.GetLocation().GetHost() == host
	})
	m.SetDraining(host, false)
}

// Nodes describes the datanodes for `mrmini node list`.
func (m *Map) Nodes() *adminpb.NodeList {
	list := &adminpb.NodeList{Draining: m.Draining()}
	for _, n := range m.nodes {
		list.Daemons = append(list.Daemons, &adminpb.Daemon{
			Name: n.name, Host: n.host, Absence: m.reason(n), Version: n.version, NeededFor: m.neededFor(n),
		})
	}
	return list
}

// neededFor says what keeps a draining datanode from being stopped.
func (m *Map) neededFor(n *node) (needs []string) {
	if !n.draining {
		return nil
	}
	if m.safeMode {
		return []string{"the NameNode is in safe mode"}
	}
	note := func(count int, noun, rest string) {
		if count > 0 {
			needs = append(needs, printable.Count(count, noun)+" "+rest)
		}
	}
	moving, stuck := m.countUnmoved(n)
	note(moving, "block", "to move")
	if n.live() {
		note(stuck, "block", "with no good replica; `mrmini fs fsck` names the files, to remove")
		note(len(n.session.orphans), "orphaned replica", "from before a restore; see `mrmini fs orphans`")
	} else {
		note(stuck, "block", "with no good replica on a live datanode; start it, or see `mrmini fs fsck`")
	}
	for _, other := range m.nodes {
		if moving > 0 && !other.draining && !other.live() {
			needs = append(needs, other.name+", which could take blocks, is "+m.reason(other))
		}
	}
	if moving > 0 && m.Members() == 0 {
		needs = append(needs, "no datanode is left to take blocks")
	}
	// Their writers may have been told to use it.
	uploads := slices.DeleteFunc(slices.Clone(m.draining[n.host]), func(id uint64) bool { return !m.Uploading(id) })
	note(len(uploads), "file", "still being written")
	return needs
}

// countUnmoved counts the blocks that depend on a draining datanode: those that can
// be copied, and those that cannot. One whose report is not in may hold any block.
func (m *Map) countUnmoved(n *node) (moving, stuck int) {
	for id, f := range m.blocks() {
		if f.uploading || n.reported && m.replica(id, n) == nil {
			continue
		}
		switch c := count(m.replicas(id)); {
		case c.readable() == 0:
			stuck++
		case n.live() || c.good < m.Cap(f.replication):
			moving++
		}
	}
	return moving, stuck
}
