package replicate

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/mrmini/mrmini/internal/base/durable"
	"github.com/mrmini/mrmini/internal/base/rungroup"
	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/rpc"
)

const (
	// leaderTimeout is the silence after which a leader is taken for dead, and gives
	// up. Raft's random timers make a failover last from one to five times as long.
	leaderTimeout = 500 * time.Millisecond
	// stallTimeout is how long a leader waits for a change to reach the majority's
	// disks, before it takes no more calls.
	stallTimeout = 3 * time.Second
	// upkeepInterval is how often a master looks at its status, its peers and its log.
	upkeepInterval = 100 * time.Millisecond
	// trailingEntries stay in the log after a snapshot, for a master that lags a little.
	trailingEntries = 64
	// batchEntries are sent and stored at once. Few have over 1 MiB.
	batchEntries = 16
)

// A member is one of several masters.
type member struct {
	config        Config
	group         *rungroup.Group
	id, instance  string // see masterpb.Status
	raftLog       hclog.Logger
	disk          disk
	log           *logStore
	snapshots     *snapshotStore
	store         *store
	joined        bool         // it was in a group when it started
	peers         *rpc.Masters // and itself
	port          *port
	statusService *statusService

	raft    atomic.Pointer[raft.Raft] // nil until there is a group to be in
	serving atomic.Uint64             // the term in which it serves, or 0

	failing sync.Once
	failed  chan struct{} // closed by fail
}

func startMember(group *rungroup.Group, cfg Config) error {
	m, err := openMember(group, cfg)
	if err != nil {
		return err
	}
	listener, err := cfg.listen(group, cfg.Masters, m.instance)
	if err != nil {
		return err
	}
	return m.start(listener)
}

// openMember opens a member's files, and leaves it to the group to close them.
func openMember(group *rungroup.Group, cfg Config) (_ *member, err error) {
	if count := len(rpc.SplitAddresses(cfg.Masters)); count != rpc.SeveralMasters {
		return nil, fmt.Errorf("%s lists %d %ss: want 1 or %d",
			cfg.Masters, count, cfg.Format.Owner, rpc.SeveralMasters)
	}
	m := &member{
		config: cfg, group: group, instance: rand.Text(), raftLog: newRaftLogger(cfg.Log), failed: make(chan struct{}),
	}
	m.disk.fail = m.fail
	dir := RaftDir(cfg.Path)
	// The file comes first, so that a lone master that still runs gains no raft directory.
	if m.store, err = openStore(cfg.Path, cfg.Format); err != nil {
		return nil, err
	}
	m.store.disk = &m.disk
	group.Defer(m.store.close)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if m.log, err = openLog(filepath.Join(dir, "log.db"), cfg.Format.Owner, &m.disk); err != nil {
		return nil, err
	}
	group.Defer(m.log.Close)
	if m.id, err = m.log.id(); err != nil {
		return nil, err
	}
	if m.snapshots, err = openSnapshots(dir, m); err != nil {
		return nil, err
	}
	snapshot, err := m.snapshots.latest()
	if err != nil {
		return nil, err
	}
	m.joined = snapshot > 0 // Every member's log begins with a snapshot.
	if last, _ := m.log.LastIndex(); last > 0 && !m.joined {
		return nil, fmt.Errorf("%s has no readable snapshot; %s", m.snapshots.dir, refillRemedy)
	}
	return m, errors.Join(m.log.verify(snapshot), durable.SyncDir(dir), durable.SyncDir(filepath.Dir(dir)))
}

func (m *member) start(listener net.Listener) (err error) {
	if err := m.registerMetrics(); err != nil {
		return err
	}
	if m.peers, err = m.config.Key.WatchMasters(m.config.Masters); err != nil {
		return err
	}
	m.statusService = newStatusService(m.status)
	m.port = newPort(listener, m.config, m.statusService)
	m.group.Go(m.statusService.keepCurrent)
	m.group.Go(m.watchPeers)
	m.group.Go(m.run)
	m.group.Serve(m.port, listener)
	return nil
}

// run takes part in the group until ctx ends.
func (m *member) run(ctx context.Context) error {
	transport := newTransport(ctx, m)
	defer transport.Close()
	if !m.joined {
		if err := m.awaitGroup(ctx, transport); err != nil || ctx.Err() != nil {
			return err
		}
	}
	consensus, err := raft.NewRaft(m.raftConfig(), m.store, m.log, m.log, m.snapshots, transport)
	if err != nil {
		return fmt.Errorf("%s: %w; if it is damaged, %s", RaftDir(m.config.Path), err, refillRemedy)
	}
	m.raft.Store(consensus)
	var upkeep sync.WaitGroup
	upkeep.Go(transport.inbox.deliver)
	upkeep.Go(func() { sleep.Every(ctx, upkeepInterval, m.admit) })
	upkeep.Go(func() { sleep.Every(ctx, upkeepInterval, m.compact) })
	upkeep.Go(func() { sleep.Every(ctx, upkeepInterval, m.stopIfOutvoted) })
	if err := m.lead(ctx, consensus); err != nil {
		m.group.Fail(err)
	}
	upkeep.Wait() // first, since a Raft that has shut down may leave a future unanswered
	return consensus.Shutdown().Error()
}

func (m *member) raftConfig() *raft.Config {
	config := raft.DefaultConfig()
	config.LocalID, config.Logger = raft.ServerID(m.id), m.raftLog
	config.HeartbeatTimeout = leaderTimeout
	config.ElectionTimeout = leaderTimeout
	config.LeaderLeaseTimeout = leaderTimeout
	config.CommitTimeout = leaderTimeout / 2 // how often an idle leader tells the others what is committed
	config.MaxAppendEntries = batchEntries
	config.TrailingLogs = trailingEntries
	config.SnapshotThreshold = math.MaxUint64 // Raft counts entries, and compact counts bytes.
	config.ShutdownOnRemove = false           // A member that was removed by mistake is admitted again.
	return config
}

// fail stops the master for a fault of its disk or its copy. It says why at once,
// since the stop waits for a disk that hangs.
func (m *member) fail(err error) {
	m.failing.Do(func() {
		m.config.Log.Error("this master stops, and leaves the work to the others", "cause", err)
		m.group.Fail(err)
		close(m.failed)
	})
}

// await asks something of Raft, and waits for the outcome. That needs no deadline, since
// Raft answers once it has a majority or has lost it, unless this master has failed.
func (m *member) await(ask func() raft.Future) error {
	outcome := make(chan error, 1)
	go func() { outcome <- ask().Error() }() // until Raft answers or shuts down
	select {
	case err := <-outcome:
		return err
	case <-m.failed:
		return raft.ErrRaftShutdown
	}
}

// compact cuts the log short once that is worth a copy of the file.
func (m *member) compact(context.Context) {
	if !m.store.takeSnapshotDue() {
		return
	}
	_ = m.await(func() raft.Future { return m.raft.Load().Snapshot() }) // Raft logs a failure.
}
