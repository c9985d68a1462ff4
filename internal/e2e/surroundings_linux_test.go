package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/mrmini/mrmini/internal/base/flock"
	"github.com/mrmini/mrmini/internal/base/proc"
)

// These tests are of what mrmini's processes take from whoever starts them.

func TestDaemonsDoNotHoldTheirStartersLock(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.nameCluster(s.path("cluster"))
	start := s.command("flock", "lock", mrminiPath, "cluster", "start", "--trackers", "1", "--datanodes", "0")
	if got := s.launch(start).wait(); got.code != 0 {
		t.Fatal(got)
	}
	lock, err := os.Open(s.path("lock"))
	check(t, err)
	defer lock.Close()
	if taken, err := flock.Try(lock); !taken {
		t.Errorf("the lock is still held (%v)", err)
	}
}

func TestTheTokenIsPrintedOnlyOnATerminalOrOnRequest(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--trackers", "1", "--datanodes", "0")
	c.write("in", "word\n")
	address, token, _ := strings.Cut(c.status().Dashboard, "?")
	checkContains(t, c.run("cluster", "status"), token)
	for _, line := range []string{
		"cluster start", "run wordcount --input in --output out1$$", "streaming -input in -output out2$$",
	} {
		line = "exec '" + mrminiPath + "' " + line
		logged := c.launch(c.command("sh", "-c", line)).wait()
		if text := logged.stdout + logged.stderr; !strings.Contains(text, address) || strings.Contains(text, token) {
			t.Errorf("%s: want the link without its token, got %v", line, logged)
		}
		onTerminal := c.launch(c.command("script", "--quiet", "--command", line, "/dev/null")).wait()
		checkContains(t, onTerminal.stdout, token)
	}
}

// unshared prepares a command in new namespaces, or skips the test where the system
// allows none.
func (s *sandbox) unshared(namespaces []string, args ...string) *exec.Cmd {
	s.t.Helper()
	flags := append([]string{"--map-root-user"}, namespaces...)
	if got := s.launch(s.command("unshare", append(flags, "true")...)).wait(); got.code != 0 {
		s.t.Skipf("needs user namespaces: %s", got.stderr)
	}
	return s.command("unshare", slices.Concat(flags, args)...)
}

func childrenOf(t *testing.T, parent int) []proc.Info {
	all, err := proc.All()
	check(t, err)
	return slices.DeleteFunc(all, func(process proc.Info) bool { return process.Parent != parent })
}

func TestATrackerAsPID1ReapsOrphans(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--trackers", "0", "--datanodes", "0")
	container := c.launch(c.unshared([]string{"--pid", "--mount-proc", "--kill-child"}, mrminiPath, "tasktracker"))
	container.waitStderr(": started:")
	first := childrenOf(t, container.cmd.Process.Pid)[0].PID

	// The mapper leaves an orphan, and ends only when no trace of it is left.
	const mapper = `orphan=$(sleep 0.1 >/dev/null 2>&1 & echo $!); while [ -e /proc/$orphan ]; do sleep 0.05; done; cat`
	c.runJob("--mapper", mapper, "--input", c.write("in", "line\n"), "--output", "out")
	checkText(t, "the output", c.output("out"), "line\n")

	check(t, syscall.Kill(first, syscall.SIGTERM))
	if got := container.wait(); got.code != 0 || !strings.HasSuffix(got.stderr, ": stopped\n") {
		t.Errorf("want a clean stop, got %v", got)
	}
	wrong := c.launch(c.unshared([]string{"--pid", "--mount-proc", "--kill-child"}, mrminiPath, "nonsense")).wait()
	if wrong.code != 2 {
		t.Errorf("want the exit code of a wrong command line, got %v", wrong)
	}
}

func TestADaemonWarnsOfAHostNameOnLoopback(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("hosts", "127.0.0.1 localhost\n127.0.1.1 master\n")
	s.env = append(s.env, "MRMINI_CLUSTER="+s.path("cluster"))
	s.run("cluster", "init",
		"--jobtracker", "master:8021", "--namenode", "master:8020", "--dashboard", "localhost:8088")
	daemons := map[int]string{8021: "jobtracker", 8020: "namenode", 8010: "datanode --listen master:8010"}
	for port, daemon := range daemons {
		script := fmt.Sprintf(`mount --bind hosts /etc/hosts && exec "$0" %s`, daemon)
		running := s.launch(s.unshared([]string{"--mount", "--net"}, "sh", "-c", script, mrminiPath))
		running.waitStderr(": started:")
		running.signal(syscall.SIGTERM)
		log := running.wait().stderr
		checkContains(t, log, "127.0.1.1", "--listen 0.0.0.0:"+strconv.Itoa(port))
		if got := strings.Count(log, "other hosts cannot connect"); got != 1 {
			t.Errorf("%s gave %d warnings, want one: %s", daemon, got, log)
		}
	}
}

func TestANoexecMountIsNamedAsTheCause(t *testing.T) {
	t.Parallel()
	for name, program := range map[string][]string{
		"script":       {"--mapper", "./map.sh"},
		"compiled job": {buildJob(t, fragileJob)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			s.write("in", "line\n")
			s.write("map.sh", "#!/bin/sh\ncat\n")
			const script = `mkdir local && mount -t tmpfs -o noexec none local && exec "$0" run "$@" ` +
				`--input in --output out -D mapred.local.dir="$PWD/local" -D mapred.map.max.attempts=1`
			args := append([]string{"sh", "-c", script, mrminiPath}, program...)
			got := s.launch(s.unshared([]string{"--mount"}, args...)).wait()
			checkContains(t, got.stderr, "mounted noexec", "set mapred.local.dir")
			if got.code != 1 || strings.Contains(got.stderr, "chmod") {
				t.Errorf("want a failure with no advice to chmod, got %v", got)
			}
		})
	}
}
