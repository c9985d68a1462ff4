package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// A busy machine may make an attempt look slow and get it a backup, so this test runs alone.
func TestWithNoFaultEveryMapRunsOnce(t *testing.T) {
	c := startCluster(t, "--datanodes", "0")
	w := c.submitWitness(24, "sleep 0.1", defaults...)
	w.succeeds()
	w.checkMapRuns()
	w.waitClean()
}

func TestRetriesGoElsewhereUntilAttemptsRunOut(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 3)
	w := c.submitWitness(1, `if ((try < 2)); then exit 1; fi`)
	w.succeeds()
	for _, task := range []string{"m0", "r0"} {
		if runs := w.runs(task); len(runs) != 3 || len(trackersOf(runs)) != 3 {
			t.Errorf("%s has the runs %v, want one on each tracker", task, runs)
		}
	}
	for task, setting := range map[string]string{"m0": "mapred.map.max.attempts", "r0": "mapred.reduce.max.attempts"} {
		w = c.submitWitness(1, `if [[ $task = `+task+` ]]; then exit 7; fi`, "-D", setting+"=5")
		checkContains(t, c.waitEnd(w.id, "FAILED").Error, "failed 5 times")
		if runs := w.runs(task); len(runs) != 5 || c.exists(w.out) {
			t.Errorf("%s has the runs %v, want 5 and no output", task, runs)
		}
		w.free()
	}
}

func TestBrokenJobBlamesNoTracker(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 3)
	w := c.submitWitness(2000, "exit 1", defaults...)
	job := c.waitEnd(w.id, "FAILED")
	if launched := job.counter("TOTAL_LAUNCHED_MAPS"); launched >= 2000 {
		t.Errorf("it took %d attempts to give up on the job", launched)
	}
	for _, tracker := range c.trackers() {
		if tracker.State != "healthy" || tracker.Faults != 0 {
			t.Errorf("after a broken job got %+v", tracker)
		}
	}
	c.checkTrackersInUse("tracker-1", "tracker-2", "tracker-3")
}

func TestTrackerThatFailsEverythingIsBarredFromTheJob(t *testing.T) {
	t.Parallel()
	for _, trackers := range []int{2, 3} {
		c := startSmallCluster(t, trackers)
		w := c.submitWitness(12, `if [[ $tracker = tracker-2 ]]; then exit 1; fi; hold maps`, defaults...)
		c.waitEvent(w.id, "tracker-barred", func(e jobEvent) bool { return e.Tracker == "tracker-2" })
		checkContains(t, c.job(w.id).Waiting, "queued for a busy tracker")
		w.open("maps")
		w.succeeds()
		if tasks := tasksOn(w.runs("*"), "tracker-2"); len(tasks) != 4 {
			t.Errorf("the broken tracker of %d got %q, want 4 tasks", trackers, tasks)
		}
		w.checkCounter("NUM_FAILED_MAPS", 4)
	}
}

func TestToleratedFailuresAreListed(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 2)
	const failing = `if [[ $task = m[12] ]]; then head -n 3; exit 1; fi`
	w := c.submitWitness(10, failing, "-D", "mapred.max.map.failures.percent=20")
	job := c.waitEnd(w.id, "SUCCEEDED")
	if len(job.Dropped) != 2 || !strings.HasSuffix(job.Dropped[0].ID, "_m_000001") {
		t.Errorf("got the dropped tasks %+v, want maps 1 and 2", job.Dropped)
	}
	checkContains(t, c.run("job", "status", w.id), w.home+"/in")
	kept := strings.Fields(c.output(w.out))
	if len(kept) != 8*recordsPerMap || slices.Contains(kept, "00022") || !slices.Contains(kept, "00070") {
		t.Errorf("got %d records: %v", len(kept), kept)
	}
	c.waitEnd(c.submitWitness(10, failing, "-D", "mapred.max.map.failures.percent=19").id, "FAILED")

	w = c.submitWitness(2, `if [[ $task = r1 ]]; then exit 1; fi`, "--reducers", "2", "-D", "mapred.max.reduce.failures.percent=50")
	if job := c.waitEnd(w.id, "SUCCEEDED"); len(job.Dropped) != 1 || !slices.Equal(c.list(w.out), []string{"_SUCCESS", "_skipped", "part-00000"}) {
		t.Errorf("got the dropped tasks %+v and the files %q", job.Dropped, c.list(w.out))
	}
	checkContains(t, c.read(w.out+"/_skipped/report.jsonl"), `{"kind":"task",`, `"partition":1,`)
}

func TestSlowOnlyAnAttemptWithoutProgressTimesOut(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 2, "--map-slots", "3")
	// Map 0 is alive but idle. The other maps, and so the reducer, outlast it.
	w := c.submitWitness(5, `
		busy() { until [ -e "${0%/*}/maps" ]; do "$@"; sleep 0.2; done; }
		case $task$try in
		m00) trap '' TERM; hold never ;;
		m1?) busy eval 'echo reporter:status:busy >&2' ;;
		m2?) busy eval 'echo reporter:counter:a,b,1 >&2' ;;
		m3?) busy eval 'if read -r line; then echo "$line"; else echo reporter:status:done >&2; fi' ;;
		esac`, "-D", "mapreduce.task.timeout=5s")
	event := c.waitEvent(w.id, "attempt-failed")
	checkContains(t, event.Text, "map 0", "Timed out after 5 secs")
	w.waitMapsDone(2)
	waitUntil(t, "the attempt is gone", func() bool {
		return !slices.ContainsFunc(c.localFiles("jobs/*/*"), func(path string) bool { return strings.Contains(path, event.Attempt) })
	})
	w.open("maps")
	w.succeeds()
	w.checkMapRuns("m0")
	w.checkCounter("NUM_FAILED_MAPS", 1)
	w.checkCounter("TOTAL_LAUNCHED_REDUCES", 1)
	w.waitClean()
}

