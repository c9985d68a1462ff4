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
