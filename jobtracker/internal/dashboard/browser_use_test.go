package dashboard

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/mrmini/mrmini/internal/testutil/browsertest"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// These tests are of what a page tells at a glance, and of keeping a reader's place.

func checkValue(t *testing.T, tab *browsertest.Tab, expression, want string) {
	t.Helper()
	if got := tab.Eval(expression); got != want {
		t.Errorf("%s is %q, want %q", expression, got, want)
	}
}

func TestRunningWorkIsDrawnApartFromFinishedWork(t *testing.T) {
	tab := browsertest.Start(t)
	fake, site := startDashboard(t)
	fake.change(func() { fake.job.Maps = &pb.TaskCounts{Total: 4, Done: 1, Running: 3, Fraction: 1} })
	for _, page := range []string{"/", "/jobs/" + jobID} {
		tab.Do(chromedp.Navigate(link(site + page)))
		tab.Wait("main", "1 of 4")
		checkValue(t, tab, `document.querySelector("[aria-label='Maps finished']").value`, "0.25")
		checkValue(t, tab, `document.querySelector("progress.running").value`, "1")
	}
}

func TestAFrozenJobTrackerIsNotLive(t *testing.T) {
	tab := browsertest.Start(t)
	fake, site := startDashboard(t)
	openJob(tab, site)
	tab.Wait("#connection", "Live")
	// A request that has timed out says "Reconnecting", so this comes before any has.
	fake.change(func() { tab.Wait("#connection", "Waiting: the JobTracker does not answer") })
	tab.Wait("#connection", "Live")
}

func TestALogOutlastsItsTracker(t *testing.T) {
	tab := browsertest.Start(t)
	fake, site := startDashboard(t)
	fake.change(func() {
		fake.put(ran(mapID(0, 0), "tracker-1", pb.State_RUNNING, 0, 0))
		fake.log = []byte("the clue\n")
	})
	tab.Do(chromedp.Navigate(link(site+"/jobs/"+jobID) + "#" + mapID(0, 0)))
	tab.Wait("#log", "the clue")
	tab.Do(chromedp.Focus(chromedp.CSS("#log pre")))
	fake.change(func() { fake.log = nil })
	tab.Wait("#log", "its tracker does not answer", "the clue")
	checkValue(t, tab, "document.activeElement.textContent", "the clue\n")
}

func TestAPageShowsSlotsProgressAndTheRecordThatFails(t *testing.T) {
	tab := browsertest.Start(t)
	fake, site := startDashboard(t)
	running, failed := ran(mapID(0, 1), "tracker-1", pb.State_RUNNING, 500, 0), ran(mapID(0, 0), "tracker-1", pb.State_FAILED, 0, 500)
	running.Progress = &pb.Progress{Phase: pb.Progress_MAP, Fraction: 0.25, Status: "busy"}
	failed.Result.Failure = &pb.Failure{Record: &pb.BadRecord{File: []byte("/in\xff"), Line: 3, Text: []byte("a\x00b")}}
	fake.change(func() {
		fake.put(failed)
		fake.put(running)
		fake.trackers = []*pb.TrackerStatus{{
			Name: "tracker-1", State: "healthy", RunningMaps: 1, MapSlots: 4, ReduceSlots: 2,
			Dirs: []*pb.LocalDir{{Path: "/disk", FreeBytes: 3 << 30}},
		}}
	})
	tab.Do(chromedp.Navigate(link(site + "/")))
	tab.Wait("#totals", "1 of 4", "0 of 2")
	tab.Wait("#trackers", "1 of 4", "0 of 2", "3.0 GiB free")
	tab.Do(chromedp.Navigate(site + "/jobs/" + jobID + "#" + running.Id))
	tab.Wait("#attempt", "map, 25% of its input taken: busy")
	tab.Eval(`location.hash = "` + failed.Id + `"`)
	tab.Wait("#attempt", `/in\xff, line 3`, `a\x00b`)
}

