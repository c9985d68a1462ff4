package replicate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	"go.uber.org/goleak"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/mrmini/mrmini/internal/base/boltfile"
	"github.com/mrmini/mrmini/internal/base/rungroup"
	"github.com/mrmini/mrmini/internal/rpc"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var testBucket = []byte("test")

func testFormat(version int) boltfile.Format {
	return boltfile.Format{
		Owner: "Tester", Version: version,
		Init: func(tx *boltfile.Tx) error {
			_, err := tx.CreateBucket(testBucket)
			return err
		},
		Upgrade: func(tx *boltfile.Tx, _ int) error {
			_, err := tx.CreateBucket([]byte("added")) // which fails if it is done twice
			return errors.Join(err, setValue(tx, "upgraded", "yes"))
		},
	}
}

func setValue(tx *boltfile.Tx, key, value string) error {
	return boltfile.Put(tx.Bucket(testBucket), []byte(key), wrapperspb.String(value))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func waitUntil(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited a minute until %s", what)
		}
	}
}

// A trio is three masters in this process, whose service only hands the test its term.
type trio struct {
	t       *testing.T
	key     *rpc.Key
	format  boltfile.Format
	masters [3]testMaster
}

type testMaster struct {
	path   string
	socket *os.File // keeps its port while it is stopped
	member *member  // nil while it is stopped
	term   atomic.Pointer[Term]
	link   sync.RWMutex // while it is locked, no long message reaches the master
}

func newTrio(t *testing.T) *trio {
	t.Parallel()
	keyFile := filepath.Join(t.TempDir(), "key")
	check(t, rpc.CreateKey(keyFile))
	key, err := rpc.LoadKey(keyFile)
	check(t, err)
	r := &trio{t: t, key: key, format: testFormat(1)}
	for i := range r.masters {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		check(t, err)
		r.masters[i].path = filepath.Join(t.TempDir(), "test.db")
		r.masters[i].socket, err = listener.File()
		check(t, errors.Join(err, listener.Close()))
	}
	t.Cleanup(func() {
		for i := range r.masters {
			r.stop(i)
			r.masters[i].socket.Close()
		}
	})
	return r
}

func (r *trio) listen(i int) net.Listener {
	listener, err := net.FileListener(r.masters[i].socket)
	check(r.t, err)
	return listener
}

type gatedListener struct {
	net.Listener
	gate *sync.RWMutex
}

func (l gatedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return &gatedConn{Conn: conn, gate: l.gate}, err
}

type gatedConn struct {
	net.Conn
	gate     *sync.RWMutex
	received int
}

func (c *gatedConn) Read(p []byte) (int, error) {
	if c.received > 512<<10 {
		c.gate.RLock()
		defer c.gate.RUnlock()
	}
	n, err := c.Conn.Read(p)
	c.received += n
	return n, err
}

func (r *trio) start(numbers ...int) {
	var addresses []string
	for i := range r.masters {
		listener := r.listen(i)
		addresses = append(addresses, listener.Addr().String())
		listener.Close()
	}
	for _, i := range numbers {
		group := rungroup.New()
		m, err := openMember(group, Config{
			Path: r.masters[i].path, Format: r.format, Masters: strings.Join(addresses, ","), Key: r.key,
			Log: hclog.New(&hclog.LoggerOptions{Name: fmt.Sprint(i), Output: r.t.Output()}),
			Serve: func(service *rungroup.Group, term Term) error {
				service.Serve(r.key.NewServer(hclog.NewNullLogger(), term.ServerOptions...), term.Listener)
				r.masters[i].term.Store(&term)
				return nil
			},
		})
		check(r.t, err)
		check(r.t, m.start(gatedListener{r.listen(i), &r.masters[i].link}))
		r.masters[i].member = m
	}
}

func (r *trio) stop(numbers ...int) {
	for _, i := range numbers {
		if m := r.masters[i].member; m != nil {
			r.masters[i].member = nil
			check(r.t, m.group.Stop())
		}
	}
}

func (r *trio) wipe(i int) {
	r.stop(i)
	dir := filepath.Dir(r.masters[i].path)
	check(r.t, errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)))
}

// fatalError waits for a master to stop by itself.
func (r *trio) fatalError(i int) error {
	group := r.masters[i].member.group
	waitUntil(r.t, "it fails", func() bool { return group.Err() != nil })
	r.masters[i].member = nil
	return group.Stop()
}

