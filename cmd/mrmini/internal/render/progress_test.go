package render

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// checkProgress runs a story against a fake clock.
func checkProgress(t *testing.T, want string, story func(*Progress)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		var got strings.Builder
		progress := StartProgress(&got, "job_1_0001", []string{"--cluster", "/my cluster"}, false)
		story(progress)
		progress.Close()
		if got.String() != want {
			t.Errorf("got:\n%swant:\n%s", &got, want)
		}
	})
}

func mapsDone(n int32, waiting string) *pb.JobStatus {
	return &pb.JobStatus{Maps: &pb.TaskCounts{Total: 4, Done: n, Fraction: float32(n) / 4}, Reduces: &pb.TaskCounts{Total: 1}, Waiting: waiting}
}

func TestPlainProgressIsSparse(t *testing.T) {
	checkProgress(t, `   2.0s  map 50% (2/4)  reduce 0% (0/1)
   4.0s  map 75% (3/4)  reduce 0% (0/1)
`, func(p *Progress) {
		for done := range int32(4) {
			p.Status(mapsDone(done, ""))
			time.Sleep(950 * time.Millisecond)
		}
		time.Sleep(time.Minute)
	})
}

func TestOnlyALastingWaitIsShown(t *testing.T) {
	checkProgress(t, "   1.6s  waiting: no tracker has registered\n", func(p *Progress) {
		p.Status(mapsDone(0, "all slots are busy"))
		time.Sleep(550 * time.Millisecond)
		p.Status(mapsDone(0, "no tracker has registered"))
		time.Sleep(1400 * time.Millisecond)
	})
}

func TestAStormHidesNoOtherKindOfNotice(t *testing.T) {
	checkProgress(t, "   0.0s  failed\\x1b[2J\n"+strings.Repeat("   0.0s  the same again\n", 4)+`   0.0s  tracker-2 is lost
  10.0s  995 more events like these: mrmini job events job_1_0001 --cluster '/my cluster'
  11.0s  failed again
`, func(p *Progress) {
		for range 1000 {
			p.Event(&pb.Event{Kind: "attempt-started", Text: "no notice"})
			p.Event(&pb.Event{Kind: "attempt-failed", Text: "failed\x1b[2J", Notice: true})
		}
		p.Event(&pb.Event{Kind: "tracker-lost", Text: "tracker-2 is lost", Notice: true})
		time.Sleep(11 * time.Second)
		p.Event(&pb.Event{Kind: "attempt-failed", Text: "failed again", Notice: true})
	})
}

func TestAFailureIsSpelledOutOnce(t *testing.T) {
	checkProgress(t, "   0.0s  map 0 failed: exit 3\n   0.0s  map 0 is looking\n   0.0s  map 0 failed as before\n", func(p *Progress) {
		p.Event(&pb.Event{Kind: "attempt-failed", Text: "map 0 failed: exit 3", Notice: true})
		p.Event(&pb.Event{Kind: "search-started", Text: "map 0 is looking", Notice: true})
		p.Event(&pb.Event{Kind: "attempt-failed", Text: "map 0 failed: exit 3", Notice: true})
	})
}

func TestALongSearchIsNotSilent(t *testing.T) {
	checkProgress(t, `   2.0s  map 0% (0/1, 1 running)
  10.0s  the search for bad records goes on in 1 task: mrmini job status job_1_0001 --cluster '/my cluster'
`, func(p *Progress) {
		p.Status(&pb.JobStatus{Maps: &pb.TaskCounts{Total: 1, Running: 1, Fraction: 1}})
		p.Event(&pb.Event{Kind: "search-started", Attempt: "a"})
		time.Sleep(15 * time.Second)
		p.Event(&pb.Event{Kind: "attempt-succeeded", Attempt: "a"})
		time.Sleep(15 * time.Second)
	})
}

func TestQuietShowsOnlyWarningsAndOutages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got strings.Builder
		p := StartProgress(&got, "job_1_0001", nil, true)
		p.Status(mapsDone(1, "all slots are busy"))
		p.Event(&pb.Event{Kind: "attempt-failed", Text: "map 0 failed", Notice: true})
		p.Event(&pb.Event{Kind: "warning", Text: "odd\x1b[2J", Notice: true})
		p.Outage("the JobTracker is back")
		time.Sleep(time.Minute)
		p.Close()
		if want := "warning: odd\\x1b[2J\nthe JobTracker is back\n"; got.String() != want {
			t.Errorf("got %q, want %q", &got, want)
		}
	})
}

func TestABarDrawsRunningWorkApart(t *testing.T) {
	for want, counts := range map[string]*pb.TaskCounts{
		"[          ]": {Total: 4},
		"[----------]": {Total: 4, Running: 4, Fraction: 1},
		"[=====--   ]": {Total: 4, Done: 2, Running: 2, Fraction: 0.75},
		"[========= ]": {Total: 1000, Done: 999, Fraction: 0.999},
		"[==========]": {Total: 4, Done: 4, Fraction: 1},
	} {
		if got := drawBar(counts, 12); got != want {
			t.Errorf("%v: got %s, want %s", counts, got, want)
		}
	}
}
