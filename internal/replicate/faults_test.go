package replicate

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/mrmini/mrmini/internal/base/boltfile"
	"github.com/mrmini/mrmini/internal/rpc"
)

func checkSays(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got %v, want an error with %q", err, word)
		}
	}
}

// settledTrio returns three masters that all hold a first change.
func settledTrio(t *testing.T) *trio {
	r := newTrio(t)
	r.start(0, 1, 2)
	r.settle()
	r.set("first", "yes")
	for i := range r.masters {
		r.awaitValue(i, "first", "yes")
	}
	return r
}

func TestACopyThatDiffersStopsUntilItIsRefilled(t *testing.T) {
	for _, changed := range []bool{false, true} {
		t.Run(fmt.Sprint("changed meanwhile: ", changed), func(t *testing.T) {
			r := settledTrio(t)
			odd := (r.leader() + 1) % 3
			r.stop(odd)
			r.writeLoneFile(odd, "first", "no")
			if changed {
				r.set("unrelated", "yes")
			}
			r.leader()
			r.start(odd)
			checkSays(t, r.fatalError(odd), "differs from the other masters'", "move this master's directory aside")
			r.wipe(odd)
			r.start(odd)
			r.awaitValue(odd, "first", "yes")
		})
	}
}

func TestALeaderWhoseCopyDiffersServesNothingAndIsOutvoted(t *testing.T) {
	r := settledTrio(t)
	odd := r.leader()
	second, third := (odd+1)%3, (odd+2)%3
	r.stop(second) // so that its log is the shorter, and the odd one wins
	r.set("later", "yes")
	r.stop(odd, third)
	r.writeLoneFile(odd, "first", "no")
	r.start(odd, second)
	peers := r.masters[odd].member.peers
	waitUntil(t, "callers are told why nobody leads", func() bool {
		statuses := peers.Statuses()
		if rpc.Leader(statuses) >= 0 {
			t.Fatal("a copy that no other agrees with is served")
		}
		return strings.Contains(peers.WhyNoLeader(statuses).Error(), "copies that differ")
	})
	r.start(third)
	checkSays(t, r.fatalError(odd), "differs from the other masters'")
	r.set("after", "yes")
	r.awaitValue(second, "first", "yes")
}

func TestTwoLostLogsAreALostMajority(t *testing.T) {
	r := settledTrio(t)
	r.stop(0, 1, 2)
	for _, i := range []int{1, 2} {
		check(t, os.Truncate(filepath.Join(RaftDir(r.masters[i].path), "log.db"), 0))
	}
	r.start(0, 1, 2)
	peers := r.masters[0].member.peers
	waitUntil(t, "callers are told so", func() bool {
		statuses := peers.Statuses()
		return errors.Is(peers.WhyNoLeader(statuses), rpc.ErrMajorityLost)
	})
}

func TestAStoredEntryWithoutADigestIsApplied(t *testing.T) {
	s, err := openStore(filepath.Join(t.TempDir(), "test.db"), testFormat(1))
	check(t, err)
	s.disk = &disk{fail: func(err error) { t.Error(err) }}
	check(t, s.found(position{group: "group", index: 1}, nil))
	defer s.close()
	data, err := encodeChange(5, nil, creating("made"))
	check(t, err)
	if outcome := s.Apply(&raft.Log{Index: 2, Term: 5, Data: data}); outcome != nil || s.position().index != 2 {
		t.Errorf("got %v, and the file is at %d", outcome, s.position().index)
	}
}

func TestALeaderWhoseOnlyStandbyLagsSaysSo(t *testing.T) {
	r := settledTrio(t)
	leader := r.leader()
	slow, m := (leader+1)%3, r.masters[leader].member
	r.stop((leader + 2) % 3)
	r.masters[slow].link.Lock()
	long, outcome := strings.Repeat("x", 1<<20), make(chan error)
	go func() {
		outcome <- r.masters[leader].term.Load().File.Update(func(tx *boltfile.Tx) error { return setValue(tx, "long", long) })
	}()
	waitUntil(t, "callers are told why nobody leads", func() bool {
		statuses := m.peers.Statuses()
		reason := m.peers.WhyNoLeader(statuses).Error()
		return rpc.Leader(statuses) < 0 && strings.Contains(reason, "no majority") && strings.Contains(reason, "behind")
	})
	r.masters[slow].link.Unlock()
	<-outcome
	r.set("after", "yes")
	r.awaitValue(slow, "after", "yes")
}