func (r *trio) leader() (leader int) {
	waitUntil(r.t, "one leads", func() bool {
		for leader = range r.masters {
			if m := r.masters[leader].member; m != nil && m.status().Serving {
				return true
			}
		}
		return false
	})
	return leader
}

// settle waits until all three vote, and nobody else.
func (r *trio) settle() {
	waitUntil(r.t, "all three vote", func() bool {
		for i := range r.masters {
			voters := r.masters[i].member.status().Voters
			for j := range r.masters {
				if len(voters) != 3 || !slices.Contains(voters, r.masters[j].member.id) {
					return false
				}
			}
		}
		return true
	})
}

// set tries again if a busy machine costs the leader its term.
func (r *trio) set(key, value string) {
	waitUntil(r.t, "the change is made", func() bool {
		file := r.masters[r.leader()].term.Load().File
		return file.Update(func(tx *boltfile.Tx) error { return setValue(tx, key, value) }) == nil
	})
}

// awaitValue waits until a master's own file has a value.
func (r *trio) awaitValue(i int, key, want string) {
	r.t.Helper()
	waitUntil(r.t, fmt.Sprint("master ", i, " has ", key), func() bool {
		file, got := r.masters[i].member.store.file.Load(), &wrapperspb.StringValue{}
		return file != nil && file.View(func(tx *boltfile.Tx) error {
			return boltfile.Decode([]byte(key), tx.Bucket(testBucket).Get([]byte(key)), got)
		}) == nil && got.Value == want
	})
}

func (r *trio) writeLoneFile(i int, key, value string) {
	file, err := boltfile.Open(r.masters[i].path, r.format)
	check(r.t, err)
	check(r.t, errors.Join(file.Update(func(tx *boltfile.Tx) error { return setValue(tx, key, value) }), file.Close()))
}

func TestALoneFileOutlivesEveryDiskThatItWasOn(t *testing.T) {
	r := newTrio(t)
	r.writeLoneFile(2, "old", "kept")
	r.start(0, 1, 2)
	for i := range r.masters {
		r.settle()
		r.set(fmt.Sprint("before ", i), "kept")
		forgotten := r.masters[i].member.id
		r.wipe(i)
		r.start(i)
		if r.masters[i].member.id == forgotten {
			t.Fatal("a master that has forgotten its votes came back as the member that cast them")
		}
	}
	r.settle()
	for i := range r.masters {
		for _, key := range []string{"old", "before 0", "before 1", "before 2"} {
			r.awaitValue(i, key, "kept")
		}
	}
}

func TestAMinorityChangesAndConfirmsNothing(t *testing.T) {
	r := newTrio(t)
	r.start(0, 1, 2)
	r.settle()
	leader := r.leader()
	term := r.masters[leader].term.Load()
	others := []int{(leader + 1) % 3, (leader + 2) % 3}
	r.stop(others...)
	if term.Confirm(t.Context()) == nil {
		t.Error("a leader without followers confirmed its lead")
	}
	if term.File.Update(func(tx *boltfile.Tx) error { return setValue(tx, "key", "alone") }) == nil {
		t.Error("a leader without followers made a change")
	}
	r.start(others...)
	r.set("key", "together")
	if term.File.Update(func(tx *boltfile.Tx) error { return setValue(tx, "key", "late") }) == nil {
		t.Error("a term that was over made a change")
	}
	r.awaitValue(leader, "key", "together")
}

func TestAYesFromBeforeAFreezeDoesNotCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		confirm := promptly(func(context.Context) error {
			if time.Since(began) > 0 {
				return errDeposed
			}
			time.Sleep(time.Minute) // with the answer on its way
			return nil
		})
		if err := confirm(t.Context()); !errors.Is(err, errDeposed) {
			t.Errorf("got %v, want %v", err, errDeposed)
		}
	})
}

