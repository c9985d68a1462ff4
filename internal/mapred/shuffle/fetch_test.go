package shuffle

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// Numbers of records: one that is copied from the own tracker, and one that is
// borrowed, and takes several messages.
const small, large = 3, 6000

func TestFetchGivesValuesInMapOrder(t *testing.T) {
	const maps = 3*fanIn + 10
	r := newRig(t, maps)
	trackers := []*tracker{r.own, r.newTracker("a"), r.newTracker("b")}
	outputs := make([]*output, maps)
	for i := range outputs {
		n := i % 11
		if i%50 == 0 {
			n = large
		}
		outputs[i] = r.runMap(trackers[i%3], i, n, "")
	}
	backwards := slices.Clone(outputs)
	slices.Reverse(backwards)
	r.start()
	r.announce(backwards[:100]...)
	if state := r.awaitHeld(100); !state.Waiting || state.InputBytes == 0 {
		t.Errorf("while maps still run: got %+v", state)
	}
	r.announce(backwards[100:]...)
	r.wantInput(outputs...)
	if got := r.input.Counters; got.Get(pb.StandardCounter_SHUFFLED_MAPS) != maps ||
		got.Get(pb.StandardCounter_SPILLED_RECORDS) == 0 || got.Get(pb.StandardCounter_FAILED_SHUFFLE) != 0 {
		t.Errorf("got %+v, want %d maps, some spilled records and no failure", got, maps)
	}
	if own, a := r.own.requests.Load(), trackers[1].requests.Load(); own != 0 || a != 2 {
		t.Errorf("got %d requests to the own tracker and %d to another, want 0 and 2", own, a)
	}
}

func TestFetchWithNoMaps(t *testing.T) {
	r := newRig(t, 0)
	r.start()
	r.wantInput()
}

func TestFetchReplacesWhatItHolds(t *testing.T) {
	r := newRig(t, 5)
	a := r.newTracker("a")
	kept := r.runMap(a, 3, small, "")
	r.announce(r.runMap(a, 0, small, "old"), r.runMap(r.own, 1, large, "old"), r.runMap(a, 2, small, ""), kept)
	r.start()
	r.awaitHeld(4)
	remade := r.runMap(a, 3, small, "")
	must(t, os.Remove(remade.path)) // the same version is not fetched again
	outputs := []*output{r.runMap(a, 0, small, "new"), r.runMap(a, 1, small, "new"), {MapOutput: &pb.MapOutput{Map: 2, Dropped: true}}, remade, r.runMap(a, 4, small, "")}
	r.announce(outputs...)
	r.wantInput(outputs...)
	if got := r.input.Counters.Get(pb.StandardCounter_SHUFFLED_MAPS); got != 4 {
		t.Errorf("got %d shuffled maps, want 4", got)
	}
}

func TestFetchOutlastsABrokenWatch(t *testing.T) {
	r := newRig(t, 2)
	a := r.newTracker("a")
	first, second := r.runMap(a, 0, small, ""), r.runMap(a, 1, small, "")
	r.announce(first)
	r.start()
	r.awaitHeld(1)
	r.jobTracker.change(func() { r.jobTracker.breaks++ })
	r.announce(second)
	r.wantInput(first, second)
	if got := a.requests.Load(); got != 2 {
		t.Errorf("got %d requests, want one for each map", got)
	}
}

func TestFetchEndsWithItsJob(t *testing.T) {
	r := newRig(t, 1)
	r.start()
	r.jobTracker.change(func() { r.jobTracker.ended = true })
	if <-r.done; r.err == nil || !strings.Contains(r.err.Error(), "the job has ended") {
		t.Errorf("got %v, want the JobTracker's word", r.err)
	}
}

func TestFetchEndsWithItsContext(t *testing.T) {
	r := newRig(t, 1)
	a := r.newTracker("a")
	a.hangs.Store(true)
	r.announce(r.runMap(a, 0, small, ""))
	r.start()
	r.await("a request", func(*pb.Progress) bool { return a.hanging.Load() == 1 })
	r.cancel()
	if <-r.done; !errors.Is(r.err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", r.err)
	}
}

