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
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/mrmini/mrmini/internal/base/durable"
	"github.com/mrmini/mrmini/internal/base/rungroup"
	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/rpc"
)

const (
	// leaderTimeout is the silence after which a leader is taken for dead, and gives
	// up. Raft's random timers make a failover last from one to five times as long.
	leaderTimeout = 500 * time.Millisecond
	// upkeepInterval is how often a master looks at its status, its peers and its log.
	upkeepInterval = 100 * time.Millisecond
	// trailingEntries stay in the log after a snapshot, for a master that lags a little.
	trailingEntries = 64
	diskTimeout     = time.Minute
	lockWait        = time.Second
)

var idKey = []byte("mrmini-id")

// A member is one of several masters.
type member struct {
	config       Config
	id, instance string // see masterpb.Status
	log          *raftboltdb.BoltStore
	snapshots    *raft.FileSnapshotStore
	store        *store
	joined       bool // it was in a group when it started

	// Set by Start.
	group *rungroup.Group
	peers *rpc.Masters // and itself
	port  *port
	board *board

	raft    atomic.Pointer[raft.Raft] // nil until there is a group to be in
	serving atomic.Uint64             // the term in which it serves, or 0
}

func openMember(cfg Config) (_ Master, err error) {
	if count := len(rpc.SplitAddresses(cfg.Masters)); count != rpc.SeveralMasters {
		return nil, fmt.Errorf("%s lists %d %ss: want 1 or %d",
			cfg.Masters, count, cfg.Format.Owner, rpc.SeveralMasters)
	}
	m := &member{config: cfg, instance: rand.Text()}
	dir := RaftDir(cfg.Path)
	// The file comes first, so that a lone master that still runs gains no raft directory.
	m.store, err = openStore(cfg.Path, cfg.Format)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, m.Close())
		}
	}()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if err := m.openLog(filepath.Join(dir, "log.db")); err != nil {
		return nil, err
	}
	if err := m.openSnapshots(dir); err != nil {
		return nil, err
	}
	return m, errors.Join(durable.SyncDir(dir), durable.SyncDir(filepath.Dir(dir)))
}

// openLog gives a new log a new id. A master that has lost its log has forgotten its
// votes, so it must not be taken for the member that cast them.
func (m *member) openLog(path string) error {
	options := &bolt.Options{Timeout: lockWait, NoFreelistSync: true, FreelistType: bolt.FreelistMapType}
	log, err := raftboltdb.New(raftboltdb.Options{Path: path, BoltOptions: options})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return fmt.Errorf("%s is in use: another %s runs on this directory", path, m.config.Format.Owner)
	} else if err != nil {
		return fmt.Errorf("%s: %w; if it is damaged, %s", path, err, refillRemedy)
	}
	m.log = log
	id, err := log.Get(idKey)
	if errors.Is(err, raftboltdb.ErrKeyNotFound) {
		id = []byte(rand.Text())
		err = log.Set(idKey, id)
	}
	m.id = string(id)
	return err
}

func (m *member) openSnapshots(dir string) (err error) {
	m.snapshots, err = raft.NewFileSnapshotStoreWithLogger(dir, 1, m.raftLogger())
	if err != nil {
		return err
	}
	// Raft leaves behind the snapshots that a crash interrupted.
	entries, err := os.ReadDir(filepath.Join(dir, "snapshots"))
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".tmp" {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, "snapshots", entry.Name())))
		}
	}
	if err != nil {
		return err
	}
	whole, err := m.snapshots.List()
	m.joined = len(whole) > 0 // Every member's log begins with a snapshot.
	return err
}

func (m *member) Close() error {
	err := m.store.close()
	if m.log != nil {
		err = errors.Join(err, m.log.Close())
	}
	return err
}

func (m *member) Start(group *rungroup.Group, listener net.Listener) (err error) {
	m.group, m.store.fail = group, group.Fail
	m.peers, err = m.config.Key.WatchMasters(m.config.Masters)
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	group.Defer(func() error {
		m.peers.Close()
		return nil
	})
	if err := m.registerMetrics(); err != nil {
		return errors.Join(err, listener.Close())
	}
	m.board = newBoard(m.status)
	m.port = newPort(listener, m.config, m.board)
	group.Go(m.board.keepCurrent)
	group.Go(m.logAbsences)
	group.Go(m.run)
	group.Serve(m.port, listener)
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
	entries := strictLog{m.log, m.group.Fail}
	consensus, err := raft.NewRaft(m.raftConfig(), m.store, entries, m.log, m.snapshots, transport)
	if err != nil {
		return fmt.Errorf("%s: %w; if it is damaged, %s", RaftDir(m.config.Path), err, refillRemedy)
	}
	m.raft.Store(consensus)
	var upkeep sync.WaitGroup
	upkeep.Go(func() { sleep.Every(ctx, upkeepInterval, m.admit) })
	upkeep.Go(func() { sleep.Every(ctx, upkeepInterval, m.compact) })
	if err := m.lead(ctx, consensus); err != nil {
		m.group.Fail(err)
	}
	upkeep.Wait() // first, since a Raft that has shut down may leave a future unanswered
	return consensus.Shutdown().Error()
}

func (m *member) raftConfig() *raft.Config {
	config := raft.DefaultConfig()
	config.LocalID, config.Logger = raft.ServerID(m.id), m.raftLogger()
	config.HeartbeatTimeout = leaderTimeout
	config.ElectionTimeout = leaderTimeout
	config.LeaderLeaseTimeout = leaderTimeout
	config.CommitTimeout = leaderTimeout / 2 // how often an idle leader tells the others what is committed
	config.TrailingLogs = trailingEntries
	config.SnapshotThreshold = math.MaxUint64 // Raft counts entries, and compact counts bytes.
	config.ShutdownOnRemove = false           // A member that was removed by mistake is admitted again.
	return config
}

// raftLogger puts all that Raft says at the debug level. It calls many things errors
// that are routine, such as finding that a new member needs a snapshot.
func (m *member) raftLogger() hclog.Logger {
	output := m.config.Log.StandardWriter(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug})
	return hclog.New(&hclog.LoggerOptions{Name: "raft", Output: output, DisableTime: true})
}

// A strictLog stops a master whose disk refuses an entry. Raft would keep it as a
// member that looks well, and holds nothing new.
type strictLog struct {
	raft.LogStore
	fail func(error)
}

func (l strictLog) StoreLogs(entries []*raft.Log) error {
	defer failIfDiskHangs(l.fail).Stop()
	err := l.LogStore.StoreLogs(entries)
	if err != nil {
		l.fail(fmt.Errorf("cannot write the replicated log: %w", err))
	}
	return err
}

// failIfDiskHangs stops the master, unless the timer is stopped first. Raft's
// heartbeats need no disk, so a leader whose disk hangs would lead for ever.
func failIfDiskHangs(fail func(error)) *time.Timer {
	return time.AfterFunc(diskTimeout, func() { fail(fmt.Errorf("a write to the disk has taken %v", diskTimeout)) })
}

// compact cuts the log short once that is worth a copy of the file.
func (m *member) compact(context.Context) {
	if !m.store.takeSnapshotDue() {
		return
	}
	if err := m.raft.Load().Snapshot().Error(); err != nil && !errors.Is(err, raft.ErrRaftShutdown) {
		m.config.Log.Warn("cannot compact the replicated log", "error", err)
	}
}
