package blockmap

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mrmini/mrmini/proto/hdfspb"
)

const (
	size     = 100
	stored   = hdfspb.Replica_STORED
	verified = hdfspb.Replica_VERIFIED
	corrupt  = hdfspb.Replica_CORRUPT
	gone     = hdfspb.Replica_GONE
)

// A story drives a map whose files, numbered from 1, have one block each.
type story struct {
	*Map
	t        *testing.T
	sessions map[string]*Session
}

// restarted returns a map that knows of members and of a file for each replication.
func restarted(t *testing.T, members string, replications ...uint32) *story {
	s := &story{t: t, sessions: map[string]*Session{}, Map: New(Config{
		Heartbeat: time.Second, Expiry: 30 * time.Second, Lease: time.Minute, SafeModeLimit: 10 * time.Second,
		CopyStreams: 1, Log: hclog.NewNullLogger(),
	})}
	s.AddIssued(1000)
	for name := range strings.FieldsSeq(members) {
		s.AddMember(&hdfspb.Member{Name: name, Host: name})
	}
	for i, replication := range replications {
		s.AddFile(&hdfspb.Entry{Id: uint64(i + 1), Size: size, BlockSize: size, Replication: replication}, nil)
	}
	return s
}

func (s *story) join(name string, files ...uint64) {
	s.sessions[name] = s.Connect(&hdfspb.Registration{Name: name})
	s.report(name, stored, files...)
}

func (s *story) leave(name string) {
	s.Disconnect(s.sessions[name])
	delete(s.sessions, name)
}

func (s *story) beat(name string, beat *hdfspb.Heartbeat) {
	beat.Reported = true
	if err := s.Heartbeat(s.sessions[name], beat); err != nil {
		s.t.Fatal(err)
	}
}

func (s *story) report(name string, state hdfspb.Replica_State, files ...uint64) {
	beat := &hdfspb.Heartbeat{}
	for _, file := range files {
		beat.Replicas = append(beat.Replicas, &hdfspb.Replica{Block: &hdfspb.BlockID{File: file}, State: state, Length: size})
	}
	s.beat(name, beat)
}

func (s *story) copied(name string, file uint64) { s.report(name, stored, file) }

// pass lets seconds go by, in which the connected datanodes send heartbeats.
func (s *story) pass(seconds int) {
	for range seconds {
		s.Tick(time.Second)
		for name := range s.sessions {
			s.report(name, stored)
		}
	}
}

func (s *story) orders() (orders []string) {
	for name, session := range s.sessions {
		for _, order := range session.TakeOrders() {
			switch {
			case order.GetDelete() != nil:
				orders = append(orders, fmt.Sprint(name, " delete ", order.GetDelete().GetFile()))
			case order.GetVerify() != nil:
				orders = append(orders, fmt.Sprint(name, " verify ", order.GetVerify().GetFile()))
			default:
				orders = append(orders, fmt.Sprint(name, " copy ", order.GetCopy().GetId().GetFile()))
			}
		}
	}
	slices.Sort(orders)
	return orders
}

func (s *story) expect(want ...string) {
	s.t.Helper()
	if got := s.orders(); !slices.Equal(got, want) {
		s.t.Fatalf("got orders %q, want %q", got, want)
	}
}

func TestCopiesWaitForExpiry(t *testing.T) {
	s := restarted(t, "a b c", 2)
	s.join("a", 1)
	s.join("b", 1)
	s.join("c")
	s.leave("a")
	s.pass(30)
	s.expect()
	s.pass(1)
	s.expect("c copy 1")
	s.copied("c", 1)
	if health := s.Health(); health.GetUnderReplicated() != 0 || health.GetBlocks() != 1 {
		t.Errorf("got %v, want a healthy block", health)
	}
}

func TestCopiesAreThrottledAndTheMostEndangeredGoFirst(t *testing.T) {
	s := restarted(t, "a b c", 3, 3, 3, 3)
	s.join("a", 1, 2, 3, 4)
	s.join("b", 1, 2, 3, 4)
	s.join("c", 2, 3, 4)
	s.report("c", gone, 2, 3, 4)
	s.expect("c copy 1")
	s.report("b", gone, 3)
	s.expect("b copy 3")
	for _, step := range [][2]uint64{{1, 3}, {3, 2}, {2, 4}} {
		s.copied("c", step[0])
		s.expect(fmt.Sprint("c copy ", step[1]))
	}
}

func TestAFailedOrStuckCopyIsTriedAgain(t *testing.T) {
	s := restarted(t, "a b", 2)
	s.join("a", 1)
	s.join("b")
	s.expect("b copy 1")
	s.report("b", hdfspb.Replica_COPY_FAILED, 1)
	s.expect()
	s.pass(1)
	s.expect("b copy 1")
	s.pass(302)
	s.expect("b copy 1")
}

func TestOneDatanodeAtATimeMakesTheCopyThatABlockLacks(t *testing.T) {
	s := restarted(t, "a b c", 2)
	s.join("a", 1)
	s.join("b")
	s.join("c")
	first, other := "b", "c"
	if len(s.node(first).copying) == 0 {
		first, other = other, first
	}
	s.pass(3)
	s.expect(first + " copy 1")
	s.report(first, hdfspb.Replica_COPY_FAILED, 1)
	s.expect(other + " copy 1")
	s.leave(other)
	s.pass(1)
	s.expect(first + " copy 1")
}

func TestACorruptReplicaIsReplacedAndTheOthersAreChecked(t *testing.T) {
	s := restarted(t, "a b", 2)
	s.join("a", 1)
	s.join("b", 1)
	s.report("a", corrupt, 1)
	s.expect("a copy 1", "b verify 1")
}

