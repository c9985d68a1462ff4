package dashboard

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/mrmini/mrmini/internal/testutil/browsertest"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

func openJob(tab *browsertest.Tab, site string) {
	tab.Do(chromedp.Navigate(link(site + "/jobs/" + jobID)))
}

func closeAttempt(tab *browsertest.Tab) {
	tab.Do(chromedp.Click(chromedp.CSS("#close")))
	tab.WaitFor("location.hash", "")
}

// pixels counts those of the timeline that have a colour of the style sheet.
func pixels(t *testing.T, tab *browsertest.Tab, colour string) int {
	t.Helper()
	count, err := strconv.Atoi(tab.Eval(fmt.Sprintf(`(() => {
		const canvas = document.querySelector("#timeline > canvas");
		const data = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
		const want = parseInt(getComputedStyle(canvas).getPropertyValue("--%s").slice(1) + "ff", 16);
		const view = new DataView(data.buffer);
		let count = 0;
		for (let i = 0; i < data.length; i += 4) count += view.getUint32(i) === want;
		return count;
	})()`, colour)))
	check(t, err)
	return count
}

func TestThePageFollowsARecovery(t *testing.T) {
	tab := browsertest.Start(t)
	fake, site := startDashboard(t)
	openJob(tab, site)
	tab.Wait("#pointed", "No attempt has started")

	fake.change(func() {
		fake.put(ran(mapID(0, 0), "tracker-1", pb.State_SUCCEEDED, 0, 2000))
		fake.put(ran(mapID(1, 0), "tracker-2", pb.State_SUCCEEDED, 0, 2000))
		fake.put(ran(mapID(2, 0), "tracker-2", pb.State_RUNNING, 2000, 0))
		fake.put(ran(mapID(3, 0), "tracker-1", pb.State_FAILED, 1000, 2500))
	})
	tab.Wait("#legend", "1 running", "2 succeeded", "1 failed")
	if got := pixels(t, tab, "redone"); got != 0 {
		t.Errorf("%d pixels show a recovery before there is one", got)
	}

	backup := ran(mapID(2, 1), "tracker-1", pb.State_SUCCEEDED, 3000, 5000)
	backup.Backup = true
	fake.change(func() {
		fake.tell(3000, "tracker-suspect", "tracker-2", "tracker-2 is suspect")
		fake.put(backup)
		fake.put(ran(mapID(2, 0), "tracker-2", pb.State_LOST, 2000, 5000))
		fake.put(ran(mapID(1, 1), "tracker-1", pb.State_RUNNING, 5000, 0))
	})
	tab.Wait("#legend", "1 succeeded", "1 lost", "1 output lost", "1 redoing", "1 redone", "1 backup")
	tab.Wait("#events", "3.0 s tracker-2 is suspect")

	replaced := ran(mapID(1, 0), "tracker-2", pb.State_SUCCEEDED, 0, 2000)
	replaced.State = pb.State_LOST
	fake.change(func() {
		fake.put(replaced)
		fake.put(ran(mapID(1, 1), "tracker-1", pb.State_SUCCEEDED, 5000, 7000))
		fake.put(ran(mapID(3, 1), "tracker-1", pb.State_KILLED, 2500, 4000))
		for i, size := range []int64{1 << 20, 3 << 20, 1 << 20} {
			reduce := ran(reduceID(i, 0), "tracker-1", pb.State_SUCCEEDED, 7000, 9000)
			reduce.Result.Counters.Add(pb.StandardCounter_REDUCE_SHUFFLE_BYTES, size)
			fake.put(reduce)
		}
		fake.tell(6000, "jobtracker-restarted", "", "the JobTracker restarted")
		fake.tell(8000, "tracker-back", "tracker-2", "tracker-2 is back")
		fake.job.State, fake.job.EndedMs = pb.State_SUCCEEDED, submitted+9000
		fake.job.Counters = []*pb.Counter{{Group: "mine", Name: "large", Value: 1<<53 + 1}}
	})
	tab.Wait("#legend", "4 succeeded", "1 output lost", "2 redone")
	tab.Wait("#partitions", "reduce 0 1.0 MiB reduce 1 3.0 MiB", "3.0 times the median")
	tab.Wait("#counters", "large 9,007,199,254,740,993")
	for _, colour := range []string{"succeeded", "redone", "bad", "good"} {
		if got := pixels(t, tab, colour); got < 200 {
			t.Errorf("the timeline has %d pixels of the colour %q, want a bar or a flag of it", got, colour)
		}
	}
}

