package replicate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/raft"

	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/rpc"
	"github.com/mrmini/mrmini/proto/masterpb"
)

// Nobody tells a master whether it is the first. One whose disk is empty cannot know
// if it is new or was wiped, and a wiped one must not found a second group while the
// first is out of reach. So a group is founded only when all the masters answer, and
// none is in one. The founder is the one that has a lone master's file, or else the
// one with the least id. It starts as the only member, and admits the others as it
// would admit any master that has been wiped.

// askTimeout bounds a round of questions to the masters.
const askTimeout = time.Second

// awaitGroup returns once there is a group for Raft to take part in, or ctx ends.
func (m *member) awaitGroup(ctx context.Context, transport raft.Transport) error {
	for logged := ""; ; {
		askCtx, cancel := context.WithTimeout(ctx, askTimeout)
		statuses := m.peers.AskAll(askCtx)
		cancel()
		awaited, err := m.joinOrFound(statuses, transport)
		if awaited == "" || err != nil {
			return err
		}
		if awaited != logged {
			m.config.Log.Info("waiting for the other masters", "for", awaited)
			logged = awaited
		}
		if sleep.For(ctx, upkeepInterval/4) != nil {
			return nil
		}
	}
}

// joinOrFound says what it still waits for, if anything.
func (m *member) joinOrFound(statuses []*masterpb.Status, transport raft.Transport) (awaited string, err error) {
	var silent, withFile, ids []string
	for i, status := range statuses {
		address := m.peers.Addresses()[i]
		switch {
		case status == nil:
			silent = append(silent, address)
		case status.Group != "" && m.store.hasFile():
			return "", fmt.Errorf("%s is in no group, and the master at %s is in one; "+
				"to join it and give up this file, empty the directory; to make this file everyone's, "+
				"stop the other masters and empty theirs", m.config.Path, address)
		case status.Group != "":
			return "", nil
		case status.HasLoneFile:
			withFile = append(withFile, address)
		}
		ids = append(ids, status.GetId())
	}
	switch {
	case len(silent) > 0:
		return "an answer from " + strings.Join(silent, " and ") + ", since a first start needs all the masters", nil
	case !slices.Contains(ids, m.id):
		return "", fmt.Errorf("none of the addresses %s leads to this master; check its --listen", m.config.Masters)
	case len(slices.Compact(slices.Sorted(slices.Values(ids)))) < len(ids):
		return "", fmt.Errorf("two of the addresses %s lead to one master, or to copies of one directory",
			m.config.Masters)
	case len(withFile) > 1 && m.store.hasFile():
		return "", fmt.Errorf(
			"the masters at %s each have a file of their own; keep one, and empty the others' directories",
			strings.Join(withFile, " and "))
	case m.store.hasFile() || len(withFile) == 0 && m.id == slices.Min(ids):
		return "", m.found(transport)
	}
	return "another master to found the group", nil
}

// found makes a group of this master alone. Its file, as a snapshot, stands for the
// first entry of the log, so that is what every later member is sent.
func (m *member) found(transport raft.Transport) error {
	const index, term = 1, 1
	if err := m.store.found(position{group: m.id, index: index}, m.config.Found); err != nil {
		return err
	}
	alone := raft.Configuration{Servers: []raft.Server{{ID: raft.ServerID(m.id), Address: raft.ServerAddress(m.id)}}}
	sink, err := m.snapshots.Create(raft.SnapshotVersionMax, index, term, alone, index, transport)
	if err != nil {
		return err
	}
	m.config.Log.Info("founding a group of masters", "id", m.id)
	return m.store.Persist(sink)
}

// admit is the leader's upkeep of the membership. It takes a master that is no
// member through three steps. The master is added without a vote, and Raft fills it.
// Then the member that it replaces is removed. Then it gets its vote.
func (m *member) admit(context.Context) {
	consensus := m.raft.Load()
	if consensus.State() != raft.Leader {
		return
	}
	statuses := m.peers.Statuses()
	servers := consensus.GetConfiguration().Configuration().Servers
	voting, group := voters(consensus), m.store.position().group
	for i, status := range statuses {
		foreign := status.GetHasLoneFile() || status.GetGroup() != "" && status.GetGroup() != group
		if status == nil || foreign || slices.Contains(voting, status.Id) {
			continue
		}
		id, address := raft.ServerID(status.Id), raft.ServerAddress(status.Id)
		gone := slices.IndexFunc(servers, func(server raft.Server) bool { return m.hasGone(server, statuses) })
		var change func() raft.Future
		switch {
		case !slices.ContainsFunc(servers, func(server raft.Server) bool { return server.ID == id }):
			m.config.Log.Info("filling a new master", "address", m.peers.Addresses()[i], "id", id)
			change = func() raft.Future { return consensus.AddNonvoter(id, address, 0, askTimeout) }
		case status.Group == "":
			continue // until it is filled
		case len(servers) > rpc.SeveralMasters && gone < 0:
			continue // With a dead member, a fourth vote would make all three living ones needed.
		case len(servers) > rpc.SeveralMasters:
			m.config.Log.Info("removing a master that has been replaced", "id", servers[gone].ID)
			change = func() raft.Future { return consensus.RemoveServer(servers[gone].ID, 0, askTimeout) }
		default:
			m.config.Log.Info("a new master is filled, and votes", "address", m.peers.Addresses()[i], "id", id)
			change = func() raft.Future { return consensus.AddVoter(id, address, 0, askTimeout) }
		}
		if err := m.await(change); err != nil && !errors.Is(err, raft.ErrRaftShutdown) {
			m.config.Log.Warn("cannot change the membership yet", "error", err)
		}
		return
	}
}

// hasGone reports whether every address is known to lead to some other master than
// this member. Silence alone removes nobody.
func (m *member) hasGone(server raft.Server, statuses []*masterpb.Status) bool {
	return string(server.ID) != m.id && !slices.ContainsFunc(statuses, func(status *masterpb.Status) bool {
		return status == nil || status.Id == string(server.ID)
	})
}