func TestFocusFollowsALinkThatMoves(t *testing.T) {
	const focused = `document.activeElement.getAttribute("href")`
	tab := browsertest.Start(t)
	fake, site := startDashboard(t)
	fake.change(func() { fake.put(ran(mapID(0, 0), "tracker-1", pb.State_SUCCEEDED, 0, 10)) })
	openJob(tab, site)
	tab.Do(chromedp.Focus(chromedp.CSS("#attempts a")))
	fake.change(func() { fake.put(ran(mapID(1, 0), "tracker-1", pb.State_RUNNING, 10, 0)) })
	tab.Wait("#attempts", "map 1,")
	checkValue(t, tab, focused, "#"+mapID(0, 0))

	// It also moves while its attempt is open.
	tab.Do(chromedp.KeyEvent(kb.Enter))
	tab.Wait("#attempt-name", "map 0,")
	fake.change(func() { fake.put(ran(mapID(2, 0), "tracker-1", pb.State_RUNNING, 10, 0)) })
	tab.Wait("#attempts", "map 2,")
	tab.Do(chromedp.KeyEvent(kb.Escape))
	tab.WaitFor("location.hash", "")
	checkValue(t, tab, focused, "#"+mapID(0, 0))

	tab.Do(chromedp.Navigate(site+"/"), chromedp.Focus(chromedp.CSS("#jobs a")))
	fake.change(func() {
		fake.job.State, fake.earlier = pb.State_SUCCEEDED, []*pb.JobStatus{{Id: "job_1_0002"}}
	})
	tab.Wait("#jobs", "job_1_0002")
	checkValue(t, tab, focused, "/jobs/"+jobID)
}

func TestClosedAttemptsLeaveNoStepsForBack(t *testing.T) {
	tab := browsertest.Start(t)
	fake, site := startDashboard(t)
	fake.change(func() { fake.put(ran(mapID(0, 0), "tracker-1", pb.State_SUCCEEDED, 0, 10)) })
	openJob(tab, site)
	arrival := tab.Eval("navigation.currentEntry.index")
	open := func() {
		tab.Do(chromedp.Click(chromedp.CSS("#attempts a")))
		tab.Wait("dialog", "map 0, attempt 0")
	}
	for range 3 {
		open()
		closeAttempt(tab)
	}
	open()
	tab.Eval("history.back()")
	tab.WaitFor(`document.querySelector("dialog").open`, "false")
	checkValue(t, tab, "navigation.currentEntry.index", arrival)
}

func TestTheFilterFindsARowsOwnText(t *testing.T) {
	tab := browsertest.Start(t)
	fake, site := startDashboard(t)
	fake.change(func() {
		fake.put(ran(mapID(7, 0), "tracker-1", pb.State_FAILED, 0, 900))
		fake.put(ran(mapID(7, 1), "tracker-2", pb.State_SUCCEEDED, 1000, 3500))
	})
	openJob(tab, site)
	tab.Wait("#attempts", "map 7, attempt 1")
	for _, typed := range []string{
		`"map 7, attempt 1"`, `"Map 7 attempt 1"`, `"2.5 s"`, `"map 7 tracker-2"`, `"` + mapID(7, 1) + `"`,
		`document.querySelector("#attempts tbody tr").innerText`, // the row that was just found, as it is copied
	} {
		checkValue(t, tab, fmt.Sprintf(`(() => {
			const filter = document.getElementById("filter");
			filter.value = %s.replaceAll("\n", " ");
			filter.dispatchEvent(new Event("input"));
			return [...document.querySelectorAll("#attempts a")].map((link) => link.textContent).join(";");
		})()`, typed), "map 7, attempt 1")
	}
}

func TestASharedLinkKeepsItsPlaceAtTheTokenPage(t *testing.T) {
	tab := browsertest.Start(t)
	fake, site := startDashboard(t)
	fake.change(func() { fake.put(ran(mapID(3, 0), "tracker-1", pb.State_SUCCEEDED, 0, 10)) })
	shared := site + "/jobs/" + jobID + "#" + mapID(3, 0)
	tab.Do(chromedp.Navigate(shared), chromedp.SendKeys(chromedp.CSS("#token"), link(site+"/")+kb.Enter))
	tab.Do(chromedp.WaitVisible(chromedp.CSS("dialog")))
	tab.Wait("dialog", "map 3, attempt 0")
	checkValue(t, tab, "location.href", shared)

	closeAttempt(tab)
	checkValue(t, tab, "location.pathname", "/jobs/"+jobID)
}