func TestAReplicaThatPassesALaterCheckCountsAgain(t *testing.T) {
	s := restarted(t, "a", 1)
	s.join("a", 1)
	s.report("a", corrupt, 1)
	before := s.Health().GetCorrupt()
	s.report("a", verified, 1)
	if after := s.Health().GetCorrupt(); before != 1 || after != 0 {
		t.Errorf("got %d corrupt blocks and then %d, want 1 and then 0", before, after)
	}
}

func TestNothingIsTrimmedUntilAKeeperIsVerified(t *testing.T) {
	for _, second := range []hdfspb.Replica_State{verified, corrupt} {
		s := restarted(t, "a b", 1)
		s.join("a", 1)
		s.join("b", 1)
		s.expect("a verify 1")
		s.report("a", corrupt, 1)
		s.expect("b verify 1")
		s.report("b", second, 1)
		if second == corrupt {
			s.pass(100)
			s.expect()
			continue
		}
		s.expect("a delete 1")
		s.report("a", verified, 1) // sent before the order came
		s.expect()
	}
}

func TestASuspectsReplicaIsNoReasonToTrim(t *testing.T) {
	s := restarted(t, "a b", 2)
	s.join("a", 1)
	s.join("b", 1)
	s.leave("a")
	s.SetReplication(1, 1)
	s.expect()
}

func TestAReportReplacesWhatWasKnown(t *testing.T) {
	s := restarted(t, "a b", 2)
	s.join("a", 1)
	s.join("b", 1)
	old := s.sessions["b"]
	s.join("b", 7)
	s.expect("b copy 1", "b delete 7")
	if s.Heartbeat(old, &hdfspb.Heartbeat{}) == nil {
		t.Error("an old session was heard")
	}
}

func TestAReplicaOfTheWrongLengthIsCorrupt(t *testing.T) {
	s := restarted(t, "a", 1)
	s.join("a")
	s.beat("a", &hdfspb.Heartbeat{Replicas: []*hdfspb.Replica{{Block: &hdfspb.BlockID{File: 1}, State: verified, Length: size - 1}}})
	if health := s.Health(); health.GetCorrupt() != 1 {
		t.Errorf("got %v, want a corrupt block", health)
	}
}

func TestAWritersWordIsChecked(t *testing.T) {
	s := restarted(t, "a b")
	s.join("a")
	s.join("b")
	entry := &hdfspb.Entry{Id: 1, Size: size, BlockSize: size, Replication: 2}
	s.AddUpload(entry)
	s.report("a", stored, 1)
	s.AddFile(entry, map[string]*hdfspb.CompleteRequest_Blocks{"a": {Indexes: []uint32{0}}, "b": {Indexes: []uint32{0}}})
	s.expect("b verify 1")
	s.report("b", gone, 1)
	s.expect("b copy 1")
}

func TestALeaseLastsWhileItIsRenewed(t *testing.T) {
	s := restarted(t, "")
	s.AddUpload(&hdfspb.Entry{Id: 1})
	s.AddUpload(&hdfspb.Entry{Id: 2})
	s.pass(40)
	s.Renew(1)
	s.pass(40)
	if got := s.Expired(); !slices.Equal(got, []uint64{2}) {
		t.Errorf("got expired uploads %v, want only 2", got)
	}
}

func TestSafeModeEnds(t *testing.T) {
	for name, test := range map[string]struct {
		reports map[string][]uint64
		seconds int
	}{
		"at once when all have reported":  {map[string][]uint64{"a": {1}, "b": {}}, 0},
		"soon when every block is there":  {map[string][]uint64{"a": {1, 2}}, 2},
		"at the limit if blocks are gone": {map[string][]uint64{"a": {1}}, 10},
	} {
		s, seconds := restarted(t, "a b", 1, 1), 0
		for node, files := range test.reports {
			s.join(node, files...)
		}
		for ; s.SafeMode() != "" && seconds < 100; seconds++ {
			s.pass(1)
		}
		if seconds != test.seconds {
			t.Errorf("%s: got %d s, want %d", name, seconds, test.seconds)
		}
	}
}

func TestASilentDatanodeGetsNoBlocksUntilItSpeaks(t *testing.T) {
	s := restarted(t, "a b")
	s.join("a")
	s.join("b")
	s.AddUpload(&hdfspb.Entry{Id: 1})
	place := func(avoid ...string) (names string) {
		for _, at := range s.Place(1, "b", avoid) {
			names += at.GetDatanode()
		}
		return names
	}
	s.Tick(5 * time.Second)
	s.report("a", stored)
	silent := place()
	s.report("b", stored)
	if got, want := []string{silent, place(), place("b"), place("a", "b")}, []string{"a", "ba", "a", "ba"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWaitingCopiesDoNotGrowWithTheDatanodes(t *testing.T) {
	const datanodes, blocks = 20, 1000
	var names []string
	for i := range datanodes {
		names = append(names, fmt.Sprint("n", i))
	}
	s := restarted(t, strings.Join(names, " "), slices.Repeat([]uint32{2}, blocks)...)
	var files []uint64
	for file := range uint64(blocks) {
		files = append(files, file+1)
	}
	s.join(names[0], files...)
	for _, name := range names[1:] {
		s.join(name)
	}
	var waiting int
	for _, n := range s.nodes {
		waiting += len(n.toCopy.waiting)
	}
	if copying := len(s.orders()); copying != datanodes-1 || waiting > 3*blocks {
		t.Errorf("got %d copies and %d places in queues, want %d and at most %d", copying, waiting, datanodes-1, 3*blocks)
	}
}
