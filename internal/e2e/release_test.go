package e2e

import "testing"

// embeddedAndOnCluster runs a test in each of the two ways to run a job.
func embeddedAndOnCluster(t *testing.T, test func(s *sandbox)) {
	t.Run("embedded", func(t *testing.T) { test(newSandbox(t)) })
	t.Run("on a cluster", func(t *testing.T) { test(startCluster(t, "--datanodes", "0").sandbox) })
}

func TestReleasedJobCountsWords(t *testing.T) {
	t.Parallel()
	program, text := releasedJob(t, fragileJob), sampleText(1, 256<<10)
	embeddedAndOnCluster(t, func(s *sandbox) {
		s.write("in", text)
		job := s.runJob(program, "--input", "in", "--output", "out", "--split-size", "64KiB", "--reducers", "2",
			"-D", "mapred.compress.map.output=true") // which the release accepts, and ignores
		s.checkWordCount("out", text)
		mapped, reduced := job.counter("words"), job.counter("REDUCE_INPUT_RECORDS")
		if reduced == 0 || reduced >= mapped {
			s.t.Errorf("the reducers read %d records for %d words, want the combiner to leave fewer", reduced, mapped)
		}
	})
}

func TestReleasedJobSkipsRecords(t *testing.T) {
	t.Parallel()
	program := releasedJob(t, fragileJob)
	dirty := dirtyWords(1000, map[int]string{0: "common do:error", 500: "lost do:panic", 999: "lost do:exit3"})
	embeddedAndOnCluster(t, func(s *sandbox) {
		s.write("in", dirty.text)
		job := s.runJob(skipArgs(program, "--split-size", "4KiB", "--reducers", "2")...)
		s.checkSkipped(job, dirty)
		s.checkWordCount("out", dirty.clean)
	})
}

// The job holds the release's client of hdfsmini, and today's daemons read what
// the release's daemons stored.
func TestReleasedJobRunsOnAnUpgradedCluster(t *testing.T) {
	t.Parallel()
	program, text := releasedJob(t, fragileJob), sampleText(2, 256<<10)
	s := newSandbox(t)
	s.mrmini = []string{releasedBinary(t)}
	c := s.startCluster()
	c.run("fs", "put", c.write("in", text), "/in")
	earlier := c.runJob(program, "--input", "hdfs:///in", "--output", "hdfs:///before")
	c.run("cluster", "stop")

	c.mrmini = []string{mrminiPath}
	c.run("cluster", "start")
	c.waitEnd(earlier.ID, "SUCCEEDED")
	c.checkWordCount("hdfs:///before", text)
	c.runJob(program, "--input", "hdfs:///in", "--output", "hdfs:///after")
	c.checkWordCount("hdfs:///after", text)
}
