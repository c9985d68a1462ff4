package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// aTaskALine runs the maps of a job one after another, each on a line of the input.
func (c *testCluster) aTaskALine(lines int, args ...string) jobStatus {
	c.t.Helper()
	c.write("in", strings.Repeat("line\n", lines))
	return c.runJob(append(args, "--input", "in", "--output", "out", "-D", "mrmini.input.format=n-line")...)
}

func TestReusedWorkerGivesEachAttemptAFreshStart(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 1, "--map-slots", "1")
	const tasks = 12
	// A command's parent is its worker.
	mapper := `cat >/dev/null; echo $PPID $(ls . "$TMPDIR" | grep -c litter); touch litter "$TMPDIR/litter"
		echo reporter:counter:test,starts,1 >&2; head -c 30000 /dev/zero | tr '\0' x >&2; echo "$mapred_task_id" >&2`
	job := c.aTaskALine(tasks, "--mapper", mapper, "--reducers", "0")

	workers := map[string]bool{}
	for line := range strings.Lines(c.output("out")) {
		worker, litter, _ := strings.Cut(line, " ")
		workers[worker] = true
		checkText(t, "the litter that an attempt found", litter, "0\n")
	}
	if len(workers) == tasks {
		t.Errorf("%d tasks had a worker each, want some to share one", tasks)
	}
	if starts := job.counter("starts"); starts != tasks {
		t.Errorf("the counter is %d, want %d", starts, tasks)
	}
	for _, attempt := range c.job(job.ID).Attempts {
		log := c.run("job", "logs", attempt.ID)
		checkText(t, "the log of "+attempt.ID, log, strings.Repeat("x", 30000)+attempt.ID+"\n")
	}
	waitUntil(t, "only the daemons are left", func() bool { return len(c.processes()) == len(c.status().Processes) })
}

func TestWorkerIsNotReusedAfterAFailureOrByAnotherJob(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 1, "--map-slots", "1")
	// Each task's first attempt fails.
	mapper := fmt.Sprintf(`cat; echo $PPID $mapred_job_id $mapred_task_id >>%s; [[ $mapred_task_id != *_0 ]]`,
		c.path("starts"))
	c.aTaskALine(2, "--mapper", mapper, "--reducers", "0")
	c.runJob("--mapper", mapper, "--reducers", "0", "--input", "in", "--output", "other")

	lastJob, failed := map[string]string{}, map[string]bool{} // by worker
	for line := range strings.Lines(c.read("starts")) {
		fields := strings.Fields(line)
		worker, job, attempt := fields[0], fields[1], fields[2]
		if earlier, known := lastJob[worker]; known && earlier != job || failed[worker] {
			t.Errorf("%s ran in a worker that should have ended:\n%s", attempt, c.read("starts"))
		}
		lastJob[worker], failed[worker] = job, strings.HasSuffix(attempt, "_0")
	}
	if len(failed) < 3 {
		t.Errorf("got %d workers, want at least one for each of 3 failures", len(failed))
	}
}

func TestGoJobHasAProcessForEachAttempt(t *testing.T) {
	t.Parallel()
	program := buildJob(t, "./internal/e2e/testdata/global")
	c := startSmallCluster(t, 1, "--map-slots", "1")
	c.aTaskALine(6, program, "--reducers", "0")
	checkText(t, "the output", c.output("out"), strings.Repeat("line\t1\n", 6))
}