func TestBadOutputIsReportedAndReplaced(t *testing.T) {
	for name, c := range map[string]struct {
		kind   pb.FetchProblem_Kind
		damage func(r *rig, tr *tracker, o *output)
	}{
		"removed":       {pb.FetchProblem_MISSING, func(r *rig, _ *tracker, o *output) { must(r.t, os.Remove(o.path)) }},
		"truncated":     {pb.FetchProblem_CORRUPT, func(r *rig, _ *tracker, o *output) { must(r.t, os.Truncate(o.path, 100)) }},
		"changed":       {pb.FetchProblem_CORRUPT, func(r *rig, _ *tracker, o *output) { flipByte(r.t, o.path, 20) }},
		"other version": {pb.FetchProblem_CORRUPT, func(r *rig, tr *tracker, o *output) { must(r.t, os.Rename(r.runMap(tr, 0, large, "x").path, o.path)) }},
	} {
		for _, place := range []string{"own", "other"} {
			t.Run(name+" on "+place, func(t *testing.T) {
				r := newRig(t, 2)
				tr, n := r.own, small
				if place == "other" {
					tr, n = r.newTracker(place), large
				}
				bad, good := r.runMap(tr, 0, n, ""), r.runMap(tr, 1, n, "")
				c.damage(r, tr, bad)
				r.announce(bad, good)
				r.start()
				r.awaitProblems(c.kind, bad)
				r.awaitHeld(1)
				remade := r.runMap(tr, 0, n, "")
				r.announce(remade)
				r.wantInput(remade, good)
				if r.input.Counters.Get(pb.StandardCounter_FAILED_SHUFFLE) == 0 {
					t.Error("no failure was counted")
				}
			})
		}
	}
}

func TestFetchKeepsTryingInTheSameSpace(t *testing.T) {
	r := newRig(t, 1)
	a := r.newTracker("a")
	o := r.runMap(a, 0, large, "")
	flipByte(t, o.path, 20)
	r.announce(o)
	r.start()
	r.await("three tries", func(*pb.Progress) bool { return a.requests.Load() >= 3 })
	flipByte(t, o.path, 20)
	r.wantInput(o)
	if len(r.input.store.files) > 0 {
		t.Error("failed tries used up the memory")
	}
}

func TestFetchOutlastsAStreamThatBreaksMidSegment(t *testing.T) {
	r := newRig(t, 2)
	a := r.newTracker("a")
	a.fails.Store(true)
	first, second := r.runMap(a, 0, small, ""), r.runMap(a, 1, large, "")
	r.announce(first, second)
	r.start()
	r.awaitHeld(1)
	if state := r.await("three tries", func(*pb.Progress) bool { return a.requests.Load() >= 3 }); len(state.FetchProblems) > 0 {
		t.Errorf("the output is blamed: %v", state.FetchProblems)
	}
	a.fails.Store(false)
	r.wantInput(first, second)
}

func TestHungTrackersHoldUpNoOther(t *testing.T) {
	const hung = maxTransfers + 1
	r := newRig(t, hung+1)
	r.config.Stall = 100 * time.Millisecond
	var trackers []*tracker
	var outputs []*output
	for i := range hung {
		tr := r.newTracker(fmt.Sprint(i))
		tr.hangs.Store(true)
		trackers, outputs = append(trackers, tr), append(outputs, r.runMap(tr, i, small, ""))
	}
	r.announce(outputs...)
	r.start()
	if r.awaitProblems(pb.FetchProblem_UNREACHABLE, outputs...).ReachedPeer {
		t.Error("ReachedPeer is set before any fetch has succeeded")
	}
	last := r.runMap(r.newTracker("healthy"), hung, small, "")
	r.announce(last)
	r.awaitHeld(1)
	r.await("a reached peer", func(s *pb.Progress) bool { return s.ReachedPeer })
	for _, tr := range trackers {
		tr.hangs.Store(false) // for new requests only
	}
	r.wantInput(append(outputs, last)...)
}

func TestSilenceOutranksDoubt(t *testing.T) {
	r := newRig(t, 1)
	r.config.Stall = 100 * time.Millisecond
	a := r.newTracker("a")
	a.hangs.Store(true)
	o := r.runMap(a, 0, small, "")
	o.Doubtful = true
	r.announce(o)
	r.start()
	r.awaitProblems(pb.FetchProblem_UNREACHABLE, o)
}

func TestWaitingForATurnIsNotSilence(t *testing.T) {
	waiting, asked := &source{owesAnswer: true, queue: []*want{{}}}, &source{owesAnswer: true, failed: []*want{{}}, retryAt: 1}
	f := &fetcher{FetchConfig: FetchConfig{Stall: tick}, sources: map[string]*source{"waiting": waiting, "asked": asked}}
	for range 3 {
		f.ageSources()
	}
	if f.unreachable(waiting) || !f.unreachable(asked) {
		t.Errorf("unreachable: got %v for a source that waits and %v for one that fails", f.unreachable(waiting), f.unreachable(asked))
	}
}