func TestAFailureShowsItsCauseAndTheNextStep(t *testing.T) {
	const cause = "map 0 failed 4 times, the last on tracker-1: the mapper `python3 parse_events.py --strict` " +
		"exited with code 1: json.decoder.JSONDecodeError: Expecting value: line 1 column 1 (char 0)"
	tab := browsertest.Start(t)
	fake, site := startDashboard(t)
	fake.change(func() {
		fake.job.State, fake.job.EndedMs, fake.job.Error = pb.State_FAILED, submitted+1000, cause
		split := &pb.Split{Ranges: []*pb.FileRange{{Path: []byte("/logs/a"), Offset: 10, Length: 20}}}
		fake.job.Dropped = []*pb.DroppedTask{{Id: "task_1_0001_m_000002", Reason: "it hangs", Split: split}}
	})
	openJob(tab, site)
	tab.Wait("#failure", "Next step", "mrmini job events "+jobID)
	tab.Wait("#dropped", "/logs/a, bytes 10 to 30")

	failed := ran(mapID(0, 0), "tracker-1", pb.State_FAILED, 0, 500)
	failed.Result.Failure = &pb.Failure{Kind: pb.Failure_BAD_RECORD, Record: &pb.BadRecord{File: []byte("/logs/a"), Line: 3}}
	fake.change(func() {
		fake.put(failed)
		fake.job.FailedAttempt = failed.Id
	})
	openJob(tab, site)
	tab.Wait("#failure", "--skip-bad-records N", "mrmini job logs "+failed.Id, "mrmini job replay "+failed.Id)

	tab.Do(chromedp.EmulateViewport(360, 700), chromedp.Navigate(site+"/"))
	tab.Wait("#jobs", cause)
	checkValue(t, tab, `(({ scrollHeight, clientHeight, clientWidth }) =>
		scrollHeight <= clientHeight && clientWidth > 280)(document.querySelector("#jobs .cause"))`, "true")
}

func TestTrackersComeBeforeEarlierJobs(t *testing.T) {
	tab := browsertest.Start(t)
	fake, site := startDashboard(t)
	fake.change(func() {
		for i := range 100 {
			fake.earlier = append(fake.earlier, &pb.JobStatus{Id: fmt.Sprint("job_0_", i), State: pb.State_SUCCEEDED})
		}
		fake.trackers = []*pb.TrackerStatus{
			{Name: "tracker-1", State: "lost"},
			{Name: "tracker-2", State: "healthy", Dirs: []*pb.LocalDir{{Path: "/disk", Problem: "it has vanished"}}},
		}
	})
	tab.Do(chromedp.Navigate(link(site + "/")))
	tab.Wait("#tracker-problems", "Trackers lost: tracker-1", "Trackers with a failed disk: tracker-2")
	checkValue(t, tab, `document.getElementById("trackers").getBoundingClientRect().top < innerHeight`, "true")
	checkValue(t, tab, `document.querySelectorAll("a.name").length`, "101")
}

func TestAWrongTokenIsToldAndSpacesAreForgiven(t *testing.T) {
	tab := browsertest.Start(t)
	_, site := startDashboard(t)
	tab.Do(chromedp.Navigate(site))
	checkValue(t, tab, `document.querySelector(".warning").checkVisibility()`, "false")
	tab.Do(chromedp.SendKeys(chromedp.CSS("#token"), "guess"+kb.Enter), chromedp.WaitVisible(chromedp.CSS(".warning")))
	tab.Wait(".warning", "not this cluster's token")
	tab.Do(chromedp.SendKeys(chromedp.CSS("#token"), "  "+token+" "+kb.Enter), chromedp.WaitVisible(chromedp.CSS("#jobs")))
}

