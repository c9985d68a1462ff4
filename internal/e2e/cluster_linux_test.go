package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mrmini/mrmini/internal/base/proc"
)

// runningDaemons returns the names of the daemons that run, joined by spaces.
func (c *testCluster) runningDaemons() string {
	c.t.Helper()
	var names []string
	for _, d := range c.status().Processes {
		if d.Running {
			names = append(names, d.Name)
		}
	}
	return strings.Join(names, " ")
}

func (c *testCluster) checkRunning(want string) {
	c.t.Helper()
	if got := c.runningDaemons(); got != want {
		c.t.Fatalf("the running daemons are %q, want %q", got, want)
	}
}

func TestClusterStartsStopsAndComesBackWithItsData(t *testing.T) {
	t.Parallel()
	const all = "jobtracker namenode tracker-1 tracker-2 tracker-3 datanode-1 datanode-2 datanode-3"
	s := newSandbox(t)
	c := s.nameCluster(s.path("a cluster, [odd]"))
	started := c.run("cluster", "start", "-D", "io.sort.mb=7")
	before := c.status()
	address, _, _ := strings.Cut(before.Dashboard, "?")
	checkContains(t, started, address)
	c.checkRunning(all)
	for i, tracker := range c.trackers() {
		if tracker.State != "healthy" || tracker.Host != fmt.Sprint("node-", i+1) || len(tracker.Dirs) != 2 {
			t.Errorf("at once after the start: %+v", tracker)
		}
	}
	for _, d := range before.Processes {
		if len(d.Dirs) == 0 || !c.exists(d.Dirs[0]) {
			t.Errorf("%s has directories %q", d.Name, d.Dirs)
		}
	}
	c.run("fs", "put", c.write("kept", "still here\n"), "/kept")

	c.run("cluster", "stop")
	c.checkRunning("")
	if left := c.processes(); len(left) > 0 {
		t.Fatalf("stop returned before %v", left)
	}
	for _, d := range before.Processes {
		if !strings.HasSuffix(c.read(d.Log), d.Name+": stopped\n") {
			t.Errorf("%s did not stop cleanly", d.Name)
		}
	}

	// Another cluster may have taken the ports meanwhile, and then start says so.
	again := c.expect(0, "cluster", "start")
	if got := c.status().Dashboard; got != before.Dashboard && !strings.Contains(again.stderr, "new ports") {
		t.Errorf("the dashboard moved from %s to %s", before.Dashboard, got)
	}
	c.checkRunning(all)
	checkText(t, "the stored file", c.run("fs", "cat", "/kept"), "still here\n")
	checkContains(t, c.run("config", "io.sort.mb"), "io.sort.mb = 7")
	checkContains(t, c.expect(1, "cluster", "start", "--datanodes", "2").stderr, "could lose blocks")
	c.checkRunning(all)
}

func TestClusterKillRestartAndResize(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--trackers", "2", "--datanodes", "0")
	first := c.daemon("tracker-2")
	c.kill("tracker-2")
	c.checkRunning("jobtracker tracker-1")
	checkContains(t, c.expect(1, "cluster", "pause", "tracker-2").stderr, "restart tracker-2")
	checkContains(t, c.expect(2, "cluster", "kill", "tracker-9").stderr, "jobtracker, tracker-1, tracker-2")

	for _, name := range []string{"tracker-2", "tracker-2", "jobtracker"} {
		old := c.daemon(name)
		c.restart(name)
		if d := c.daemon(name); !d.Running || d.PID == old.PID || d.Address != old.Address {
			t.Errorf("after a restart %+v is %+v", old, d)
		}
		if trackers := c.trackers(); len(trackers) != 2 || trackers[1].State != "healthy" {
			t.Errorf("at once after the restart of %s: %+v", name, trackers)
		}
	}

	untouched := c.daemon("tracker-1")
	c.run("cluster", "start", "--trackers", "3")
	c.checkRunning("jobtracker tracker-1 tracker-2 tracker-3")
	if got := c.daemon("tracker-2").Address; got != first.Address {
		t.Errorf("tracker-2 moved from %s to %s", first.Address, got)
	}
	c.run("cluster", "start", "--trackers", "1")
	if got := c.processes(); len(got) != 2 || got[untouched.PID] == "" {
		t.Errorf("got processes %v, want the JobTracker and %d", got, untouched.PID)
	}
}

func TestAClusterThatChangesShapeForgetsItsDeadDaemons(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--trackers", "2", "--datanodes", "0")
	c.kill("tracker-2")
	c.run("cluster", "start", "--trackers", "1")
	c.kill("jobtracker")
	c.run("cluster", "start", "--masters", "3")
	c.run("cluster", "stop")
	if left, _ := filepath.Glob(filepath.Join(c.clusterDir, "pids", "*")); len(left) > 0 {
		t.Errorf("it counts as started, because of %q", left)
	}
}

