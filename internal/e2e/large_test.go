package e2e

import (
	"strings"
	"testing"
)

func TestSlowEveryDroppedTaskIsListed(t *testing.T) {
	t.Parallel()
	const maps = 105 // more than a brief status has
	c := startCluster(t, "--trackers", "1", "--datanodes", "0", "--map-slots", "4")
	job := c.runJob("--mapper", "exit 1", "--reducers", "0", "--input", c.write("in", strings.Repeat("\n", maps)),
		"--output", c.path("out"), "--split-size", "1", "-D", "mapred.map.max.attempts=1",
		"-D", "mapred.max.map.failures.percent=100", "-D", "mrmini.explain.limit=0")
	var listed []jobStatus
	c.runJSON(&listed, "job", "list", "--json")
	for command, got := range map[string]jobStatus{"run": job, "job status": c.job(job.ID), "job list": listed[0]} {
		if len(got.Dropped) != maps {
			t.Errorf("%s lists %d dropped tasks, want %d", command, len(got.Dropped), maps)
		}
	}
}
