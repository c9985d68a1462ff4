package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/internal/rpc"
	"github.com/mrmini/mrmini/proto/hdfspb"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// patientMasters keeps a busy machine from making a tracker suspect, which would
// run its tasks again.
var patientMasters = []string{"--masters", "3", "-D", "mrmini.heartbeat.interval=2s"}

func (s *sandbox) startThreeMasters(trackers, datanodes int) *testCluster {
	s.t.Helper()
	return s.startSmallCluster(trackers, append([]string{"--datanodes", fmt.Sprint(datanodes)}, patientMasters...)...)
}

// wipeLeader kills a leader, deletes its directory, and returns its name.
func (c *testCluster) wipeLeader(kind string) string {
	c.t.Helper()
	leader := c.leader(kind)
	c.kill(leader.Name)
	check(c.t, os.RemoveAll(leader.Dirs[0]))
	return leader.Name
}

func TestMastersLoseTheirLeadersAndThoseDisksTwice(t *testing.T) {
	t.Parallel()
	c := newSandbox(t).startThreeMasters(2, 3)
	const hook = `case $task in m2|m3) hold first;; m4|m5) hold second;; esac; [ -s shipped ] || exit 1`
	w := c.newWitness(8, hook, "--file", c.write("shipped", sampleText(1, 3<<20)), "--output", "hdfs:///out")
	w.out = "hdfs:///out"
	client := c.start(append([]string{"run"}, w.args...)...)
	w.waitRuns("m[23]", 2)
	var jobs []jobStatus
	c.runJSON(&jobs, "job", "list")
	w.id = jobs[0].ID

	var acknowledged []string
	put := func() *background {
		acknowledged = append(acknowledged, sampleText(uint64(len(acknowledged)), 100<<10))
		name := fmt.Sprint("put", len(acknowledged)-1)
		return c.start("fs", "put", c.write(name, acknowledged[len(acknowledged)-1]), "/"+name)
	}
	mustSucceed := func(command *background) {
		if got := command.wait(); got.code != 0 {
			t.Fatalf("%q: %v", command.cmd.Args, got)
		}
	}
	for _, gate := range []string{"first", "second"} {
		mustSucceed(put())
		meanwhile := put()
		wiped := []string{c.wipeLeader("namenode"), c.wipeLeader("jobtracker")}
		w.open(gate)
		mustSucceed(meanwhile)
		w.waitRuns("m[45]", 2)
		for _, name := range wiped {
			c.restart(name)
			if role := c.daemon(name).Role; role != "standby" && role != "leader" {
				t.Fatalf("%s came back with the role %q", name, role)
			}
		}
	}
	mustSucceed(client)
	w.succeeds()
	w.checkMapRuns()
	for i, want := range acknowledged {
		checkText(t, fmt.Sprint("put ", i), c.run("fs", "cat", fmt.Sprint("/put", i)), want)
	}

	// Replaying a map fetches the shipped file, from a master that it was never sent to.
	attempts := c.job(w.id).Attempts
	c.run("job", "replay", attempts[slices.IndexFunc(attempts, attemptStatus.isMap)].ID)
}

func TestSlowWithoutAMajorityNothingChangesAndTasksGoOn(t *testing.T) {
	t.Parallel()
	c := newSandbox(t).startThreeMasters(1, 1)
	w := c.newWitness(2, `if [[ $task = m0 ]]; then hold maps; touch "${0%/*}/went-on"; fi`)
	waiting := c.start(append([]string{"run"}, w.args...)...)
	waiting.waitStderr("Started")
	w.id = c.jobs()[0].ID
	w.waitRuns("m0", 1)
	for _, kind := range []string{"jobtracker", "namenode"} {
		for _, standby := range c.standbys(c.leader(kind)) {
			c.kill(standby.Name)
		}
	}
	waitUntil(t, "nobody leads", func() bool { return !strings.Contains(c.run("cluster", "status"), "leader") })
	w.open("maps")
	waitUntil(t, "the map has gone on", func() bool { return c.exists(w.home + "/went-on") })
	for _, command := range []*background{
		c.start("job", "kill", w.id), c.start("fs", "mkdir", "/refused", "-D", "mrmini.namenode.wait=6s"),
		c.start("cluster", "kill", "namenode"),
	} {
		got := command.wait()
		if got.code == 0 {
			t.Errorf("%q succeeded", command.cmd.Args)
		}
		checkContains(t, got.stderr, "no majority of the 3 masters", "does not answer")
		if strings.Contains(got.stderr, "transport:") {
			t.Errorf("the reason is wrapped in gRPC's words: %s", got.stderr)
		}
	}

	c.run("cluster", "start")
	if got := waiting.wait(); got.code != 0 {
		t.Errorf("the run that waited through the outage ended with %v", got)
	}
	w.succeeds()
	w.checkMapRuns()
	c.expect(1, "fs", "ls", "/refused")
}

