package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// neverExpires shows that a recovery does not wait for the expiry interval.
var neverExpires = []string{"-D", "mapred.tasktracker.expiry.interval=1h"}

func TestSameBytesWhateverIsKilled(t *testing.T) {
	t.Parallel()
	const wordCount = `
		if [[ $kind = r ]]; then
			hold reducers
			exec awk '$0 "" != word { if (n) print word "\t" n; word = $0 ""; n = 0 } { n++ } END { if (n) print word "\t" n }'
		fi
		if ((${task#m} >= 6)); then hold maps; fi
		exec awk '{ for (i = 1; i <= NF; i++) print $i }'`
	c := startCluster(t, "--map-slots", "1", "--reduce-slots", "1", "-D", "dfs.block.size=64KiB")
	text := sampleText(4, 750<<10)
	c.run("fs", "put", c.write("text", text), "/text")

	var want []string
	for i, fault := range []struct {
		name   string
		victim func(*witness) string
	}{
		{"no fault", nil},
		{"a tracker killed in the map phase", func(w *witness) string { return w.waitRuns("m*", 9)[0].tracker }},
		{"a tracker killed in the reduce phase", func(w *witness) string {
			w.open("maps")
			return w.waitRuns("r*", 2)[0].tracker
		}},
		{"a datanode killed", func(w *witness) string {
			w.waitRuns("m*", 9)
			return "datanode-2"
		}},
	} {
		w := c.newWitness(0, wordCount, lateReducers...)
		w.args[slices.Index(w.args, "--input")+1], w.out = "hdfs:///text", fmt.Sprint("hdfs:///out", i)
		w.id = c.submit(append(w.args, "--output", w.out, "--split-size", "64KiB", "--reducers", "2")...)
		var victim string
		if fault.victim != nil {
			victim = fault.victim(w)
			c.kill(victim)
		}
		w.open("maps")
		w.open("reducers")
		job := c.waitEnd(w.id, "SUCCEEDED")
		if i == 0 {
			c.checkWordCount(w.out, text)
			want = c.parts(w.out)
		}
		checkText(t, "the output with "+fault.name, strings.Join(c.parts(w.out), "next part\n"), strings.Join(want, "next part\n"))
		if strings.HasPrefix(victim, "tracker") {
			if job.counter("REMADE_MAPS") == 0 {
				t.Errorf("with %s no map was made again", fault.name)
			}
			c.restart(victim)
		}
	}
}

func TestKilledTrackersWorkMovesAndItsProcessesDie(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 2, neverExpires...)
	w := c.submitWitness(1, `if [[ $task$try = m00 ]]; then trap '' TERM HUP PIPE; hold never & hold never; fi`)
	victim := w.waitRuns("m0", 1)[0].tracker
	c.kill(victim)
	w.succeeds()
	w.checkMapRuns("m0")
	w.checkEvents("tracker-suspect", "backup-started", "job-succeeded")
	w.checkCounter("NUM_FAILED_MAPS", 0)
	checkContains(t, c.waitTracker(victim, "suspect").Reason, "connection broke")
	c.restart(victim)
	w.waitClean()
}

func TestFrozenTrackersWorkMoves(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 2, neverExpires...)
	w := c.submitWitness(1, `if [[ $task$try = m00 ]]; then hold never; fi`)
	victim := w.waitRuns("m0", 1)[0].tracker
	c.pause(victim)
	w.succeeds()
	w.checkMapRuns("m0")
	checkContains(t, c.waitTracker(victim, "suspect").Reason, "missed 4 heartbeats")
	c.resume(victim)
	c.waitTracker(victim, "healthy")
	w.waitClean()
}

