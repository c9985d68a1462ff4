package replicate

import (
	"context"
	"strings"
	"sync"

	"github.com/hashicorp/raft"
	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/protobuf/proto"

	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/rpc"
	"github.com/mrmini/mrmini/proto/masterpb"
)

func (m *member) status() *masterpb.Status {
	status := &masterpb.Status{Id: m.id, Instance: m.instance, Protocol: rpc.Protocol}
	consensus := m.raft.Load()
	if consensus == nil && !m.joined {
		status.HasLoneFile = m.store.hasFile()
		return status
	}
	at := m.store.position()
	status.Group, status.LastChange, status.Digest = at.group, at.index, uint64(at.digest)
	if consensus == nil {
		return status
	}
	status.Term, status.LastEntry = consensus.CurrentTerm(), consensus.LastIndex()
	status.Serving = status.Term != 0 && m.serving.Load() == status.Term
	status.Elected = consensus.State() == raft.Leader
	status.Voters = voters(consensus)
	return status
}

// voters returns the ids of the members that vote in the latest configuration.
func voters(consensus *raft.Raft) (ids []string) {
	for _, server := range consensus.GetConfiguration().Configuration().Servers {
		if server.Suffrage == raft.Voter {
			ids = append(ids, string(server.ID))
		}
	}
	return ids
}

// watchPeers tells when another master goes and comes. Once ctx ends it closes the watch,
// and with it the connections that Raft has made.
func (m *member) watchPeers(ctx context.Context) error {
	defer m.peers.Close()
	before := make([]*masterpb.Status, rpc.SeveralMasters)
	for now := range m.peers.Changes(ctx) {
		for i, address := range m.peers.Addresses() {
			if before[i] != nil && now[i] == nil && before[i].Id != m.id {
				m.config.Log.Warn("a master does not answer", "address", address)
			} else if before[i] == nil && now[i] != nil && now[i].Id != m.id {
				m.config.Log.Info("a master answers", "address", address, "id", now[i].Id)
			}
		}
		before = now
	}
	return nil
}

// A statusService is the Master service, which tells anyone a member's status. Every caller
// of the leader watches it, so the watchers share one poll.
type statusService struct {
	masterpb.UnimplementedMasterServer
	status func() *masterpb.Status

	mu      sync.Mutex
	latest  *masterpb.Status
	changed chan struct{} // closed and replaced at each change
}

func newStatusService(status func() *masterpb.Status) *statusService {
	return &statusService{status: status, latest: status(), changed: make(chan struct{})}
}

func (s *statusService) keepCurrent(ctx context.Context) error {
	sleep.Every(ctx, upkeepInterval, func(context.Context) { s.refresh() })
	return nil
}

// refresh tells the watchers if the status has changed.
func (s *statusService) refresh() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if current := s.status(); !proto.Equal(current, s.latest) {
		s.latest = current
		close(s.changed)
		s.changed = make(chan struct{})
	}
}

func (s *statusService) GetStatus(context.Context, *masterpb.StatusRequest) (*masterpb.Status, error) {
	return s.status(), nil
}

func (s *statusService) WatchStatus(_ *masterpb.StatusRequest, stream masterpb.Master_WatchStatusServer) error {
	for {
		s.mu.Lock()
		latest, changed := s.latest, s.changed
		s.mu.Unlock()
		if err := stream.Send(latest); err != nil {
			return err
		}
		select {
		case <-changed:
		case <-stream.Context().Done():
			return nil
		}
	}
}

func (m *member) registerMetrics() error {
	name := "mrmini_" + strings.ToLower(m.config.Format.Owner) + "_leader"
	options := prometheus.GaugeOpts{Name: name, Help: "1 while this master leads the others."}
	return m.group.Register(m.config.Metrics, prometheus.NewGaugeFunc(options, func() float64 {
		return float64(min(1, m.serving.Load()))
	}))
}