func TestWipedMastersFoundNoSecondGroup(t *testing.T) {
	r := newTrio(t)
	r.start(0, 1, 2)
	r.settle()
	r.stop(0)
	r.wipe(1)
	r.wipe(2)
	r.start(1, 2)
	m := r.masters[1].member
	ctx, cancel := context.WithTimeout(t.Context(), askTimeout)
	defer cancel()
	if awaited, err := m.joinOrFound(m.peers.AskAll(ctx), nil); !strings.Contains(awaited, "an answer from") {
		t.Errorf("got %q and %v, want it to wait for the master that has the data", awaited, err)
	}
	if m.store.hasFile() || r.masters[2].member.store.hasFile() {
		t.Error("an empty master made a file of its own")
	}
}

func TestNoFileIsOverwrittenByJoining(t *testing.T) {
	r := newTrio(t)
	r.start(0, 1, 2)
	r.settle()
	r.wipe(1)
	r.writeLoneFile(1, "precious", "yes")
	r.start(1)
	if err := r.fatalError(1); err == nil || !strings.Contains(err.Error(), "empty the directory") {
		t.Errorf("got %v, want a refusal to join", err)
	}

	r.stop(0)
	_, err := Start(Config{Path: r.masters[0].path, Format: r.format})
	if err == nil || !strings.Contains(err.Error(), "one of several") {
		t.Errorf("a member's file was opened alone with the error %v", err)
	}
}

func TestTheLogStaysBoundedAndALaggardGetsASnapshot(t *testing.T) {
	if testing.Short() {
		t.Skip("runs without -short")
	}
	const valueSize, changes = 64 << 10, 1000
	r := newTrio(t)
	r.start(0, 1, 2)
	r.settle()
	laggard := (r.leader() + 1) % 3
	r.stop(laggard)
	active := r.masters[(laggard+1)%3].member
	for i := range changes {
		r.set("key", fmt.Sprint(i, strings.Repeat("x", valueSize)))
		waitUntil(t, "upkeep has had its turn", func() bool { return active.store.logged.Load() < 2*leastLog })
	}
	r.set("key", "last")
	r.start(laggard)
	r.awaitValue(laggard, "key", "last")

	var size int64
	check(t, filepath.WalkDir(filepath.Dir(active.config.Path), func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Stat(path); err == nil {
			size += info.Size()
		}
		return nil
	}))
	if written := int64(valueSize * changes); size > written*3/4 {
		t.Errorf("the directory has %d bytes, after %d were written to one key", size, written)
	}
}

func TestEveryCopyIsUpgradedOnce(t *testing.T) {
	r := newTrio(t)
	r.start(0, 1, 2)
	r.settle()
	r.stop(0, 1, 2)
	r.format = testFormat(2)
	r.start(0, 1, 2)
	r.set("after", "yes")
	for i := range r.masters {
		r.awaitValue(i, "upgraded", "yes")
		r.awaitValue(i, "after", "yes")
	}
}

func creating(bucket string) []boltfile.Write {
	return []boltfile.Write{{Op: boltfile.OpCreateBucket, Key: []byte(bucket)}}
}

func TestEntriesThatAreStaleRepeatedOrDamagedChangeNothing(t *testing.T) {
	s, err := openStore(filepath.Join(t.TempDir(), "test.db"), testFormat(1))
	check(t, err)
	var fatal error
	s.disk = &disk{fail: func(err error) { fatal = err }}
	check(t, s.found(position{group: "group", index: 1}, nil))
	defer s.close()
	creation := func(index, workedOutIn uint64, name string) *raft.Log {
		data, err := encodeChange(workedOutIn, new(s.position().digest), creating(name))
		check(t, err)
		return &raft.Log{Index: index, Term: 5, Data: data}
	}
	damaged := creation(4, 5, "damaged")
	damaged.Data[3] ^= 1
	outcomes := []any{
		s.Apply(creation(2, 5, "made")), s.Apply(creation(2, 5, "made")), s.Apply(creation(3, 4, "stale")),
		s.Apply(damaged), s.Apply(creation(5, 5, "after the damage")),
	}
	if want := []any{nil, nil, errStale, fatal, fatal}; !slices.Equal(outcomes, want) || fatal == nil {
		t.Errorf("got %v, want %v", outcomes, want)
	}
	check(t, s.file.Load().View(func(tx *boltfile.Tx) error {
		for _, name := range []string{"made", "stale", "damaged", "after the damage"} {
			if exists := tx.Bucket([]byte(name)) != nil; exists != (name == "made") {
				t.Errorf("bucket %q exists: %v", name, exists)
			}
		}
		return nil
	}))
}