func TestSlowTrackerFrozenPastExpiryDisturbsNothingAndRejoins(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 2, "-D", "mapred.tasktracker.expiry.interval=4s")
	// The first attempts of a map-only job would add a record, if they counted.
	w := c.submitWitness(2, `if [[ $task$try = m00 ]]; then hold zombie; echo zombie; elif [[ $task = m0 ]]; then hold maps; fi`, "--reducers", "0")
	victim := w.waitRuns("m0", 1)[0].tracker
	w.waitMapsDone(1)
	c.pause(victim)
	w.open("zombie")
	checkContains(t, c.waitTracker(victim, "lost").Reason, "silent for more than 4s")
	c.resume(victim)
	c.waitTracker(victim, "healthy")
	w.open("maps")
	w.succeeds()
	w.checkEvents("tracker-suspect", "tracker-lost", "attempt-lost", "tracker-back", "job-succeeded")
	w.waitClean()
	c.checkTrackersInUse("tracker-1", "tracker-2")
}

// checkTrackersInUse runs a job that has a map for each of the trackers, all at
// once, and a few more.
func (c *testCluster) checkTrackersInUse(want ...string) {
	c.t.Helper()
	w := c.submitWitness(len(want)+2, holdMapsFrom(0))
	w.waitRuns("m*", len(want))
	w.open("maps")
	w.succeeds()
	if got := trackersOf(w.runs("*")); !slices.Equal(got, want) {
		c.t.Errorf("a job ran on %q, want %q", got, want)
	}
}

func TestRestartedTrackersOutputIsUsed(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 2)
	w := c.submitWitness(8, holdMapsFrom(4), lateReducers...)
	runs := w.waitRuns("m*", 6) // No slot is free for making output again.
	victim := runs[0].tracker
	tasks := tasksOn(runs, victim)
	c.kill(victim)
	c.waitEvent(w.id, "tracker-suspect")
	c.restart(victim)
	c.waitEvent(w.id, "output-adopted")
	w.open("maps")
	w.succeeds()
	w.checkMapRuns(tasks[len(tasks)-1])
	w.checkCounter("REMADE_MAPS", 0)
	w.waitClean()
}

// A busy machine may make an attempt look slow and get it a backup, so this test runs alone.
func TestTrackersUnderOneTaskAreKilledFiveTimes(t *testing.T) {
	c := startSmallCluster(t, 3)
	w := c.submitWitness(1, `if [[ $kind = m ]]; then hold maps; fi`, defaults...)
	for n := 1; n <= 5; n++ {
		victim := w.waitRuns("m0", n)[n-1].tracker
		c.kill(victim)
		c.restart(victim)
	}
	w.waitRuns("m0", 6)
	w.open("maps")
	w.succeeds()
	w.checkCounter("NUM_LOST_MAPS", 5)
	w.checkCounter("NUM_FAILED_MAPS", 0)
}

func TestHostLists(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	allow, deny := s.write("allow", ""), s.write("deny", "")
	c := s.startSmallCluster(3, "-D", "mapred.hosts="+allow, "-D", "mapred.hosts.exclude="+deny)
	w := c.submitWitness(6, holdMapsFrom(3), lateReducers...)
	before := w.waitRuns("m*", 6)

	c.write(deny, "# out for repair\r\n\r\n  NODE-2 # until Monday\r\n")
	c.run("tracker", "refresh")
	checkContains(t, c.waitTracker("tracker-2", "excluded").Reason, "mapred.hosts.exclude")
	w.open("maps")
	w.succeeds()
	w.checkMapRuns(tasksOn(before, "tracker-2")...)
	w.checkEvents("tracker-excluded", "attempt-lost")
	if late := tasksOn(w.runs("*")[len(before):], "tracker-2"); late != nil {
		t.Errorf("an excluded tracker ran %q", late)
	}

	check(t, os.Remove(deny))
	checkContains(t, c.expect(1, "tracker", "refresh").stderr, deny, "old lists stay")
	c.checkTrackersInUse("tracker-1", "tracker-3")

	c.write(deny, "")
	c.write(allow, "Tracker-2\nnode-3\n")
	c.run("tracker", "refresh")
	checkContains(t, c.waitTracker("tracker-1", "excluded").Reason, "not listed in mapred.hosts")
	c.checkTrackersInUse("tracker-2", "tracker-3")
}

