package e2e

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// fillDisk makes a daemon's every write to a file fail, until makeRoom.
func (c *testCluster) fillDisk(daemon string) (makeRoom func()) {
	pid := c.daemon(daemon).PID
	var usual unix.Rlimit
	check(c.t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, nil, &usual))
	check(c.t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 0, Max: usual.Max}, nil))
	return func() { check(c.t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &usual, nil)) }
}

func TestJobTrackerOutlastsAFullDisk(t *testing.T) {
	t.Parallel()
	// A job outlasts a full disk even where it would not outlast a restart.
	c := startSmallCluster(t, 2, "-D", "mapred.jobtracker.restart.recover=false")
	w := c.submitWitness(6, holdMapsFrom(2))
	w.waitMapsDone(2)
	w.waitRuns("m*", 4)
	makeRoom := c.fillDisk("jobtracker")
	w.open("maps")
	c.waitJob(w.id, "it says why it waits", func(job jobStatus) bool {
		return strings.Contains(job.Waiting, "has room")
	})

	if job := c.job(w.id); job.State != "RUNNING" || job.Maps.Done != 2 {
		t.Errorf("got %+v, want only the 2 finished maps that are on the disk", job)
	}
	checkContains(t, c.run("job", "list"), w.id)
	checkContains(t, c.run("tracker", "list"), "tracker-1")
	checkContains(t, c.expect(1, "job", "kill", w.id).stderr, "has room", "journal.db", "file too large")
	refused := c.expect(1, "run", "wordcount", "--input", c.write("words", "a b\n"), "--output", c.path("counts"))
	checkContains(t, refused.stderr, "has room")

	makeRoom()
	w.succeeds()
	w.checkMapRuns()
	checkContains(t, c.waitEvent(w.id, "jobtracker-restarted").Text, "held up", "file too large")
	if list := c.run("job", "list"); strings.Contains(list, "wordcount") {
		t.Errorf("the refused job is listed:\n%s", list)
	}
	w.waitClean()
}

// It runs alone, since commands give the NameNode little time.
func TestNameNodeOutlastsAFullDisk(t *testing.T) {
	c := startCluster(t, "--trackers", "1", "--datanodes", "1", "-D", "mrmini.namenode.wait=500ms")
	c.dfsPut("/kept", "precious")
	makeRoom := c.fillDisk("namenode")
	checkContains(t, c.try("fs", "rm", "/kept").stderr, "has room", "namespace.db", "file too large")

	c.kill("datanode-1")
	c.restart("datanode-1")
	checkText(t, "the file, from a datanode that has joined again", c.run("fs", "cat", "/kept"), "precious")

	makeRoom()
	c.dfsPut("/new", "fresh")
	c.kill("namenode")
	c.restart("namenode")
	checkText(t, "both files", c.run("fs", "cat", "/kept", "/new"), "preciousfresh")
}
