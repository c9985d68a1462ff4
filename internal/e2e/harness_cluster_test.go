package e2e

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A testCluster is a sandbox whose commands name a local cluster. The cluster
// is stopped when the test ends, and a failed test shows its logs.
type testCluster struct {
	*sandbox
	clusterDir string
}

// startCluster runs "cluster start" with the given flags. A test that needs no
// hdfsmini is quicker with "--datanodes", "0".
func startCluster(t testing.TB, flags ...string) *testCluster {
	t.Helper()
	return newSandbox(t).startCluster(flags...)
}

// startCluster is for a cluster whose settings name files in the sandbox.
func (s *sandbox) startCluster(flags ...string) *testCluster {
	s.t.Helper()
	c := s.nameCluster(filepath.Join(s.state, "named"))
	c.run(append([]string{"cluster", "start"}, flags...)...)
	return c
}

// nameCluster points the sandbox at a cluster that the test starts itself.
func (s *sandbox) nameCluster(dir string) *testCluster {
	s.t.Helper()
	c := &testCluster{s, dir}
	s.env = append(s.env, "MRMINI_CLUSTER="+dir)

	// The stop comes from a process that waits for a pipe to close, so that it
	// also happens when the tests are interrupted or time out.
	var output transcript
	stop := exec.Command("sh", "-c", `read -r _; exec "$0" cluster stop --cluster "$1"`, mrminiPath, dir)
	stop.Stderr, stop.SysProcAttr = &output, &syscall.SysProcAttr{Setsid: true}
	stop.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	trigger, err := stop.StdinPipe()
	check(s.t, err)
	check(s.t, stop.Start())
	s.t.Cleanup(func() {
		trigger.Close()
		if err := stop.Wait(); err != nil {
			s.t.Errorf("cluster stop: %v: %s", err, &output)
		}
		c.checkLogs()
	})
	return c
}

func (c *testCluster) checkLogs() {
	const shownLines = 60
	logs, _ := filepath.Glob(filepath.Join(c.clusterDir, "logs", "*.log"))
	for _, path := range logs {
		for _, sign := range []string{"\npanic: ", "\nfatal error: ", "handler panicked"} {
			if _, rest, found := strings.Cut(c.read(path), sign); found {
				c.t.Errorf("%s: %s%.3000s", filepath.Base(path), sign, rest)
			}
		}
	}
	if !c.t.Failed() {
		return
	}
	for _, path := range logs {
		lines := strings.SplitAfter(c.read(path), "\n")
		c.t.Logf("the end of %s:\n%s", filepath.Base(path), strings.Join(lines[max(0, len(lines)-shownLines):], ""))
	}
}

// The types below are decoded from --json. They are written out again here, so
// that a change to a field's name breaks a test.

type clusterStatus struct {
	Dashboard string
	Processes []daemonStatus
}

type daemonStatus struct {
	Name, Address, Metrics, Log string
	Role, Dashboard             string
	PID                         int
	Running, Paused             bool
	Dirs                        []string
}

type trackerStatus struct {
	Name, State, Reason, Host string
	Faults                    int
	RunningMaps               int `json:"running_maps"`
	RunningReduces            int `json:"running_reduces"`
	Dirs                      []struct{ Path, Problem string }
}

type jobStatus struct {
	ID, Name, State, Error, Waiting string
	Maps, Reduces                   struct{ Total, Done, Running int }
	Counters                        map[string]map[string]int64
	Attempts                        []attemptStatus
	Dropped                         []struct{ ID, Reason string }
}

type attemptStatus struct {
	ID, Tracker, State, Reason, Status string
	Backup                             bool
	DataLocal                          bool `json:"data_local"`
}

type jobEvent struct {
	Sequence                     int
	Time                         time.Time
	Kind, Text, Attempt, Tracker string
}

func (a attemptStatus) isMap() bool { return strings.Contains(a.ID, "_m_") }

// counter returns the counter of that name in whichever group has it.
func (j jobStatus) counter(name string) (total int64) {
	for _, group := range j.Counters {
		total += group[name]
	}
	return total
}

func (c *testCluster) status() (status clusterStatus) {
	c.t.Helper()
	c.runJSON(&status, "cluster", "status")
	return status
}

func (c *testCluster) keyFile() string { return filepath.Join(c.clusterDir, "cluster.key") }

func (c *testCluster) daemon(name string) daemonStatus {
	c.t.Helper()
	all := c.status().Processes
	i := slices.IndexFunc(all, func(d daemonStatus) bool { return d.Name == name })
	if i < 0 {
		c.t.Fatalf("no daemon %s in %+v", name, all)
	}
	return all[i]
}

// leader waits until a "jobtracker" or "namenode" serves, alone or as the leader.
func (c *testCluster) leader(kind string) (leader daemonStatus) {
	c.t.Helper()
	waitUntil(c.t, "a "+kind+" leads", func() bool {
		for _, leader = range c.status().Processes {
			if leader.Name == kind || strings.HasPrefix(leader.Name, kind) && leader.Role == "leader" {
				return true
			}
		}
		return false
	})
	return leader
}

