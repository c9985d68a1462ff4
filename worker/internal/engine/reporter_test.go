package engine

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/worker/internal/badrecord"
)

func TestReportsFollowChangesAndNotLife(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sent := make(chan *pb.Progress, 100)
		r := newReporter(testGauge(t), func(report *pb.Report) error {
			sent <- report.GetProgress()
			return nil
		})
		defer r.start()()
		expect := func(what string, wait time.Duration, want int) (last *pb.Progress) {
			t.Helper()
			time.Sleep(wait)
			synctest.Wait()
			if len(sent) != want {
				t.Fatalf("%s: got %d reports, want %d", what, len(sent), want)
			}
			for range want {
				last = <-sent
			}
			return last
		}
		task := &Task{gauge: r.gauge}
		r.enter(pb.Progress_MAP, task)
		before := expect("a new phase", 0, 1)
		expect("being alive", time.Minute, 0)
		task.SetStatus("busy")
		if after := expect("a status", time.Second, 1); after.Activity == before.Activity || after.Status != "busy" {
			t.Errorf("%v is followed by %v", before, after)
		}
		r.enter(pb.Progress_SHUFFLE, nil)
		expect("a new phase", 0, 1)
		r.set(&pb.Progress{Phase: pb.Progress_SHUFFLE, InputBytes: 5})
		expect("fetched bytes", 0, 0)
		r.set(&pb.Progress{Phase: pb.Progress_SHUFFLE, InputBytes: 5, FetchProblems: []*pb.FetchProblem{{MapAttempt: "m"}}})
		expect("a fetch problem", 0, 1)
		r.set(&pb.Progress{Phase: pb.Progress_SHUFFLE, InputBytes: 5, Waiting: true})
		expect("a wait", time.Second, 1+10)
		r.relay(&pb.Progress{Phase: pb.Progress_SHUFFLE, Waiting: true})
		if last := expect("a child that waits and then freezes", time.Minute, 20+1); last.Waiting {
			t.Error("a frozen child still waits")
		}
	})
}

func TestTheWatchdogGivesTheWholeTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newReporter(testGauge(t), ignoreReport)
		hangs := func(silences ...time.Duration) bool {
			outcome := r.watch(t.Context(), time.Minute, func(ctx context.Context) *pb.PassOutcome {
				for _, silence := range silences {
					select {
					case <-time.After(silence):
						r.gauge.ticks++
					case <-ctx.Done():
						return &pb.PassOutcome{Result: resultOf(ctx.Err())}
					}
				}
				return &pb.PassOutcome{Result: resultOf(nil)}
			})
			return outcome.Kind == uint32(badrecord.Hang)
		}
		if hangs(59*time.Second, 59*time.Second) || !hangs(61*time.Second) {
			t.Error("a watch does not end at the timeout")
		}
		r.gauge.waiting.Add(1)
		if hangs(5 * time.Minute) {
			t.Error("waiting for storage is a hang")
		}
	})
}