func TestReplacedOutputIsNoLongerWaitedFor(t *testing.T) {
	r := newRig(t, 2)
	a, b := r.newTracker("a"), r.newTracker("b")
	a.hangs.Store(true)
	doubted := r.runMap(a, 0, small, "")
	r.announce(doubted)
	r.start()
	r.await("a request", func(*pb.Progress) bool { return a.hanging.Load() == 1 })
	doubted.Doubtful = true
	r.announce(doubted)
	r.awaitProblems(pb.FetchProblem_DOUBTFUL, doubted)
	remade, last := r.runMap(b, 0, small, ""), r.runMap(b, 1, small, "")
	r.announce(remade)
	r.await("the cancelled request", func(s *pb.Progress) bool { return a.hanging.Load() == 0 && len(s.FetchProblems) == 0 })
	r.announce(last)
	r.wantInput(remade, last)
}

func TestProblemsAreCapped(t *testing.T) {
	r := newRig(t, maxProblems+500)
	a := r.newTracker("a")
	var outputs []*output
	for i := range r.config.Job.Maps {
		outputs = append(outputs, &output{MapOutput: &pb.MapOutput{Map: i, Version: 1, Attempt: fmt.Sprint(i), Tracker: a.name, Address: a.address}})
	}
	r.announce(outputs...)
	r.start()
	r.awaitProblems(pb.FetchProblem_MISSING, outputs[:maxProblems]...)
}

func TestOwnOutputInAnUnknownDirIsFetched(t *testing.T) {
	r := newRig(t, 1)
	r.config.OutputDirs = nil
	o := r.runMap(r.own, 0, small, "")
	r.announce(o)
	r.start()
	r.wantInput(o)
}

func TestBorrowedOutputOutlivesItsName(t *testing.T) {
	r := newRig(t, 1)
	o := r.runMap(r.own, 0, large, "")
	r.announce(o)
	r.start()
	<-r.done
	must(t, os.Remove(o.path))
	r.wantInput(o)
}

func TestAllBadBorrowedOutputsAreReportedTogether(t *testing.T) {
	r := newRig(t, 3)
	outputs := []*output{r.runMap(r.own, 0, large, ""), r.runMap(r.own, 1, large, ""), r.runMap(r.own, 2, large, "")}
	flipByte(t, outputs[0].path, 500_000)
	flipByte(t, outputs[2].path, 100_000)
	r.announce(outputs...)
	r.start()
	<-r.done
	must(t, r.err)
	records := r.input.Records()
	_, err := collect(records)
	bad, ok := errors.AsType[*BadOutputError](err)
	if !ok || len(bad.Problems) != 2 || bad.Problems[0].MapAttempt != outputs[0].Attempt ||
		bad.Problems[1].MapAttempt != outputs[2].Attempt || bad.Problems[1].Kind != pb.FetchProblem_CORRUPT {
		t.Errorf("got %v, want maps 0 and 2 corrupt", err)
	}
}

func TestFailingScratchDiskBlamesNoMap(t *testing.T) {
	for _, place := range []string{"own", "other"} {
		t.Run(place, func(t *testing.T) {
			r := newRig(t, 1)
			r.config.Memory, r.config.ScratchDirs = 1, []string{filepath.Join(t.TempDir(), "gone")}
			tr := r.own
			if place == "other" {
				tr = r.newTracker(place)
			}
			r.announce(r.runMap(tr, 0, small, ""))
			r.start()
			if <-r.done; !errors.Is(r.err, errScratch) || len(r.state.Load().FetchProblems) > 0 {
				t.Errorf("got %v and %v, want the reducer's own error", r.err, r.state.Load().FetchProblems)
			}
		})
	}
}

func TestServerRefusesMalformedRequests(t *testing.T) {
	r := newRig(t, 1)
	conn, err := r.key.Dial(r.own.address)
	must(t, err)
	defer conn.Close()
	ask := func(request *pb.FetchRequest) (*pb.FetchResponse, error) {
		stream, err := pb.NewShuffleClient(conn).Fetch(t.Context(), request)
		must(t, err)
		return stream.Recv()
	}
	for _, request := range []*pb.FetchRequest{{Partition: -1}, {Attempts: make([]string, maxRequestSegments+1)}} {
		if _, err := ask(request); status.Code(err) != codes.InvalidArgument {
			t.Errorf("got %v, want InvalidArgument", err)
		}
	}
	response, err := ask(&pb.FetchRequest{Partition: 2, Attempts: []string{r.runMap(r.own, 0, small, "").Attempt}})
	if err != nil || !strings.Contains(response.GetProblem().GetDetail(), "none numbered 2") {
		t.Errorf("a partition past the last: got %v, %v", response, err)
	}
}
