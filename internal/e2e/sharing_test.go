package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// gatedJob has a map for each line of "in", which notes its name and waits for "open".
func (s *sandbox) gatedJob(name string, flags ...string) []string {
	mapper := fmt.Sprintf("echo %s >>%s; until [[ -e %s ]]; do sleep 0.02; done; cat",
		name, s.path("started"), s.path("open"))
	return slices.Concat([]string{"--mapper", mapper, "--input", "in", "--output", name, "--split-size", "2"}, flags)
}

func TestPriorityChoosesWhoGetsTheNextSlot(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--trackers", "1", "--datanodes", "0", "--map-slots", "1")
	c.write("in", "1\n2\n")
	low := c.submit(c.gatedJob("low", "--priority", "low")...)
	waitUntil(t, "the low job has the slot", func() bool { return c.exists("started") })
	for _, priority := range []string{"normal", "high"} {
		job := c.submit(c.gatedJob(priority, "--priority", priority)...)
		c.waitJob(job, "it wants a slot", func(job jobStatus) bool { return strings.Contains(job.Waiting, "busy") })
	}
	c.write("open", "")
	c.waitEnd(low, "SUCCEEDED")
	checkText(t, "the order of maps", c.read("started"), "low\nhigh\nhigh\nnormal\nnormal\nlow\n")
}

func TestMaxTasksLeavesSlotsFree(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--trackers", "1", "--datanodes", "0", "--map-slots", "4")
	c.write("in", "1\n2\n3\n4\n")
	job := c.submit(c.gatedJob("out", "--max-tasks", "2", "--reducers", "3")...)
	c.waitJob(job, "it is at its limit", func(job jobStatus) bool {
		return job.Maps.Running == 2 && strings.Contains(job.Waiting, "limits its running tasks")
	})
	c.write("open", "")
	c.waitEnd(job, "SUCCEEDED")
	checkText(t, "the output", sortLines(c.output("out")), "1\n2\n3\n4\n")
}

func (s *sandbox) listedJobs(flags ...string) (ids []string) {
	s.t.Helper()
	var jobs []jobStatus
	s.runJSON(&jobs, append([]string{"job", "list"}, flags...)...)
	for _, job := range jobs {
		ids = append(ids, job.ID)
	}
	return ids
}

func TestJobsAreFilteredFoundBySuffixAndRemoved(t *testing.T) {
	t.Parallel()
	embeddedAndOnCluster(t, func(s *sandbox) {
		s.write("in", "a\n")
		s.expect(1, "run", "--mapper", "false", "--input", "in", "--output", "out", "-D", "mapred.map.max.attempts=1")
		good := s.runJob("wordcount", "--input", "in", "--output", "out")
		if got := s.listedJobs("--state", "succeeded"); !slices.Equal(got, []string{good.ID}) {
			s.t.Errorf("the succeeded jobs are %v, want %s", got, good.ID)
		}
		s.expect(2, "job", "list", "--state", "done")

		checkText(s.t, "the job found", s.job("0002").ID, good.ID)
		checkContains(s.t, s.expect(1, "job", "status", "77").stderr, "no job's id ends with 77")
		checkContains(s.t, s.try("job", "logs", "m_000000_0").stderr, "several attempts", good.Attempts[0].ID)
		s.run("job", "logs", "2_m_000000_0")

		failed := s.listedJobs("--state", "FAILED")
		s.run("job", "rm", "2")
		if got := s.listedJobs(); len(got) != 1 || !slices.Equal(got, failed) {
			s.t.Errorf("the jobs left are %v, want %v", got, failed)
		}
		s.expect(1, "job", "rm", good.ID)
		s.checkWordCount("out", "a\n")
	})
}

func TestClusterDeleteLeavesOnlyTheUsersFiles(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("in", "1\n")
	s.write("c/data/mine", "precious")
	s.env = append(s.env, "MRMINI_CLUSTER="+s.path("c"))
	t.Cleanup(func() { s.try("cluster", "stop") })
	s.run("cluster", "start", "--trackers", "1", "--datanodes", "1", "-D", "mapred.local.dir="+s.path("scratch"))
	job := s.submit(s.gatedJob("out")...)
	checkContains(t, s.expect(1, "job", "rm", job).stderr, "kill it first")

	s.run("cluster", "delete")
	left := slices.Concat(s.list("c"), s.list("c/data"), s.list("scratch"))
	if !slices.Equal(left, []string{"data", "mine"}) {
		t.Errorf("left are %v, want only data/mine", left)
	}
	checkContains(t, s.expect(0, "cluster", "delete").stderr, "nothing to delete")
}

func TestRollingUpgrade(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.mrmini = []string{releasedBinary(t)}
	c := s.startCluster("--trackers", "2", "--datanodes", "0", "--map-slots", "3")
	c.write("in", "1\n2\n")
	c.write("titled", "title\n1\n")
	running := c.submit(c.gatedJob("running")...)
	c.mrmini = []string{mrminiPath}
	skipTitle := []string{"--mapper", "cat", "--input", "titled", "--skip-lines", "1", "--output", "new"}

	c.write("table.csv", strings.Repeat("a,b\n", 1<<19))
	c.write("parts/_day=1/in", "1\n")
	c.write("parts/in", "1\n")
	for _, newer := range [][]string{
		skipTitle,
		{"wordcount", "--input", "in", "--output", "new", "--max-tasks", "1"},
		{"--mapper", "cat", "--input", "table.csv", "--output", "new"},
		{"wordcount", "--input", "parts", "--recursive", "--output", "new"},
	} {
		refused := c.try(append([]string{"run"}, newer...)...)
		checkContains(t, refused.stderr, "the JobTracker runs an earlier mrmini", "restart the cluster")
	}
	checkContains(t, c.expect(1, "job", "rm", running).stderr, "restart the cluster")
	c.runJob("--mapper", "cat", "--input", "in", "--output", "plain-1")

	c.restart("jobtracker")
	c.runJob("--mapper", "cat", "--input", "in", "--output", "plain-2")
	newer := c.submit(skipTitle...)
	c.waitJob(newer, "it waits for an upgrade", func(job jobStatus) bool {
		return strings.Contains(job.Waiting, "earlier mrmini")
	})

	c.restart("tracker-2")
	for _, attempt := range c.waitEnd(newer, "SUCCEEDED").Attempts {
		checkText(t, "the tracker of "+attempt.ID, attempt.Tracker, "tracker-2")
	}
	checkText(t, "the output", c.output("new"), "1\n")
	c.write("open", "")
	c.waitEnd(running, "SUCCEEDED")
	for _, output := range []string{"running", "plain-1", "plain-2"} {
		checkText(t, output, c.output(output), "1\n2\n")
	}
}