func TestAttemptsAreCountedAndFoundByWholeNumbers(t *testing.T) {
	tab := browsertest.Start(t)
	fake, site := startDashboard(t)
	fake.change(func() {
		fake.put(ran(mapID(7, 2597), "tracker-1", pb.State_FAILED, 0, 900))
		fake.put(ran(mapID(7, 2598), "tracker-1", pb.State_SUCCEEDED, 1000, 2000))
		fake.put(ran(mapID(70, 0), "tracker-1", pb.State_SUCCEEDED, 0, 900))
	})
	tab.Do(chromedp.Navigate(link(site+"/jobs/"+jobID) + "#" + mapID(7, 2597)))
	tab.Wait("#attempt-name", "map 7, attempt 0")
	closeAttempt(tab)
	tab.Do(chromedp.SendKeys(chromedp.CSS("#filter"), "map 7"))
	tab.WaitFor(`[...document.querySelectorAll("#attempts a")].map((link) => link.textContent).join(";")`,
		"map 7, attempt 0;map 7, attempt 1")
}

func TestAJobTellsWhatItsOutputLacks(t *testing.T) {
	tab := browsertest.Start(t)
	fake, site := startDashboard(t)
	fake.change(func() {
		job := fake.job
		job.State, job.EndedMs, job.Priority, job.ReplacedBy = pb.State_SUCCEEDED, submitted+1000, "high", "job_1_0002"
		job.Files = &pb.FileCounts{Total: 10, Kept: 3, Done: 7}
		job.Skipped = []*pb.BadRecord{{Kind: "file", File: []byte("/in/a.gz")}}
		job.Counters = []*pb.Counter{
			{Group: pb.FrameworkGroup, Name: "MAP_SKIPPED_RECORDS", Value: 22},
			{Group: pb.FrameworkGroup, Name: "MAP_SKIPPED_FILES", Value: 1},
		}
	})
	tab.Do(chromedp.Navigate(link(site + "/")))
	tab.Wait("#jobs", "priority high", "skipped 22 input records and 1 file", "10 of 10 files")
	openJob(tab, site)
	tab.Wait("#heading", "priority high", "since replaced by job_1_0002", "Files 10 of 10", "6 done, 3 kept, 1 skipped")
	tab.Wait("#skipped", "all of /in/a.gz", "only 1 of 23", "gone, since job_1_0002 has replaced the output")
}

func TestTroublesOfDaemonsAreFlagged(t *testing.T) {
	tab := browsertest.Start(t)
	fake, site := startDashboard(t)
	fake.change(func() {
		fake.put(ran(mapID(0, 0), "tracker-2", pb.State_SUCCEEDED, 0, 9000))
		fake.tell(500, "host-trouble", "tracker-3", "ssh to c failed")
		fake.tell(2000, "daemon-restarted", "tracker-2", "tracker-2 on b was killed by SIGKILL, and is started again in 200ms")
		fake.tell(2010, "tracker-suspect", "tracker-2", "tracker-2 is suspect")
		fake.tell(2300, "tracker-back", "tracker-2", "tracker-2 is back")
		fake.tell(4000, "daemon-failing", "", "datanode-1 on a keeps dying: disk full")
		fake.tell(7000, "jobtracker-elected", "", "a JobTracker was elected leader")
		fake.job.State, fake.job.EndedMs = pb.State_SUCCEEDED, submitted+9000
	})
	openJob(tab, site)
	tab.Wait("#events", "ssh to c failed", "killed by SIGKILL", "disk full")
	checkValue(t, tab, fmt.Sprintf(`(async () => {
		const story = new (await import("/static/story.js")).Story();
		story.add(await (await fetch("/api/jobs/%s?from=0")).json());
		return [story, ...story.trackers].map(({ flags }) => flags.map(({ label }) => label)).join(" / ");
	})()`, jobID), "no ssh to tracker-3,datanode-1 keeps failing,leader elected / tracker-2 restarted,suspect,back")
}
