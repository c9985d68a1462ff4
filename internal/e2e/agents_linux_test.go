package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// useLoopbackHosts replaces ssh with a script that runs the command here, in a home for each
// host. As some logins do, it prints a greeting with no line end. A host with a file "down" is down.
func (s *sandbox) useLoopbackHosts() {
	s.env = append(s.env, "MRMINI_SSH="+s.write("../ssh", `#!/bin/bash
export HOME=`+s.path("../homes")+`/$1 SSH_CONNECTION='127.0.0.1 1 127.0.0.1 22'
[[ -e $HOME/down ]] && { echo "ssh: connect to host $1 port 22: Connection refused" >&2; exit 255; }
[[ -e $HOME/profile ]] && . "$HOME/profile"
mkdir -p "$HOME" && cd && printf 'Welcome to %s' "$1" && PATH=$HOME/bin:$PATH exec "$2"
`))
}

const threeHosts = "127.0.0.1,127.0.0.2,127.0.0.3"

func TestAJobOnHostsKeepsWorkOnlyWhileTheirProgramsAreUnchanged(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.useLoopbackHosts()
	files := newGate(s, "").writeFiles(6, 6)
	s.env = append(s.env, "PATH="+s.path("../bin")+":"+os.Getenv("PATH"))
	s.write("../bin/tool", "#!/bin/sh\nexec tr a-z A-Z\n")
	s.write("wrapper.sh", "tool\n")
	each := func(flags ...string) string {
		t.Helper()
		got := s.expect(0, append([]string{"each", "sh wrapper.sh", "--input", "in", "--output", "out", "--if-changed"}, flags...)...)
		return got.stdout + got.stderr
	}
	each("--hosts", threeHosts)
	s.checkUpperCase(files)
	checkContains(t, each("--hosts", "@"+s.write("hosts", "127.0.0.3\r\n127.0.0.2 # and not the first\r\n")), "Nothing to do")

	tool := s.write("../homes/127.0.0.2/bin/tool", "#!/bin/sh\nexec cat\n")
	checkContains(t, each("--hosts", threeHosts, "--dry-run"), "on 127.0.0.2, the program "+tool+" is new", "6 made by another program")
	each("--hosts", "127.0.0.2")
	checkText(t, "a file made again", s.read("out/00-free"), files["00-free"])
	checkContains(t, each("--hosts", "127.0.0.1"), "127.0.0.2, which is not there now")
	s.checkUpperCase(files)
	if left, _ := filepath.Glob(s.state + "/mrmini/agent/jobs/*"); left != nil {
		t.Errorf("jobs that succeeded left %q", left)
	}
}

func TestAHostThatComesLateWorksOnlyIfItIsLikeTheOthers(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.useLoopbackHosts()
	g := newGate(s, t.TempDir())
	files := g.writeFiles(4, 0)
	down := s.write("../homes/127.0.0.2/down", "")
	alsoDown := s.write("../homes/127.0.0.3/down", "")
	s.write("../homes/127.0.0.2/bin/tr", "#!/bin/sh\nexec cat\n")
	s.write("../homes/127.0.0.3/profile", "export MODEL=stale\n")
	job := s.start("each", g.behind(upperCase), "--hosts", threeHosts, "--input", "in", "--output", "out")
	g.waitHeld(1)
	check(t, errors.Join(os.Remove(down), os.Remove(alsoDown)))
	job.waitStderr("127.0.0.2: it has come late, and is unlike the hosts that began the job, in the program")
	job.waitStderr("127.0.0.3: it has come late, and is unlike the hosts that began the job, in the environment's MODEL")
	g.open()
	job.wait()
	s.checkUpperCase(files)
}

