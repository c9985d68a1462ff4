package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

type hostStatus struct{ Host, State, Version, Reason string }

func (c *testCluster) hosts() (hosts []hostStatus) {
	c.t.Helper()
	c.runJSON(&hosts, "node", "list")
	return hosts
}

// host returns nothing for one that is not listed.
func (c *testCluster) host(name string) hostStatus {
	c.t.Helper()
	all := append(c.hosts(), hostStatus{})
	return all[slices.IndexFunc(all, func(h hostStatus) bool { return h.Host == name || h.Host == "" })]
}

// withOneAndThreeMasters gives a test the flags of each kind of cluster.
func withOneAndThreeMasters(t *testing.T, test func(t *testing.T, flags []string)) {
	t.Run("one master", func(t *testing.T) {
		t.Parallel()
		test(t, []string{"-D", "mrmini.heartbeat.interval=2s"})
	})
	t.Run("three masters", func(t *testing.T) {
		t.Parallel()
		test(t, slices.Clone(patientMasters))
	})
}

func TestAHostIsRetiredInMidJobAndNothingIsLostOrRunTwice(t *testing.T) {
	t.Parallel()
	withOneAndThreeMasters(t, func(t *testing.T, flags []string) {
		c := startSmallCluster(t, 2, append(flags,
			"--datanodes", "2", "-D", "dfs.replication=1", "-D", "dfs.block.size=16KiB")...)
		text := sampleText(1, 512<<10)
		c.dfsPut("/text", text)
		replicas := func() int { return len(c.dfsFiles("datanode-1", "blk_*[0-9]")) }
		if replicas() == 0 {
			t.Fatal("none of 32 blocks is on datanode-1")
		}
		w := c.submitWitness(6, holdMapsFrom(2), lateReducers...)
		w.waitRuns("m*", 4)
		before := tasksOn(w.runs("*"), "tracker-1")

		begun := c.expect(0, "node", "drain", "node-1")
		checkContains(t, begun.stderr, "1 running attempt of "+w.id, "Do not stop it yet")
		checkContains(t, c.expect(1, "node", "drain", "node-2").stderr, "nowhere to move")
		checkContains(t, c.expect(1, "node", "drain", "tracker-2").stderr, "its host is node-2")
		checkContains(t, c.expect(1, "node", "forget", "node-1").stderr, "still runs")
		waiting := c.start("node", "drain", "node-1", "--wait")
		for _, kind := range []string{"namenode", "jobtracker"} {
			name := c.leader(kind).Name
			c.kill(name)
			if name != kind {
				check(t, os.RemoveAll(c.daemon(name).Dirs[0]))
			}
			c.restart(name)
		}
		waitUntil(t, "the blocks have moved", func() bool { return replicas() == 0 })
		one, two := c.host("node-1"), c.host("node-2")
		if one.State != "draining" || two.State != "live" || two.Version == "" {
			t.Fatalf("got %+v and %+v", one, two)
		}
		c.dfsPut("/later", text)

		w.open("maps")
		checkContains(t, waiting.wait().stdout, "safe to stop")
		c.kill("tracker-1")
		c.kill("datanode-1")
		w.succeeds()
		w.checkMapRuns()
		checkText(t, "the tasks on tracker-1", fmt.Sprint(tasksOn(w.runs("*"), "tracker-1")), fmt.Sprint(before))
		checkText(t, "the files", c.fsRun("cat /text /later"), text+text)
		c.run("fs", "fsck")

		waitUntil(t, "the host is forgotten", func() bool { return c.try("node", "forget", "node-1").code == 0 })
		c.restart("namenode")
		c.restart("jobtracker")
		if hosts := c.hosts(); len(hosts) != 1 || hosts[0].Host != "node-2" {
			t.Errorf("the hosts are %+v", hosts)
		}
	})
}

func TestAnUndrainedHostTakesWorkAndBlocksAgain(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 1, "--datanodes", "2", "-D", "dfs.replication=2")
	c.dfsPut("/text", sampleText(1, 4<<10))
	drained := c.expect(0, "node", "drain", "node-1", "--wait")
	checkContains(t, drained.stderr, "fewer replicas than were asked for", "no other tracker can work")
	w := c.submitWitness(1, "")
	w.waitJob(w.id, "it waits", func(job jobStatus) bool { return strings.Contains(job.Waiting, "node undrain node-1") })
	c.run("node", "undrain", "node-1")
	w.succeeds()
	waitUntil(t, "the replica is back", func() bool { return len(c.dfsFiles("datanode-1", "blk_*[0-9]")) == 1 })
}

func TestSlowEveryDaemonIsRestartedInTurnInMidJob(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	c := s.startSmallCluster(2, "--datanodes", "2", "-D", "dfs.replication=2")
	text := sampleText(1, 4<<10)
	c.dfsPut("/text", text)
	w := c.submitWitness(6, holdMapsFrom(2), "--output", "hdfs:///out")
	w.out = "hdfs:///out"
	w.waitRuns("m*", 4)

	c.restart("namenode")
	c.restart("jobtracker")
	for _, name := range []string{"datanode-1", "datanode-2", "tracker-1", "tracker-2"} {
		c.restart(name)
		c.dfsWaitHealthy()
	}
	var built struct{ Version string }
	c.runJSON(&built, "version")
	for _, host := range c.hosts() {
		checkText(t, "the version of "+host.Host, host.Version, built.Version)
	}
	w.open("maps")
	w.succeeds()
	checkText(t, "the file", c.fsRun("cat /text"), text)
}