func TestHealthScriptBlacklists(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	verdict := s.write("verdict", "")
	script := s.write("health", "#!/bin/sh\nif grep -q hang \"$1\"; then sleep 600; fi\ncat \"$1\"\n")
	c := s.startSmallCluster(1, "-D", "mapred.healthChecker.script.path="+script, "-D", "mapred.healthChecker.script.args="+verdict,
		"-D", "mapred.healthChecker.interval=50ms", "-D", "mapred.healthChecker.script.timeout=2s")
	reasonBecomes := func(text string) {
		waitUntil(t, "the reason has "+text, func() bool { return strings.Contains(c.waitTracker("tracker-1", "blacklisted").Reason, text) })
	}
	w := c.submitWitness(2, holdMapsFrom(0))
	w.waitRuns("m*", 1)
	c.write(verdict, "fans fine\nERROR disk is on fire\n")
	reasonBecomes("ERROR disk is on fire")

	w.open("maps") // What is running carries on, and nothing new starts.
	w.waitMapsDone(1)
	if job := c.job(w.id); len(job.Attempts) != 1 || !strings.Contains(job.Waiting, "blacklisted") {
		t.Errorf("a blacklisted tracker's job has %+v, and waits for %q", job.Attempts, job.Waiting)
	}
	c.write(verdict, "hang")
	reasonBecomes("timed out after 2s")
	c.write(verdict, "all well\n")
	w.succeeds()
	w.checkMapRuns()
	w.checkEvents("tracker-blacklisted", "tracker-cleared")
}

// graylist has four maps fail on tracker-1, and succeed elsewhere.
func (c *testCluster) graylist() {
	c.t.Helper()
	w := c.submitWitness(8, `if [[ $tracker = tracker-1 ]]; then exit 1; fi; hold maps`, "--reducers", "0")
	c.waitEvent(w.id, "tracker-barred")
	w.open("maps")
	w.succeeds()
	w.checkEvents("tracker-graylisted")
}

func TestGraylistedTrackerIsTheLastResort(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 3)
	c.graylist()
	if tracker := c.waitTracker("tracker-1", "graylisted"); tracker.Faults != 4 || tracker.Reason == "" {
		t.Errorf("got %+v, want 4 faults and a reason", tracker)
	}
	// With others free it gets neither a task nor a retry.
	w := c.submitWitness(1, `if [[ $task$try = m00 ]]; then exit 1; fi`)
	w.succeeds()
	if tasks := tasksOn(w.runs("*"), "tracker-1"); tasks != nil {
		t.Errorf("a graylisted tracker ran %q", tasks)
	}
	c.checkTrackersInUse("tracker-1", "tracker-2", "tracker-3")

	c.restart("jobtracker")
	c.waitTracker("tracker-1", "graylisted")
	c.restart("tracker-1")
	c.waitTracker("tracker-1", "healthy")
}

func TestSlowFaultsAgeOut(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 3, "-D", "mapred.jobtracker.blacklist.fault-timeout-window=10s")
	c.graylist()
	c.waitTracker("tracker-1", "healthy")
}

func TestTrackersShareNeitherANameNorADirectory(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 1)
	dir := c.daemon("tracker-1").Dirs[0]
	checkContains(t, c.expect(1, "tasktracker", "--name", "other", "-D", "mapred.local.dir="+dir).stderr, dir, "another tracker uses it")

	twin := c.start("tasktracker", "--name", "tracker-1", "-D", "mapred.local.dir="+c.path("tracker-1/twin"))
	twin.waitStderr("another tracker named tracker-1")
	c.kill("tracker-1")
	twin.waitStderr("registered with the JobTracker")
	c.submitWitness(2, "").succeeds()
}