// dialOne connects to one master, as a caller did before that master was frozen.
func (c *testCluster) dialOne(master daemonStatus) *grpc.ClientConn {
	key, err := rpc.LoadKey(c.keyFile())
	check(c.t, err)
	conn, err := key.Dial(master.Address)
	check(c.t, err)
	c.t.Cleanup(func() { conn.Close() })
	return conn
}

// refusedOnWaking makes calls to a frozen leader. They wait in its socket while
// meanwhile runs, and then it is woken. None may be answered.
func (c *testCluster) refusedOnWaking(leader daemonStatus, meanwhile func(), calls ...func(context.Context) error) {
	c.t.Helper()
	var calling sync.WaitGroup
	defer calling.Wait()
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	for i, call := range calls {
		calling.Go(func() {
			if err := call(ctx); status.Code(err) != codes.Unavailable {
				c.t.Errorf("call %d got %v from the deposed %s, want Unavailable", i, err, leader.Name)
			}
		})
	}
	meanwhile()
	c.resume(leader.Name)
	calling.Wait()
	waitUntil(c.t, "it knows that it is deposed", func() bool { return c.daemon(leader.Name).Role == "standby" })
}

// A busy machine may depose the leader that this test picks, so it runs alone.
func TestAFrozenNameNodeWakesToAnswerAndDeleteNothing(t *testing.T) {
	c := newSandbox(t).startThreeMasters(0, 1)
	text := sampleText(1, 10<<10)
	c.run("fs", "put", c.write("in", text), "/kept")
	c.run("fs", "mkdir", "/stale")
	old := c.leader("namenode")
	namenode := hdfspb.NewNameNodeClient(c.dialOne(old))
	stat := func(ctx context.Context) error {
		_, err := namenode.Stat(ctx, &hdfspb.PathRequest{Path: []byte("/stale")})
		return err
	}
	remove := func(ctx context.Context) error {
		_, err := namenode.Remove(ctx, &hdfspb.RemoveRequest{Request: 1, Path: []byte("/kept")})
		return err
	}
	check(t, stat(t.Context()))
	c.pause(old.Name)
	meanwhile := func() { c.run("fs", "mv", "/stale", "/fresh") }
	c.refusedOnWaking(old, meanwhile, append(slices.Repeat([]func(context.Context) error{stat}, 20), remove)...)
	checkText(t, "the file", c.run("fs", "cat", "/kept"), text)
	c.run("fs", "fsck")
}

// A busy machine may depose the leader that this test picks, so it runs alone.
func TestAFrozenJobTrackerWakesToPublishAndCleanUpNothing(t *testing.T) {
	c := newSandbox(t).startThreeMasters(1, 0)
	w := c.submitWitness(1, `if [[ $kind = r ]]; then hold reduce; fi`)
	w.waitRuns("r0", 1)
	old, tracker := c.leader("jobtracker"), c.daemon("tracker-1")
	standbys := c.standbys(old)
	jobTracker := pb.NewJobTrackerClient(c.dialOne(old))
	_, err := jobTracker.GetJob(t.Context(), &pb.JobRequest{Job: w.id})
	check(t, err)

	// The last result reaches the old leader's socket, and no other master's.
	for _, master := range append(standbys, old) {
		c.pause(master.Name)
	}
	w.open("reduce")
	waitUntil(t, "the reduce has ended", func() bool {
		return scrape(t, tracker.Metrics)[`mrmini_tasktracker_attempts_total{kind="reduce",state="succeeded"}`] == 1
	})
	c.pause(tracker.Name)
	staged := func() []string {
		paths, _ := filepath.Glob(w.home + "/.mrmini-*/*/*")
		return paths
	}
	before := staged()
	elect := func() {
		for _, standby := range standbys {
			c.resume(standby.Name)
		}
		c.leader("jobtracker")
	}
	c.refusedOnWaking(old, elect, func(ctx context.Context) error {
		_, err := jobTracker.KillJob(ctx, &pb.JobRequest{Job: w.id})
		return err
	})
	if after := staged(); c.exists(w.out) || before == nil || !slices.Equal(before, after) {
		t.Errorf("the output exists: %v; the staged files went from %q to %q", c.exists(w.out), before, after)
	}
	c.resume(tracker.Name)
	w.succeeds()
}