func TestALeaderWhoseDiskIsStuckIsReplaced(t *testing.T) {
	r := settledTrio(t)
	stuck := r.leader()
	m := r.masters[stuck].member
	defer m.disk.timeWrite()()
	waitUntil(t, "another leads", func() bool { return r.leader() != stuck })
	check(t, m.group.Err())
}

func TestAMasterWhoseLogFailsStopsWithTheReason(t *testing.T) {
	for role, offset := range map[string]int{"leader": 0, "standby": 1} {
		t.Run(role, func(t *testing.T) {
			r := settledTrio(t)
			leader := r.leader()
			broken := (leader + offset) % 3
			check(t, r.masters[broken].member.log.Close())
			if broken != leader {
				r.stop(leader) // so that the first write to fail is that of a new term
			}
			checkSays(t, r.fatalError(broken), "log.db")
		})
	}
}

func TestADamagedSnapshotIsMadeAgainForANewMember(t *testing.T) {
	for _, name := range []string{"state.bin", "meta.json"} {
		t.Run(name, func(t *testing.T) {
			r := settledTrio(t)
			wiped := (r.leader() + 1) % 3
			r.wipe(wiped)
			for i := range r.masters {
				files, _ := filepath.Glob(filepath.Join(RaftDir(r.masters[i].path), "snapshots", "*", name))
				for _, file := range files {
					check(t, os.WriteFile(file, []byte("damaged"), 0o600))
				}
			}
			r.start(wiped)
			r.awaitValue(wiped, "first", "yes")
		})
	}
}

func TestAMasterThatCannotStoreASnapshotStopsWithTheReason(t *testing.T) {
	r := settledTrio(t)
	m := r.masters[0].member
	check(t, errors.Join(os.RemoveAll(m.snapshots.dir), os.WriteFile(m.snapshots.dir, nil, 0o600)))
	m.store.demandSnapshot()
	checkSays(t, r.fatalError(0), "cannot write a snapshot", m.snapshots.dir)
}

func TestADamagedLogIsRefusedOrWhole(t *testing.T) {
	t.Parallel()
	const entries, pageSize = 100, 4096
	path := filepath.Join(t.TempDir(), "log.db")
	log, err := openLog(path, "Tester", &disk{})
	check(t, err)
	var stored []*raft.Log
	for i := range uint64(entries) {
		data, err := encodeChange(1, nil, creating(fmt.Sprint(i, strings.Repeat("x", 300))))
		check(t, err)
		stored = append(stored, &raft.Log{Index: i + 1, Term: 1, Data: data})
	}
	check(t, errors.Join(log.StoreLogs(stored), log.Close()))
	sound, err := os.ReadFile(path)
	check(t, err)

	random, refused := rand.New(rand.NewPCG(1, 2)), 0
	for try := range 150 {
		damaged := bytes.Clone(sound)
		// The first two pages are bbolt's headers, of which it takes a bad one for a torn write.
		at := 2*pageSize + random.IntN(16*pageSize)
		switch try % 3 {
		case 0:
			damaged = damaged[:at]
		case 1:
			clear(damaged[at/pageSize*pageSize:][:pageSize])
		case 2:
			damaged[at] ^= 0x40
		}
		check(t, os.WriteFile(path, damaged, 0o600))
		log, err := openLog(path, "Tester", &disk{})
		if err == nil {
			err = log.verify(0)
			for _, want := range stored {
				var got raft.Log
				if err == nil && (log.read(want.Index, &got) != nil || !bytes.Equal(got.Data, want.Data)) {
					t.Errorf("try %d: entry %d has changed unnoticed", try, want.Index)
				}
			}
			check(t, log.Close())
		}
		if err != nil {
			refused++
			checkSays(t, err, path+" is damaged", "move this master's directory aside")
		}
	}
	if refused < 50 {
		t.Errorf("only %d of the damaged logs were refused", refused)
	}
}

func TestRaftsErrorsAreWarnedOfOnce(t *testing.T) {
	var output strings.Builder
	log := newRaftLogger(hclog.New(&hclog.LoggerOptions{Output: &output, DisableTime: true}))
	log.Info("entering follower state")
	log.Error("failed to get log", "error", raft.ErrLogNotFound)
	log.Error("failed to accept connection", "error", net.ErrClosed)
	for range 2 {
		log.With("id", 7).Error("failed to send snapshot", "error", errors.New("broken"))
	}
	if got, want := output.String(), "[WARN]  raft: failed to send snapshot: id=7 error=broken\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
