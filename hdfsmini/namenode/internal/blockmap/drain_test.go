package blockmap

import (
	"strings"
	"testing"

	"github.com/mrmini/mrmini/proto/hdfspb"
)

func (s *story) needs(name string) string {
	return strings.Join(s.neededFor(s.node(name)), "; ")
}

// expectNeeds is about "a", the datanode that these stories drain.
func (s *story) expectNeeds(want string) {
	s.t.Helper()
	if got := s.needs("a"); !strings.HasPrefix(got, want) || want == "" && got != "" {
		s.t.Fatalf("a is needed for %q, want %q", got, want)
	}
}

func TestADrainMovesTheOnlyReplicaAndReadsItBack(t *testing.T) {
	s := restarted(t, "a b", 1)
	s.join("a", 1)
	s.join("b")
	s.SetDraining("a", true)
	s.expect("b copy 1")
	if health := s.Health(); health.GetMissing()+health.GetUnderReplicated() > 0 {
		t.Errorf("got %v, want a healthy block", health)
	}
	s.copied("b", 1)
	s.expect("b verify 1")
	s.expectNeeds("1 block to move")
	s.report("b", verified, 1)
	s.expect("a delete 1")
	s.expectNeeds("")
}

func TestADrainDoesNotCountOnARottenReplica(t *testing.T) {
	s := restarted(t, "a b", 2)
	s.join("a", 1)
	s.join("b", 1)
	s.SetDraining("a", true)
	s.expect("b verify 1")
	s.report("b", corrupt, 1)
	s.expect("a verify 1", "b copy 1")
	s.expectNeeds("1 block to move")
}

func TestADrainWaitsForUploadsThatBeganBeforeIt(t *testing.T) {
	s := restarted(t, "a b")
	s.join("a")
	s.join("b")
	s.AddUpload(&hdfspb.Entry{Id: 1, BlockSize: size})
	s.SetDraining("a", true)
	s.AddUpload(&hdfspb.Entry{Id: 2, BlockSize: size})
	if placed := s.Place(2, "a", []string{"b"}); len(placed) != 1 || placed[0].GetDatanode() != "b" {
		t.Errorf("a new block may go to %v", placed)
	}
	s.expectNeeds("1 file still being written")
	s.AddFile(&hdfspb.Entry{Id: 1, Size: size, BlockSize: size, Replication: 1},
		map[string]*hdfspb.CompleteRequest_Blocks{"a": {Indexes: []uint32{0}}})
	s.expectNeeds("1 block to move")
}

func TestADatanodeThatHasNotReportedMayHoldWhatIsMissing(t *testing.T) {
	s := restarted(t, "a b", 1)
	s.SetDraining("a", true)
	s.join("b")
	s.expectNeeds("the NameNode is in safe mode")
	s.pass(11)
	s.expectNeeds("1 block with no good replica")
}

func TestADrainIsRefusedWithNowhereToGo(t *testing.T) {
	s := restarted(t, "a b c", 2)
	s.join("a", 1)
	s.join("b", 1)
	s.join("c")
	expect := func(host, want string) {
		t.Helper()
		warnings, err := s.CheckDrain(host)
		got := strings.Join(warnings, "; ")
		if err != nil {
			got = "refused: " + err.Error()
		}
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("draining %s: got %q, want %q", host, got, want)
		}
	}
	expect("a", "they need 100 B, and the other datanodes have 0 B")
	s.beat("c", &hdfspb.Heartbeat{Usage: &hdfspb.Usage{FreeBytes: size}})
	expect("a", "")
	s.leave("c")
	expect("a", "not live: c on c")
	if _, err := s.CheckForget("b"); err == nil {
		t.Error("a live datanode may be forgotten")
	}
	s.Forget("c")
	expect("a", "1 block will have fewer replicas")
	s.SetDraining("a", true)
	expect("b", "no datanode would be left")
}