func TestClusterPausesAndStopsATrackerWithItsTasks(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--trackers", "1", "--datanodes", "0")
	c.write("in", "line\n")
	c.submit("--input", "in", "--output", "out", "--reducers", "0", "--mapper", "setsid sleep 600 & exec sleep 601")
	var sleepers []int
	waitUntil(t, "the mapper runs", func() bool {
		sleepers = nil
		for pid, commandLine := range c.processes() {
			if strings.HasPrefix(commandLine, "sleep 60") {
				sleepers = append(sleepers, pid)
			}
		}
		return len(sleepers) == 2
	})
	checkPaused := func(want bool) {
		t.Helper()
		if got := c.daemon("tracker-1"); got.Paused != want || !got.Running {
			t.Fatalf("got %+v, want paused to be %v", got, want)
		}
		for _, pid := range sleepers {
			waitUntil(t, fmt.Sprint("the mapper's being stopped is ", want), func() bool {
				mapper, err := proc.Read(pid)
				check(t, err)
				return (mapper.State == proc.Stopped) == want
			})
		}
	}
	c.pause("tracker-1")
	checkPaused(true)
	c.resume("tracker-1")
	checkPaused(false)
	c.pause("tracker-1")
	c.run("cluster", "stop")
	if left := c.processes(); len(left) > 0 {
		t.Errorf("stop left %v", left)
	}
}

func TestClusterStartsAtOnceDoNotCollide(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	var clusters []*testCluster
	var starts []*background
	for i := range 3 {
		c := s.nameCluster(s.path(fmt.Sprint("cluster-", i)))
		clusters = append(clusters, c)
		for range 2 {
			starts = append(starts, s.start("cluster", "start", "--cluster", c.clusterDir, "--trackers", "1", "--datanodes", "0"))
		}
	}
	for _, start := range starts {
		if got := start.wait(); got.code != 0 {
			t.Error(got)
		}
	}
	if got := s.processes(); len(got) != 2*len(clusters) {
		t.Errorf("got %d daemons, want %d: %v", len(got), 2*len(clusters), got)
	}
}

func TestClusterStartExplainsADaemonThatDies(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	c := s.nameCluster(s.path("cluster"))
	blocker := c.write("cluster/data/jobtracker", "a file, where a directory belongs")
	got := c.expect(1, "cluster", "start", "--trackers", "1", "--datanodes", "1")
	checkContains(t, got.stderr, "jobtracker ended", "jobtracker.log", blocker, "not a directory")
	if left := c.processes(); len(left) > 0 {
		t.Errorf("the failed start left %v", left)
	}
	check(t, os.Remove(blocker))
	c.run("cluster", "start")
	c.checkRunning("jobtracker namenode tracker-1 datanode-1")
}

func TestClusterMovesOffATakenPort(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--trackers", "1", "--datanodes", "0")
	c.kill("jobtracker")
	squatter, err := net.Listen("tcp", c.daemon("jobtracker").Address)
	check(t, err)
	defer squatter.Close()
	checkContains(t, c.expect(1, "cluster", "restart", "jobtracker").stderr, "address already in use")

	c.run("cluster", "stop")
	checkContains(t, c.expect(0, "cluster", "start").stderr, "new ports, as one of its old ones is taken: listen")
	c.waitTracker("tracker-1", "healthy")
}

func TestClusterOutlivesItsTerminal(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	c := s.nameCluster(s.path("cluster"))
	shell := s.command("sh", "-c", `"$0" cluster start --trackers 1 --datanodes 0 && kill -KILL 0`, mrminiPath)
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if got := s.launch(shell).wait(); got.code != -1 {
		t.Fatal(got)
	}
	c.waitTracker("tracker-1", "healthy")
	c.checkRunning("jobtracker tracker-1")
}

func TestEveryDaemonServesMetrics(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--trackers", "1", "--datanodes", "1", "--map-slots", "5")
	c.run("fs", "put", c.write("in", "twelve bytes"), "/in")
	for name, want := range map[string]struct {
		metric string
		value  float64
	}{
		"jobtracker": {`mrmini_jobtracker_trackers{state="healthy"}`, 1},
		"tracker-1":  {`mrmini_tasktracker_slots{kind="map"}`, 5},
		"namenode":   {"mrmini_namenode_file_bytes", 12},
		"datanode-1": {"mrmini_datanode_replicas", 1},
	} {
		url := c.daemon(name).Metrics
		waitUntil(t, fmt.Sprint(name, " has ", want), func() bool { return scrape(t, url)[want.metric] == want.value })
	}
}

func TestDaemonLogIsBoundedAndCatchesACrash(t *testing.T) {
	t.Parallel()
	const limit = 1024
	c := startCluster(t, "--trackers", "1", "--datanodes", "0", "-D", fmt.Sprint("mrmini.log.limit=", limit), "-D", "mrmini.log.json=true")
	master := c.daemon("jobtracker")
	waitUntil(t, "the first lines are rotated away", func() bool {
		c.restart("tracker-1")
		old, err := os.ReadFile(master.Log + ".1")
		return err == nil && !strings.Contains(string(old), "serving metrics")
	})
	c.pause("jobtracker")
	logs := slices.DeleteFunc(c.list(filepath.Dir(master.Log)), func(name string) bool { return !strings.HasPrefix(name, "jobtracker") })
	if len(logs) > 2 {
		t.Errorf("the logs are %q", logs)
	}
	for _, name := range logs {
		text := c.read(filepath.Join(filepath.Dir(master.Log), name))
		for line := range strings.Lines(text) {
			if len(text) > limit || !json.Valid([]byte(line)) {
				t.Fatalf("%s has %d bytes, and the line %q", name, len(text), line)
			}
		}
	}

	// The runtime reports SIGQUIT as it does a panic: straight to descriptor 2.
	c.resume("jobtracker")
	check(t, syscall.Kill(master.PID, syscall.SIGQUIT))
	waitUntil(t, "the JobTracker has crashed", func() bool { return !c.daemon("jobtracker").Running })
	checkContains(t, c.read(master.Log), "SIGQUIT", "goroutine 1")
}
