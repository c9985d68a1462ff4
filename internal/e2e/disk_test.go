package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var oftenChecked = []string{"-D", "mapred.disk.healthChecker.interval=50ms"}

// countFiles returns how many files match a glob in each of a tracker's dirs.
func (c *testCluster) countFiles(tracker, pattern string) (counts [2]int) {
	for i, dir := range c.daemon(tracker).Dirs {
		paths, _ := filepath.Glob(filepath.Join(dir, pattern))
		counts[i] = len(paths)
	}
	return counts
}

func TestLocalDirPolicies(t *testing.T) {
	t.Parallel()
	// Map 0 writes far more than all the others together.
	const hook = `if [[ $task = m0 ]]; then seq -f 'large%g' 20000; fi; if [[ $kind = r ]]; then hold reducers; exec grep -v large; fi`
	for policy, want := range map[string][2]int{"round-robin": {4, 4}, "least-used": {1, 7}} {
		c := startSmallCluster(t, 1, "-D", "mrmini.local.dir.policy="+policy)
		w := c.submitWitness(8, hook, lateReducers...)
		w.waitMapsDone(8)
		if got := c.countFiles("tracker-1", mapOutputs); got != want {
			t.Errorf("%s spreads map output as %v, want %v", policy, got, want)
		}
		if got := c.countFiles("tracker-1", "logs/*/attempt_*_m_*"); got != want {
			t.Errorf("%s spreads logs as %v, want %v", policy, got, want)
		}
		w.open("reducers")
		w.succeeds()
		w.waitClean()
	}
}

func TestOnlyOutputInAFailedDirIsRedone(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 1, oftenChecked...)
	tracker := c.daemon("tracker-1")
	w := c.submitWitness(8, holdMapsFrom(5), lateReducers...)
	w.waitRuns("m*", 6) // The first dir has maps 0, 2 and 4, and map 5 runs in the second.
	check(t, os.Rename(tracker.Dirs[0], c.path("unplugged")))
	c.waitEvent(w.id, "output-lost")
	if got := c.waitTracker("tracker-1", "healthy").Dirs; !strings.Contains(got[0].Problem, "vanished") || got[1].Problem != "" {
		t.Errorf("got the dirs %+v", got)
	}
	check(t, os.Mkdir(tracker.Dirs[0], 0o700))
	c.waitEvent(w.id, "dir-back")
	w.open("maps")
	w.succeeds()
	w.checkMapRuns("m0", "m2", "m4")
	w.checkEvents("dir-failed", "output-lost", "dir-back", "map-remade")
	if got := c.countFiles("tracker-1", "logs/*/attempt_*"); got[0] == 0 || c.daemon("tracker-1").PID != tracker.PID {
		t.Errorf("the dirs have %v logs: the first is not used again, or the tracker has restarted", got)
	}
	w.waitClean()
}

func TestTrackerWithNoDirLeftIsUnhealthy(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 2, append([]string{"--local-dirs", "1"}, oftenChecked...)...)
	w := c.submitWitness(6, holdMapsFrom(2), lateReducers...)
	before := w.waitRuns("m*", 4)
	dir := c.daemon("tracker-1").Dirs[0]
	check(t, os.Rename(dir, c.path("unplugged")))
	c.write(dir, "a file is in the way")
	checkContains(t, c.waitTracker("tracker-1", "blacklisted").Reason, "no local directory is usable", dir)
	w.open("maps")
	w.succeeds()
	w.checkMapRuns(tasksOn(before, "tracker-1")...)
	w.checkCounter("NUM_FAILED_MAPS", 0)

	check(t, os.Remove(dir))
	check(t, os.Rename(c.path("unplugged"), dir))
	c.waitTracker("tracker-1", "healthy")
	w.waitClean()
	c.checkTrackersInUse("tracker-1", "tracker-2")
}

func TestFullDirsTakeNoWork(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 1)
	c.start("tasktracker", "--name", "tracker-2", "-D", "mapred.local.dir="+c.path("tracker-2/local"), "-D", "mapred.local.dir.minspacestart=1000000GiB")
	checkContains(t, c.waitTracker("tracker-2", "blacklisted").Reason, "full", "mapred.local.dir.minspacestart")
	c.checkTrackersInUse("tracker-1")
}

func TestTaskLogsOutliveARestartAndExpire(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 1)
	kept := c.submitWitness(1, `echo "words of $task" >&2; hold maps`)
	attempt := "attempt" + strings.TrimPrefix(kept.id, "job") + "_m_000000_0"
	waitUntil(t, "a running attempt's log can be read", func() bool { return strings.Contains(c.try("job", "logs", attempt).stdout, "words of m0") })
	kept.open("maps")
	kept.succeeds()
	c.kill("tracker-1")
	c.restart("tracker-1")

	brief := c.submitWitness(2, "", "-D", "mapred.userlog.retain.hours=100ms")
	attempts := brief.succeeds().Attempts
	waitUntil(t, "the logs have expired", func() bool { return c.localFiles("logs/"+brief.id) == nil })
	checkContains(t, c.expect(1, "job", "logs", attempts[0].ID).stderr, "mapred.userlog.retain.hours")
	checkContains(t, c.run("job", "logs", attempt), "words of m0")
}