// A busy machine may depose the leader that this test picks, so it runs alone.
func TestEveryJobTrackerHasTheLeadersDashboard(t *testing.T) {
	c := newSandbox(t).startThreeMasters(1, 0)
	job := c.runJob("wordcount", "--input", c.write("in", "a b\n"), "--output", "out")
	old := c.leader("jobtracker")
	checkContains(t, c.expect(0, "cluster", "kill", "jobtracker").stderr, old.Name+" is killed")
	c.leader("jobtracker")
	links := []string{c.status().Dashboard}
	for _, survivor := range c.standbys(old) {
		links = append(links, survivor.Dashboard)
	}
	for _, link := range links {
		jar, _ := cookiejar.New(nil)
		browser := http.Client{Jar: jar, Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true}}
		root, _, _ := strings.Cut(link, "?")
		var body []byte
		for _, url := range []string{link, root + "api/overview"} {
			response, err := browser.Get(url)
			check(t, err)
			body, err = io.ReadAll(response.Body)
			check(t, err)
			response.Body.Close()
		}
		checkContains(t, string(body), job.ID)
	}
	checkContains(t, c.expect(1, "cluster", "start", "--masters", "1").stderr, "has 3 masters")
	checkContains(t, c.expect(2, "cluster", "start", "--masters", "2").stderr, "want 1, or 3")
	for _, list := range []string{"a:1,b:1", "a:1,a:1,b:1", "a:1,b:1,", "a:1,b:1,0.0.0.0:1"} {
		checkContains(t, c.expect(2, "cluster", "init", "--cluster", "described", "--jobtracker", list).stderr, "3 different")
	}
}

// This follows "Three masters" in docs/deploying.md.
func TestSlowAClusterGainsMastersUnderAJob(t *testing.T) {
	t.Parallel()
	program, text := buildJob(t, fragileJob), sampleText(3, 256<<10)
	s := newSandbox(t)
	c := s.startSmallCluster(2, "--datanodes", "2")
	c.run("fs", "put", c.write("in", text), "/in")
	earlier := c.runJob(program, "--input", "hdfs:///in", "--output", "hdfs:///before")
	const hook = `case $task in m2|m3) hold replicated;; esac; [ -s in ] || exit 1`
	w := c.submitWitness(8, hook, "--file", "in")
	w.waitRuns("m[23]", 2)

	c.run("cluster", "start", "--masters", "3")
	c.wipeLeader("jobtracker")
	c.wipeLeader("namenode")
	w.open("replicated")
	w.succeeds()
	c.waitEnd(earlier.ID, "SUCCEEDED")
	c.checkWordCount("hdfs:///before", text)
}

func TestSlowAGoJobLosesNoAttemptToFrozenLeaders(t *testing.T) {
	t.Parallel()
	program, text := buildJob(t, fragileJob), sampleText(4, 256<<10)
	s := newSandbox(t)
	c := s.startSmallCluster(1, "--datanodes", "1")
	c.run("fs", "put", c.write("in", text), "/in")
	earlier := c.runJob(program, "--input", "hdfs:///in", "--output", "hdfs:///before")
	c.run("cluster", "stop")

	c.run("cluster", "start", "--masters", "3")
	c.waitEnd(earlier.ID, "SUCCEEDED")
	c.checkWordCount("hdfs:///before", text)
	id := c.submit(program, "--input", "hdfs:///in", "--output", "hdfs:///after", "--split-size", "4KiB", "--reducers", "2")
	c.waitEvent(id, "attempt-succeeded")
	c.pause("namenode")
	c.pause("jobtracker")
	for _, attempt := range c.waitEnd(id, "SUCCEEDED").Attempts {
		if attempt.State == "FAILED" {
			t.Errorf("the failover cost an attempt: %+v", attempt)
		}
	}
	c.checkWordCount("hdfs:///after", text)
}
