package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// shell runs a line of bash, in which mrmini is a command.
func (s *sandbox) shell(line string) outcome {
	s.t.Helper()
	return s.launch(s.command("bash", "-c", fmt.Sprintf(`mrmini() { %q "$@"; }; %s`, mrminiPath, line))).wait()
}

// checkNoSpools fails the test if piped data is left on this host.
func (s *sandbox) checkNoSpools() {
	s.t.Helper()
	for _, pattern := range []string{s.path(".mrmini*"), filepath.Join(s.state, "mrmini/pipes/*")} {
		if left, _ := filepath.Glob(pattern); len(left) > 0 {
			s.t.Errorf("left behind: %q", left)
		}
	}
}

func checkPipes(s *sandbox) {
	s.write("in", "c\n")
	for line, want := range map[string]string{
		`printf 'b\na\n' | gzip | mrmini run sort --input in - <(echo d) --reducers 2 --output - --quiet`: "a\nb\nc\nd\n",
		`mrmini run --mapper rev --input /dev/stdin --output - --quiet <in`:                               "c\n",
		`seq 200000 | mrmini run sort --input - --output - --quiet | head -1; echo ${PIPESTATUS[1]}`:      "1\n141\n",
	} {
		if got := s.shell(line); got.stdout != want || got.stderr != "" || got.code != 0 {
			s.t.Errorf("%s\ngave %v\nwant only %q", line, got, want)
		}
	}

	cmd := s.command(mrminiPath, "run", "--mapper", "touch "+s.path("began")+"; sleep 600",
		"--input", "-", "--output", "-")
	cmd.Stdin = strings.NewReader("a\n")
	running := s.launch(cmd)
	waitUntil(s.t, "the mapper runs", func() bool { return s.exists("began") })
	running.signal(os.Interrupt)
	checkContains(s.t, running.wait().stderr, "KILLED")
	s.checkNoSpools()
}

func TestPipesEmbedded(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	checkPipes(s)
	if left := s.list(filepath.Join(s.state, "mrmini/embedded")); len(left) > 0 {
		t.Errorf("the state of %q is left", left)
	}
}

func TestSlowPipesOnACluster(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--trackers", "1", "--datanodes", "1")
	checkPipes(c.sandbox)

	// Without the word that it is on this machine, it is a cluster of several hosts.
	c.useAsRemote()
	check(t, os.Remove(c.path("began")))
	check(t, os.Remove(filepath.Join(c.state, "mrmini/pipes")))
	checkPipes(c.sandbox)
	left := c.run("fs", "ls", "/")
	if strings.Contains(left, "mrmini") || c.exists(filepath.Join(c.state, "mrmini/pipes")) {
		t.Errorf("the spools were not in hdfsmini, or are left there:\n%s", left)
	}
}

// useAsRemote makes later commands take the cluster for one that runs elsewhere.
func (c *testCluster) useAsRemote() {
	var described map[string]any
	decodeJSON(c.t, c.read(filepath.Join(c.clusterDir, "cluster.json")), &described)
	c.write("remote/cluster.json",
		fmt.Sprintf(`{"format": 1, "jobtracker": %q, "namenode": %q}`, described["jobtracker"], described["namenode"]))
	key := c.read(c.keyFile())
	check(c.t, os.WriteFile(c.path("remote/cluster.key"), []byte(key), 0o600))
	local := c.env
	c.env = append(c.env, "MRMINI_CLUSTER="+c.path("remote"))
	c.t.Cleanup(func() { c.env = local })
}

func TestPipeIsNotReadForAJobThatIsRefused(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("out/mine", "")
	got := s.shell(`echo kept | { mrmini run sort --input - --output out; cat; }`)
	checkContains(t, got.stderr, "exists")
	checkText(t, "what is left in the pipe", got.stdout, "kept\n")
	for _, flag := range []string{"--json", "--detach", "--resume", "--overwrite", "--partition-output=k", "--input=-"} {
		s.expect(2, "run", "sort", "--input", "-", "--output", "-", flag)
	}
	s.checkNoSpools()
}

func TestInterruptWhileWaitingForAPipe(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	cmd := s.command(mrminiPath, "run", "sort", "--input", "-", "--output", "out")
	_, err := cmd.StdinPipe()
	check(t, err)
	running := s.launch(cmd)
	waitUntil(t, "the copy has begun", func() bool {
		copies, _ := filepath.Glob(filepath.Join(s.state, "mrmini/pipes/*/in/0/stdin"))
		return len(copies) > 0
	})
	running.signal(os.Interrupt)
	checkContains(t, running.wait().stderr, "interrupted")
	s.checkNoSpools()
}
