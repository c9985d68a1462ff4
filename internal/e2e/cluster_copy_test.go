package e2e

import (
	"os"
	"strings"
	"testing"
)

func (s *sandbox) copyDirectory(from, to string) {
	s.t.Helper()
	if got := s.launch(s.command("cp", "-a", from, to)).wait(); got.code != 0 {
		s.t.Fatal(got)
	}
}

func TestACopyOfARunningClusterIsRefused(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--trackers", "1", "--datanodes", "1")
	c.run("fs", "put", c.write("in", "precious\n"), "/f")
	c.copyDirectory(c.clusterDir, "copy")
	before := c.daemon("tracker-1")
	refused := func(lines ...string) {
		t.Helper()
		for _, line := range lines {
			got := c.expect(1, append(strings.Fields(line), "--cluster", "copy")...)
			checkContains(t, got.stderr, "is a copy of the running cluster")
		}
	}
	refused("cluster start", "fs rm /f", "cluster stop", "cluster kill tracker-1", "cluster restart tracker-1",
		"job list", "run wordcount --input in --output out", "tasktracker")
	if after := c.daemon("tracker-1"); after.PID != before.PID {
		t.Errorf("%+v became %+v", before, after)
	}

	// The pids in the copy are now dead, but its addresses are still the original's.
	c.run("cluster", "stop")
	c.run("cluster", "start")
	refused("fs rm /f")

	check(t, os.Symlink(c.clusterDir, c.path("link")))
	checkText(t, "the file, through a link", c.run("fs", "cat", "/f", "--cluster", "link"), "precious\n")
}

func TestAStoppedClusterCanBeCopiedAndMoved(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	original, copied, moved := s.path("original"), s.path("copied"), s.path("moved")
	for _, dir := range []string{original, copied, moved} {
		s.nameCluster(dir)
	}
	on := func(dir, line string) string {
		t.Helper()
		return s.run(append(strings.Fields(line), "--cluster", dir)...)
	}
	s.write("in", "precious\n")
	on(original, "cluster start --trackers 0 --datanodes 1")
	on(original, "fs put in /f")
	on(original, "cluster stop")
	s.copyDirectory(original, copied)
	key := s.read("original/cluster.key")

	on(original, "cluster start")
	checkContains(t, s.expect(1, "job", "list", "--cluster", copied).stderr, "is a copy", "mrmini cluster start")
	on(copied, "cluster start")
	checkText(t, "the copy's file", on(copied, "fs cat /f"), "precious\n")
	on(copied, "fs rm /f")
	on(copied, "cluster stop")
	checkText(t, "the original's file", on(original, "fs cat /f"), "precious\n")
	if s.read("copied/cluster.key") == key {
		t.Error("the copy kept the original's key")
	}

	on(original, "cluster stop")
	check(t, os.Rename(original, moved))
	on(moved, "cluster start")
	checkText(t, "the moved cluster's file", on(moved, "fs cat /f"), "precious\n")
	checkText(t, "the moved cluster's key", s.read("moved/cluster.key"), key)
}