// standbys returns the other two of a leader's kind.
func (c *testCluster) standbys(leader daemonStatus) []daemonStatus {
	c.t.Helper()
	kind, _, _ := strings.Cut(leader.Name, "-")
	return slices.DeleteFunc(c.status().Processes, func(d daemonStatus) bool {
		return !strings.HasPrefix(d.Name, kind) || d.Name == leader.Name
	})
}

func (c *testCluster) kill(name string)    { c.t.Helper(); c.run("cluster", "kill", name) }
func (c *testCluster) pause(name string)   { c.t.Helper(); c.run("cluster", "pause", name) }
func (c *testCluster) resume(name string)  { c.t.Helper(); c.run("cluster", "resume", name) }
func (c *testCluster) restart(name string) { c.t.Helper(); c.run("cluster", "restart", name) }

func (s *sandbox) trackers() (trackers []trackerStatus) {
	s.t.Helper()
	s.runJSON(&trackers, "tracker", "list")
	return trackers
}

// waitTracker waits until "tracker list" gives the tracker that state.
func (s *sandbox) waitTracker(name, state string) (tracker trackerStatus) {
	s.t.Helper()
	var all []trackerStatus
	if !eventually(s.t.Context(), func() bool {
		all = s.trackers()
		i := slices.IndexFunc(all, func(t trackerStatus) bool { return t.Name == name && t.State == state })
		if i >= 0 {
			tracker = all[i]
		}
		return i >= 0
	}) {
		s.t.Fatalf("%s never became %s: %+v", name, state, all)
	}
	return tracker
}

// runJob runs "mrmini run ARGS", which must succeed.
func (s *sandbox) runJob(args ...string) (job jobStatus) {
	s.t.Helper()
	s.runJSON(&job, append([]string{"run"}, args...)...)
	return job
}

// submit runs "mrmini run ARGS --detach", and returns the job's id.
func (s *sandbox) submit(args ...string) string {
	s.t.Helper()
	return strings.TrimSpace(s.run(slices.Concat([]string{"run"}, args, []string{"--detach"})...))
}

func (s *sandbox) job(id string) (job jobStatus) {
	s.t.Helper()
	decodeJSON(s.t, s.expectJSON("job", "status", id), &job)
	return job
}

// expectJSON returns the stdout of a command that reports on a job, whether or
// not that job failed.
func (s *sandbox) expectJSON(args ...string) string {
	s.t.Helper()
	got := s.try(append(slices.Clip(args), "--json")...)
	if got.stdout == "" {
		s.t.Fatalf("mrmini %q: %v", args, got)
	}
	return got.stdout
}

// waitEnd waits for a job to end, which it must do in the given state.
func (s *sandbox) waitEnd(id, state string) (job jobStatus) {
	s.t.Helper()
	decodeJSON(s.t, s.expectJSON("job", "wait", id), &job)
	if job.State != state {
		s.t.Fatalf("%s is %s, want %s: %s\n%s", id, job.State, state, job.Error, s.run("job", "events", id))
	}
	return job
}

// waitJob polls a job's status until the condition holds, and fails the test
// if the job ends first.
func (s *sandbox) waitJob(id, what string, condition func(jobStatus) bool) {
	s.t.Helper()
	var job jobStatus
	met := false
	eventually(s.t.Context(), func() bool {
		job = s.job(id)
		met = condition(job)
		return met || job.State != "RUNNING"
	})
	if !met {
		s.t.Fatalf("%s is %s, and it never happened that %s\n%s", id, job.State, what, s.run("job", "events", id))
	}
}

// events returns a job's events so far; with kinds, only those of these kinds.
func (s *sandbox) events(id string, kinds ...string) (events []jobEvent) {
	s.t.Helper()
	s.runJSON(&events, "job", "events", id)
	return slices.DeleteFunc(events, func(e jobEvent) bool { return kinds != nil && !slices.Contains(kinds, e.Kind) })
}

// waitEvent returns the job's first event of a kind that meets every
// condition, and fails the test if the job ends without one.
func (s *sandbox) waitEvent(id, kind string, conditions ...func(jobEvent) bool) (event jobEvent) {
	s.t.Helper()
	found := false
	eventually(s.t.Context(), func() (ended bool) {
		for _, event = range s.events(id) {
			found = event.Kind == kind && !slices.ContainsFunc(conditions, func(holds func(jobEvent) bool) bool { return !holds(event) })
			if found {
				return true
			}
			ended = ended || slices.Contains([]string{"job-succeeded", "job-failed", "job-killed"}, event.Kind)
		}
		return ended
	})
	if !found {
		s.t.Fatalf("%s has no such %s event:\n%s", id, kind, s.run("job", "events", id))
	}
	return event
}

// scrape returns a daemon's metrics, by their names with their labels.
func scrape(t testing.TB, url string) map[string]float64 {
	t.Helper()
	client := http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get(url)
	check(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(t, err)
	if response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s: %s", url, response.Status, text)
	}
	metrics := map[string]float64{}
	for line := range strings.Lines(string(text)) {
		if space := strings.LastIndexByte(line, ' '); line[0] != '#' {
			metrics[line[:space]], err = strconv.ParseFloat(strings.TrimSpace(line[space:]), 64)
			check(t, err)
		}
	}
	return metrics
}