func TestOneBadHostDoesNotStopAJob(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.useLoopbackHosts()
	files := newGate(s, "").writeFiles(8, 8)
	s.write("../homes/127.0.0.1/bin/tool", "#!/bin/sh\nexec tr a-z A-Z\n")
	s.write("../homes/127.0.0.3/bin/uname", "#!/bin/sh\necho Linux riscv64\n")
	s.write("../homes/127.0.0.4/down", "")
	got := s.expect(0, "each", "tool", "--hosts", threeHosts+",127.0.0.4", "--tries", "1", "--input", "in", "--output", "out", "--if-changed")
	checkContains(t, got.stderr, "127.0.0.2 is barred from this job, whose program it cannot run", "install it",
		"127.0.0.3: it is Linux riscv64", "127.0.0.4: ssh: connect to host", "check that it is up")
	s.checkUpperCase(files)

	s.env = append(s.env, "COLOUR=ff0000")
	s.write("../homes/127.0.0.2/profile", "unset COLOUR\n")
	got = s.expect(1, "each", "mistyped $COLOUR", "--hosts", "127.0.0.1,127.0.0.2", "--input", "in/00-free", "--output", "none")
	checkContains(t, got.stderr, "failed 4 times", "mistyped: command not found",
		"differ in the environment's COLOUR", "$COLOUR, which is set here and not on 127.0.0.2")

	got = s.expect(1, "run", "sort", "--hosts", "127.0.0.3,127.0.0.4", "--input", "in", "--output", "none")
	checkContains(t, got.stderr, "no host can run tasks", "riscv64", "Connection refused")
}

func TestFlagsThatDoNotGoWithHostsAreRefused(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.env = append(s.env, "MRMINI_SSH=false", "SLURM_JOB_NODELIST=")
	s.write("in", "x\n")
	for flags, said := range map[string]string{
		"--hosts=-oProxyCommand=x": "is no host", "--hosts=": "0 hosts", "--hosts a --slurm": "one of them", "--hosts a --local": "one of them",
		"--hosts a --cluster c": "one of them", "--hosts a --detach": "cluster start --hosts", "--ssh x": "is for --hosts",
	} {
		checkContains(t, s.expect(2, append([]string{"run", "sort", "--input", "in", "--output", "out"}, strings.Fields(flags)...)...).stderr, said)
	}
	checkContains(t, s.expect(1, "each", "cat", "--slurm", "--input", "in", "--output", "out").stderr, "sbatch or salloc")
	checkContains(t, s.expect(2, "cluster", "start", "--hosts", "a", "--trackers", "2").stderr, "one tracker")
	checkContains(t, s.expect(1, "cluster", "start", "--hosts", "a,b", "--masters", "3").stderr, "need 3 hosts")
	checkContains(t, s.expect(1, "cluster", "wait", "--timeout", "50ms").stderr, "mrmini cluster start")
}

func TestAClusterOnHostsGrowsAndOutlastsOneThatIsDown(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.useLoopbackHosts()
	down := s.write("../homes/127.0.0.3/down", "")
	c := s.nameCluster(s.path("cluster"))
	checkContains(t, c.expect(0, "cluster", "start", "--hosts", threeHosts).stderr, "127.0.0.3: ssh: connect", "not added")
	text := sampleText(1, 10<<10)
	c.run("fs", "put", c.write("in", text), "/in")

	check(t, os.Remove(down))
	first := c.daemon("tracker-1").PID
	c.run("cluster", "start", "--hosts", "127.0.0.3")
	if c.waitTracker("tracker-3", "healthy").Host != "127.0.0.3" || c.daemon("tracker-1").PID != first {
		t.Errorf("adding a host gave %+v", c.status())
	}
	c.kill("tracker-2")
	c.restart("datanode-2")
	c.run("run", "wordcount", "--input", "hdfs:///in", "--output", "out")
	c.checkWordCount("out", text)
	if c.daemon("tracker-2").Running {
		t.Error("a daemon came back after `cluster kill`")
	}

	c.run("cluster", "stop")
	s.write(down, "")
	checkContains(t, c.expect(0, "cluster", "start").stderr, "127.0.0.3: ssh: connect", "runs without it")
	checkText(t, "a stored file", c.run("fs", "cat", "/in"), text)
	checkContains(t, c.run("cluster", "status"), "unknown", "Problem: 127.0.0.3: ssh: connect")
	checkContains(t, c.expect(1, "cluster", "delete").stderr, "127.0.0.3: ssh: connect", "repeat")
	check(t, os.Remove(down))
	c.run("cluster", "delete")
	if left, _ := filepath.Glob(s.state + "/mrmini/agent/clusters/*"); left != nil || s.exists("cluster") {
		t.Errorf("delete left %q, or the launcher's directory", left)
	}
}

