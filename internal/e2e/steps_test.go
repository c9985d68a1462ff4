package e2e

import (
	"os"
	"strings"
	"testing"
)

func TestIfChangedRedoesOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	checkSteps(newSandbox(t), "")
}

func TestSlowIfChangedInTheClustersStore(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.env = append(s.env, "SCRIPT="+s.write("m.sh", "echo 1"))
	c := s.startCluster("--trackers", "1", "--datanodes", "1")
	checkSteps(c.sandbox, "hdfs:///")

	// Tasks get the tracker's variables, and not those of whoever submits.
	step := func(want, output string) {
		t.Helper()
		got := c.expect(0, "run", "--if-changed", "--mapper", "cat >/dev/null; sh $SCRIPT", "--input", "in", "--output", "hdfs:///c")
		checkContains(t, got.stderr, want)
		checkText(t, "the output", c.output("hdfs:///c"), output)
	}
	step("SUCCEEDED", "1\n")
	c.env = append(c.env, "SCRIPT="+c.write("other.sh", "echo 3"))
	step("Nothing to do", "1\n")
	c.write("m.sh", "echo 2")
	step("m.sh has changed", "2\n")
	c.run("fs", "put", "in", "/c/part-00009")
	step("part-00009 has been added", "2\n")
	c.run("cluster", "restart", "tracker-1")
	step("SCRIPT has changed", "3\n")
}

// checkSteps runs a pipeline of two steps, whose outputs are under a prefix.
func checkSteps(s *sandbox, prefix string) {
	const nothing, secret = "Nothing to do", "hunter2"
	step := func(want string, args ...string) {
		s.t.Helper()
		checkContains(s.t, s.expect(0, append([]string{"run", "--if-changed"}, args...)...).stderr, want)
	}
	pipeline := func(password, wantFirst, wantSecond, counts string) {
		s.t.Helper()
		step(wantFirst, "--mapper", "tr A-Z a-z", "--cmdenv", "PASSWORD="+password, "--input", "in", "--output", prefix+"a")
		step(wantSecond, "wordcount", "--input", prefix+"a", "--output", prefix+"b")
		checkText(s.t, "the counts", s.output(prefix+"b"), counts)
	}
	s.write("in", "X y\n")
	pipeline("old", "SUCCEEDED", "SUCCEEDED", "x\t1\ny\t1\n")
	pipeline("old", nothing, nothing, "x\t1\ny\t1\n")
	pipeline(secret, "the variable PASSWORD has changed", nothing, "x\t1\ny\t1\n")
	s.write("in", "X z\n")
	pipeline(secret, "/in has changed", "/a/part-00000 has changed", "x\t1\nz\t1\n")
	if prefix != "" {
		return
	}
	if stored := s.read("a/_mrmini_fingerprint"); strings.Contains(stored, secret) {
		s.t.Errorf("the fingerprint holds the secret:\n%s", stored)
	}
	// The manifest must not speak for a file that was edited, even if its time is set back.
	published, err := os.Stat(s.path("a/part-00000"))
	check(s.t, err)
	check(s.t, os.Chtimes(s.write("a/part-00000", "q q\n"), published.ModTime(), published.ModTime()))
	step("has changed", "wordcount", "--input", "a", "--output", "b")
	checkText(s.t, "the counts of the edited file", s.output("b"), "q\t2\n")
	check(s.t, os.Remove(s.path("a/part-00000")))
	pipeline(secret, "part-00000 has been changed or removed", "has changed", "x\t1\nz\t1\n")
}