func TestLanesAndAbsences(t *testing.T) {
	tab := browsertest.Start(t)
	fake, site := startDashboard(t)
	fake.change(func() {
		fake.put(ran(mapID(0, 0), "t10", pb.State_SUCCEEDED, 0, 10))
		fake.put(ran(mapID(1, 0), "t10", pb.State_RUNNING, 5, 0))
		fake.put(ran(mapID(2, 0), "t10", pb.State_SUCCEEDED, 10, 20))
		fake.put(ran(reduceID(0, 0), "t10", pb.State_RUNNING, 30, 0))
		fake.put(ran(mapID(3, 0), "t9", pb.State_SUCCEEDED, 0, 10))
		for i, kind := range []string{"back", "suspect", "lost", "back", "blacklisted", "suspect", "back"} {
			fake.tell(int64(i), "tracker-"+kind, "t9", "")
		}
	})
	openJob(tab, site)
	got := tab.Eval(fmt.Sprintf(`(async () => {
		const story = new (await import("/static/story.js")).Story();
		story.add(await (await fetch("/api/jobs/%s?from=0")).json());
		return story.trackers.map((t) => [
			t.name,
			t.lanes.map((lane) => lane.attempts.map((a) => a.task)).join("|"),
			t.absences.map(({ from, to }) => [from, to].map((ms) => ms - story.job.submittedMs).join("-")),
		].join(";")).join(" / ");
	})()`, jobID))
	if want := "t9;map 3;1-3,4-Infinity,5-6 / t10;map 0,map 2|map 1|reduce 0;"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTheKeyboardReachesALog(t *testing.T) {
	tab := browsertest.Start(t)
	fake, site := startDashboard(t)
	fake.change(func() {
		fake.put(ran(mapID(0, 0), "tracker-1", pb.State_SUCCEEDED, 0, 1000))
		fake.put(ran(mapID(1, 0), "tracker-1", pb.State_SUCCEEDED, 1000, 2000))
		fake.put(ran(mapID(2, 0), "tracker-2", pb.State_SUCCEEDED, 0, 900))
		fake.put(ran(mapID(3, 0), "tracker-2", pb.State_RUNNING, 900, 0))
		fake.log = []byte("first line\n")
	})
	openJob(tab, site)
	tab.Wait("#legend", "3 succeeded")
	tab.Do(chromedp.Focus(chromedp.CSS("#zoom-fit")), chromedp.KeyEvent(kb.Tab))
	for _, step := range [][2]string{{kb.ArrowRight, "map 0,"}, {kb.ArrowRight, "map 1,"}, {kb.ArrowDown, "map 3,"}} {
		tab.Do(chromedp.KeyEvent(step[0]))
		tab.Wait("#pointed", step[1])
	}
	tab.Do(chromedp.KeyEvent(kb.Enter))
	tab.Wait("dialog", "map 3, attempt 0", "first line")
	fake.change(func() {
		fake.put(ran(mapID(3, 0), "tracker-2", pb.State_SUCCEEDED, 900, 3000))
		fake.log = []byte("first line\nlast line\n")
	})
	tab.Wait("dialog", "succeeded", "last line")
	tab.Do(chromedp.KeyEvent(kb.Escape), chromedp.KeyEvent(kb.ArrowLeft))
	tab.Wait("#pointed", "map 2,")

	// A window with no room for the axis must not hang the page.
	tab.Do(chromedp.EmulateViewport(50, 700), chromedp.KeyEvent(kb.ArrowUp))
	tab.Wait("#pointed", "map 0,")
	tab.Do(chromedp.EmulateViewport(1200, 900))
}

func TestTheMouseZoomsPansAndOpens(t *testing.T) {
	tab := browsertest.Start(t)
	fake, site := startDashboard(t)
	fake.change(func() {
		for i := range 9 {
			fake.put(ran(mapID(i, 0), "tracker-1", pb.State_SUCCEEDED, int64(i)*1000, int64(i+1)*1000))
		}
		fake.job.State, fake.job.EndedMs = pb.State_SUCCEEDED, submitted+9000
	})
	openJob(tab, site)
	tab.Wait("#legend", "9 succeeded")
	var right, y float64 // near the end of the only lane
	_, err := fmt.Sscan(tab.Eval(`(({ right, bottom }) => right - 10 + " " + (bottom - 20))(document.querySelector("canvas").getBoundingClientRect())`), &right, &y)
	check(t, err)
	lastBarIs := func(want string) {
		t.Helper()
		tab.Eval("new Promise(requestAnimationFrame)")
		tab.Do(chromedp.MouseClickXY(right, y))
		tab.Wait("#attempt-name", want)
		closeAttempt(tab)
	}

	tab.Do(chromedp.Click(chromedp.CSS("#zoom-in"))) // to 2.25 s - 6.75 s
	lastBarIs("map 6,")
	tab.Do(chromedp.DragAndDropXY(200, y, right, y)) // back to the start
	lastBarIs("map 4,")
	tab.Do(chromedp.Click(chromedp.CSS("#zoom-fit")))
	lastBarIs("map 8,")
}

func TestUsersTextStaysText(t *testing.T) {
	const markup = `<img src=x onerror="alert(1)"></pre><script>alert(2)</script>&amp;`
	tab := browsertest.Start(t)
	fake, site := startDashboard(t)
	failed := ran(mapID(0, 0), markup, pb.State_FAILED, 0, 500)
	failed.Reason = markup
	failed.Result.Failure = &pb.Failure{Hint: markup, LogTail: []byte("tail " + markup), Record: &pb.BadRecord{File: []byte(markup), Line: 3, Text: []byte(markup)}}
	fake.change(func() {
		fake.put(failed)
		fake.tell(0, "warning", "", markup)
		fake.job.Name, fake.job.Dropped = markup, []*pb.DroppedTask{{Reason: markup}}
		fake.job.Counters = []*pb.Counter{{Group: markup, Name: markup}, {Group: pb.FrameworkGroup, Name: "MAP_SKIPPED_RECORDS", Value: 1}}
		fake.trackers = []*pb.TrackerStatus{{Name: markup, State: "blacklisted", Reason: markup, Dirs: []*pb.LocalDir{{Path: markup, Problem: markup}}}}
	})
	fake.change(func() {
		fake.job.State, fake.job.EndedMs, fake.job.Output = pb.State_SUCCEEDED, submitted+1000, []byte(markup)
	})
	shown := func(selectors ...string) {
		t.Helper()
		for _, selector := range selectors {
			tab.Wait(selector, markup)
		}
		if got := tab.Eval(`document.querySelectorAll("body script, img:not(header img)").length`); got != "0" {
			t.Errorf("%s elements were made from users' text", got)
		}
	}

	tab.Do(chromedp.Navigate(link(site + "/")))
	shown("#jobs", "#trackers")
	openJob(tab, site)
	shown("h1", "#events", "#counters", "#attempts", "#dropped", "#skipped")

	fake.change(func() {
		fake.job.State, fake.job.Error, fake.job.FailedAttempt = pb.State_FAILED, markup, failed.Id
		fake.job.Skipped = []*pb.BadRecord{{Kind: "record", File: []byte(markup), Text: []byte(markup), Error: markup}}
	})
	openJob(tab, site)
	shown("#failure .reason", "#failure pre", "#skipped")
	tab.Do(chromedp.Click(chromedp.CSS("#attempts a")))
	tab.Wait("#log", "its tracker does not answer", "tail "+markup)
	fake.change(func() { fake.log = []byte("whole " + markup) })
	tab.Wait("#log", "whole "+markup)
	shown("#attempt")

	tab.Do(chromedp.Click(chromedp.CSS("#close")), chromedp.EmulateViewport(360, 700))
	tab.Eval("new Promise(requestAnimationFrame)")
	if got := tab.Eval("document.documentElement.scrollWidth <= innerWidth"); got != "true" {
		t.Error("the page is wider than a phone")
	}
}

func TestTenThousandAttempts(t *testing.T) {
	const attempts, trackers, slots = 10_000, 10, 4
	tab := browsertest.Start(t)
	fake, site := startDashboard(t)
	random := rand.New(rand.NewPCG(1, 2))
	var freeAt [trackers * slots]int64
	fake.change(func() {
		for i := range attempts {
			slot, state := i%len(freeAt), pb.State_SUCCEEDED
			if i%500 == 499 {
				state = pb.State_FAILED
			}
			start := freeAt[slot]
			freeAt[slot] += 1000 + random.Int64N(3000)
			fake.put(ran(mapID(i, 0), fmt.Sprint("tracker-", slot/slots), state, start, freeAt[slot]))
		}
		fake.job.Maps.Total = attempts
	})
	openJob(tab, site)
	tab.Wait("#legend", "9,980 succeeded", "20 failed")
	fake.change(func() {
		fake.put(ran(mapID(9999, 1), "tracker-0", pb.State_SUCCEEDED, freeAt[0], freeAt[0]+1000))
		fake.job.State, fake.job.EndedMs = pb.State_SUCCEEDED, submitted+700_000
	})
	tab.Wait("#legend", "9,981 succeeded")
	fake.change(func() {
		if fake.served != attempts+1 {
			t.Errorf("%d attempts were read, want each of the %d once", fake.served, attempts+1)
		}
	})
	if got := tab.Eval(`document.querySelectorAll("*").length < 2000`); got != "true" {
		t.Error("the page has elements for more than a few of the attempts")
	}
	tab.Do(chromedp.SendKeys(chromedp.CSS("#filter"), "map 9999"))
	tab.Wait("#attempts", "map 9999, attempt 0 failed", "map 9999, attempt 1 succeeded")
}