func TestSlowAnotherHostTakesOverTheMastersOfOneThatIsGone(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.useLoopbackHosts()
	c := s.nameCluster(s.path("cluster"))
	c.run("cluster", "start", "--hosts", threeHosts, "--masters", "3")
	c.run("fs", "put", c.write("in", "kept\n"), "/in")
	for _, kind := range []string{"jobtracker", "namenode", "tracker", "datanode"} {
		c.kill(kind + "-3")
	}
	s.write("../homes/127.0.0.3/down", "")
	waitUntil(t, "the host is missed, and forgotten", func() bool { return c.try("node", "forget", "127.0.0.3").code == 0 })

	checkContains(t, c.expect(0, "cluster", "start", "--hosts", "127.0.0.4").stderr, "127.0.0.4 takes over the masters of 127.0.0.3")
	c.waitTracker("tracker-4", "healthy")
	c.kill("namenode-1")
	c.kill("jobtracker-1")
	c.run("run", "sort", "--input", "hdfs:///in", "--output", "hdfs:///out")
	checkText(t, "the output", c.output("hdfs:///out"), "kept\n")

	s.write("../homes/127.0.0.2/down", "")
	checkContains(t, c.expect(1, "cluster", "delete").stderr, "--force")
	check(t, os.Remove(s.path("../homes/127.0.0.2/down")))
	checkContains(t, c.expect(0, "cluster", "delete").stderr, "127.0.0.3: ssh: connect", "the key and the data in")
}

func TestSlowAClusterOnHostsGainsMastersOnlyWhileTheirHostsAnswer(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.useLoopbackHosts()
	c := s.nameCluster(s.path("cluster"))
	c.run("cluster", "start", "--hosts", threeHosts)
	c.run("fs", "put", c.write("in", "kept\n"), "/in")
	checkContains(t, c.expect(2, "cluster", "start", "--datanodes", "4").stderr, "one datanode")

	down := s.write("../homes/127.0.0.1/down", "")
	checkContains(t, c.expect(1, "cluster", "start", "--masters", "3").stderr, "127.0.0.1: ssh: connect", "is to run a master")
	check(t, os.Remove(down))
	c.checkRunning("jobtracker namenode tracker-1 tracker-2 tracker-3 datanode-1 datanode-2 datanode-3")

	checkContains(t, c.expect(0, "cluster", "start", "--masters", "3").stderr, "every daemon restarts")
	c.pause("namenode")
	checkText(t, "a stored file", c.run("fs", "cat", "/in"), "kept\n")
	c.resume("namenode")
	c.run("cluster", "delete")
	waitUntil(t, "no process is left", func() bool { return len(c.processes()) == 0 })
}

func TestDaemonsComeBackAndOneThatKeepsDyingIsReported(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	g := newGate(s, t.TempDir())
	files := g.writeFiles(1, 0)
	c := s.startCluster("--restart", "--trackers", "1", "--datanodes", "1")
	id := c.submit("--mapper", g.behind(splitWords), "--reducer", countedWords, "--input", "in", "--output", "out")
	g.waitHeld(1)
	for _, name := range []string{"tracker-1", "jobtracker"} {
		check(t, syscall.Kill(c.daemon(name).PID, syscall.SIGKILL))
		c.run("cluster", "wait")
		event := c.waitEvent(id, "daemon-restarted", func(e jobEvent) bool { return strings.HasPrefix(e.Text, name) })
		checkContains(t, event.Text, "SIGKILL")
	}

	// An agent that is killed is missed, and its successor adopts the daemon.
	datanode := c.daemon("datanode-1")
	for pid, arguments := range s.processes() {
		if strings.Contains(arguments, "agent daemon datanode-1") {
			check(t, syscall.Kill(pid, syscall.SIGKILL))
		}
	}
	waitUntil(t, "the status tells", func() bool { return strings.Contains(c.run("cluster", "status"), "the agent of datanode-1 has ended") })
	if c.run("cluster", "start"); c.daemon("datanode-1").PID != datanode.PID {
		t.Error("the datanode was replaced")
	}

	check(t, os.Rename(datanode.Dirs[0], s.path("blocks")))
	s.write(datanode.Dirs[0], "a file where its directory was")
	_ = syscall.Kill(datanode.PID, syscall.SIGKILL) // It may have noticed.
	checkContains(t, c.waitEvent(id, "daemon-failing").Text, "datanode-1 keeps dying", "exited with code 1", "not a directory")
	checkContains(t, c.run("cluster", "status"), "Problem: datanode-1 keeps dying", "not a directory")
	waitUntil(t, "the wait misses it", func() bool {
		return strings.Contains(c.try("cluster", "wait", "--timeout", "500ms").stderr, "a live datanode")
	})
	c.kill("datanode-1")

	g.open()
	c.waitEnd(id, "SUCCEEDED")
	c.checkWordCount("out", joined(files))
}