func TestStalledAttemptIsBackedUp(t *testing.T) {
	t.Parallel()
	for _, task := range []string{"m2", "r1"} {
		t.Run(task, func(t *testing.T) {
			t.Parallel()
			c := startSmallCluster(t, 3)
			hook := `if [[ $task$try = ` + task + `0 ]]; then hold never; fi`
			w := c.submitWitness(6, hook, append([]string{"--reducers", "2"}, defaults...)...)
			w.succeeds()
			if runs := w.runs(task); len(runs) != 2 || len(trackersOf(runs)) != 2 {
				t.Errorf("%s has the runs %v, want two on different trackers", task, runs)
			}
			w.checkEvents("backup-started", "attempt-killed")
			w.waitClean()
		})
	}
}

// A busy machine may make an attempt look slow and get it a backup, so this test runs alone.
func TestSlowLargeTaskIsNotBackedUp(t *testing.T) {
	c := startSmallCluster(t, 3)
	w := c.newWitness(4, `if [[ $kind = m ]]; then sleep 0.1; fi; if [[ $task = m0 ]]; then sleep 6; fi`, defaults...)
	// A compressed file is one split, here hundreds of times the size of the others.
	c.write(w.home+"/a-large", sampleText(1, 200<<10))
	check(t, c.command("gzip", w.home+"/a-large").Run())
	w.id = c.submit(append(w.args, "--input", w.home+"/a-large.gz")...)
	c.waitEnd(w.id, "SUCCEEDED")
	w.checkCounter("SPECULATIVE_MAPS", 0)
}

func TestRandomKeysSurviveLostMapOutput(t *testing.T) {
	t.Parallel()
	// One reduce slot in all: reducer 0 finishes before the others have fetched.
	c := startSmallCluster(t, 2, "--reduce-slots", "0")
	c.startTracker("tracker-3", "--map-slots", "0", "--reduce-slots", "1")
	w := c.submitWitness(6, `
		if [[ $kind = m ]]; then while read -r record; do printf '%s\t%s\n' $RANDOM "$record"; done; exit; fi
		if [[ $task$try = r10 ]]; then hold reducers; fi
		exec cut -f 2`, append([]string{"--reducers", "3"}, defaults...)...)
	w.waitRuns("r1", 1)
	c.kill(w.runs("m0")[0].tracker)
	c.waitEvent(w.id, "version-changed")
	w.open("reducers")
	w.succeeds()
	if runs := w.runs("r0"); len(runs) < 2 {
		t.Errorf("the finished reducer has the runs %v, want it to run again", runs)
	}
}

// startTracker adds a tracker that is not one of the local cluster's daemons.
func (c *testCluster) startTracker(name string, flags ...string) {
	c.t.Helper()
	c.start(append([]string{"tasktracker", "--name", name, "--host", name, "-D", "mapred.local.dir=" + c.path(name+"/local")}, flags...)...)
	c.waitTracker(name, "healthy")
}

func TestJobsShareSlotsFairly(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 2, "--map-slots", "2")
	const eachAtItsGate = `if [[ $kind = m ]]; then hold $task; fi`
	first := c.submitWitness(10, eachAtItsGate)
	first.waitRuns("m*", 4)
	second := c.submitWitness(10, eachAtItsGate)
	c.waitJob(second.id, "it said why it waits", func(job jobStatus) bool { return strings.Contains(job.Waiting, "busy with other jobs") })

	// Of the four slots that the first job gives up, it gets two back.
	for i := range 4 {
		first.open(fmt.Sprint("m", i))
	}
	first.waitRuns("m*", 6)
	second.waitRuns("m*", 2)
	if a, b := c.job(first.id).Maps, c.job(second.id).Maps; a.Running != 2 || b.Running != 2 {
		t.Errorf("the jobs have %+v and %+v, want two running each", a, b)
	}
	for i := range 10 {
		first.open(fmt.Sprint("m", i))
		second.open(fmt.Sprint("m", i))
	}
	first.succeeds()
	second.succeeds()
}

func TestKilledJobLeavesNothingOnceItIsRemoved(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 2)
	w := c.submitWitness(8, `if ((${task#m} >= 3)); then trap '' TERM; hold never & hold never; fi`)
	w.waitRuns("m*", 5)
	c.run("job", "kill", w.id)
	c.waitEnd(w.id, "KILLED")
	w.free()
	waitUntil(t, "only the daemons are left", func() bool { return len(c.processes()) == len(c.status().Processes) })
	if c.exists(w.out) {
		t.Error("a killed job has output")
	}
}

func TestJobSaysThatItHasNoTracker(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 0)
	w := c.submitWitness(2, "")
	c.waitJob(w.id, "it said why it waits", func(job jobStatus) bool { return strings.Contains(job.Waiting, "none has registered") })
	c.startTracker("tracker-1")
	w.succeeds()
}
