package blockmap

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mrmini/mrmini/hdfsmini/internal/block"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

// missedHeartbeats make a datanode suspect.
const missedHeartbeats = 4

type node struct {
	name, host, address string
	version             string
	draining            bool
	state               hdfspb.DatanodeState
	heard               time.Duration
	usage               *hdfspb.Usage

	session  *Session // nil while it has none
	sessions uint32   // how many it has had
	reported bool     // its latest session has named all its replicas

	toCopy       copyQueue
	copying      map[block.ID]time.Duration // with when each copy started
	resumeCopies time.Duration              // none starts before
}

func (n *node) live() bool { return n.state == hdfspb.DatanodeState_LIVE }

// takesBlocks reports whether it may get new replicas.
func (n *node) takesBlocks() bool { return n.live() && !n.draining }

func (n *node) location() *hdfspb.Location {
	return &hdfspb.Location{Datanode: n.name, Host: n.host, Address: n.address, State: n.state}
}

func (m *Map) node(name string) *node {
	if i := slices.IndexFunc(m.nodes, func(n *node) bool { return n.name == name }); i >= 0 {
		return m.nodes[i]
	}
	return nil
}

func (m *Map) live() []*node {
	return slices.DeleteFunc(slices.Clone(m.nodes), func(n *node) bool { return !n.live() })
}

// Members returns the number of datanodes that have joined, less those that are
// draining or forgotten.
func (m *Map) Members() (members int) {
	for _, n := range m.nodes {
		if !n.draining {
			members++
		}
	}
	return members
}

// AddMember makes a datanode known, or updates its host and address.
func (m *Map) AddMember(member *hdfspb.Member) {
	n := m.node(member.GetName())
	if n == nil {
		n = &node{name: member.GetName(), state: hdfspb.DatanodeState_SUSPECT, heard: m.now}
		m.nodes = append(m.nodes, n)
		slices.SortFunc(m.nodes, func(a, b *node) int { return cmp.Compare(a.name, b.name) })
	}
	n.host, n.address = member.GetHost(), member.GetAddress()
	_, n.draining = m.draining[n.host]
}

func (m *Map) updateState(n *node) {
	state := hdfspb.DatanodeState_LIVE
	switch silence := m.now - n.heard; {
	case silence > max(m.config.Expiry, missedHeartbeats*m.config.Heartbeat):
		state = hdfspb.DatanodeState_LOST
	case silence > missedHeartbeats*m.config.Heartbeat || n.session == nil || !n.reported:
		state = hdfspb.DatanodeState_SUSPECT
	}
	if state != n.state {
		n.state = state
		m.config.Log.Info("datanode changed state", "datanode", n.name, "state", state, "reason", m.reason(n))
		m.reviewAll()
	}
}

func (m *Map) reason(n *node) string {
	silence := (m.now - n.heard).Round(100 * time.Millisecond)
	switch {
	case n.live():
		return ""
	case n.session == nil:
		return fmt.Sprintf("not connected for %v", silence)
	case !n.reported:
		return "reporting its blocks"
	}
	return fmt.Sprintf("silent for %v", silence)
}

// Refuse records why a datanode was turned away, until one of its name joins.
func (m *Map) Refuse(who *hdfspb.Registration, reason string) {
	if m.refused[who.GetName()].GetReason() != reason {
		m.config.Log.Error("refused a datanode", "datanode", who.GetName(), "reason", reason)
	}
	at := &hdfspb.Location{
		Datanode: who.GetName(), Host: who.GetHost(), Address: who.GetAddress(), State: hdfspb.DatanodeState_REFUSED,
	}
	m.refused[who.GetName()] = &hdfspb.DatanodeReport{Location: at, Reason: reason}
}

// Report describes the store, with its datanodes in name order. A refusal is shown
// unless the name is in use.
func (m *Map) Report() *hdfspb.StoreReport {
	byName := maps.Clone(m.refused)
	for _, n := range m.nodes {
		if n.session != nil || byName[n.name] == nil {
			byName[n.name] = &hdfspb.DatanodeReport{Location: n.location(), Reason: m.reason(n), Usage: n.usage}
		}
	}
	report := &hdfspb.StoreReport{SafeMode: m.SafeMode(), Health: m.Health()}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		report.Datanodes = append(report.Datanodes, byName[name])
	}
	return report
}
