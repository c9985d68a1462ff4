package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestSlowHostsOverSSHGiveTheExactOutputThroughFaults(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"word count", "each"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			n := newSSHHosts(t)
			n.startSSHD(1, 2)
			files := n.writeFiles(16, 4)
			args := []string{"each", n.behind(upperCase), "--tries", "1"}
			if kind == "word count" {
				args = []string{"run", "--mapper", n.behind(splitWords), "--reducer", countedWords, "--reducers", "3", "--split-size", "30KiB"}
			}
			job := n.start(append(args, "--hosts", "h1,root@h2,h3", "--input", "in", "--output", "out")...)
			job.waitStderr("h3: ssh: connect to host " + hostIP(3))
			n.waitHeld(4)

			n.killOn(1, "tasktracker")
			job.waitStderr("the tracker on h1 is started again in 100ms, since it died of signal 9")
			job.waitStderr("h1 is back after a restart")
			n.killOn(2, "agent job")
			job.waitStderr("h2 is back after a restart")
			n.killOn(1, "sshd: root")
			job.waitStderr("h1: its agent or its connection has ended")
			n.startSSHD(3)
			waitUntil(t, "the host that was down works", func() bool { return n.processesOn(3, "worker") != nil })
			for _, arguments := range n.processes() {
				if strings.Contains(arguments, "PRIVATE") {
					t.Errorf("the key shows in %s", arguments)
				}
			}

			n.open()
			if got := job.wait(); got.code != 0 {
				t.Fatal(got)
			}
			if kind == "each" {
				n.checkUpperCase(files)
			} else {
				n.checkWordCount("out", joined(files))
			}
			n.checkNothingLeft()
		})
	}
}

func TestSlowHostsAreLeftCleanAndResumeHoweverTheLauncherEnds(t *testing.T) {
	t.Parallel()
	n := newSSHHosts(t)
	n.startSSHD(1, 2, 3)
	files := n.writeFiles(12, 4)
	args := []string{"each", n.behind(upperCase), "--input", "in", "--output", "out", "--resume", "--hosts"}
	for i, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		before := len(n.begun())
		job := n.start(append(args, "h1,h2,h3")...)
		job.waitStderr("4 done")
		waitUntil(t, "commands run", func() bool { return len(n.begun()) > before })
		job.signal(signal)
		if got := job.wait(); i > 0 {
			checkContains(t, got.stderr, "Resuming")
		}
		n.checkNothingLeft()
	}
	n.open()
	checkContains(t, n.expect(0, append(args, "h2,h3")...).stderr, "Resuming")
	n.checkUpperCase(files)
	n.checkFreeFilesRanOnce()

	failed := n.expect(1, "each", "cat {in}/x", "--tries", "1", "--hosts", "h1,h2", "--input", "in/00-free", "--output", "bad").stderr
	checkContains(t, failed, "cat: "+n.path("in/00-free")+"/x")
	_, advice, _ := strings.Cut(failed, "mrmini job logs ")
	checkContains(t, n.run("job", "logs", strings.Fields(advice)[0]), "cat: "+n.path("in/00-free")+"/x")
	n.checkNothingLeft()

	n.run("run", "wordcount", "--hosts", "h1,h2,h3", "--input", "in", "--output", "counts", "--split-size", "10KiB", "--reducers", "2")
	n.checkWordCount("counts", joined(files))
	n.checkNothingLeft()
}

func TestSlowHostsThatFailAreNamedWithTheirCures(t *testing.T) {
	t.Parallel()
	n := newSSHHosts(t)
	n.startSSHD(1, 2, 3)
	text := sampleText(1, 10<<10)
	n.write("in", text)
	runs := 0
	count := func(code int, hosts string, said ...string) {
		t.Helper()
		runs++
		output := fmt.Sprint("out", runs)
		// With --if-changed, a job of commands waits for every host.
		checkContains(t, n.expect(code, "run", "--mapper", splitWords, "--reducer", countedWords, "--if-changed",
			"--hosts", hosts, "--input", "in", "--output", output).stderr, said...)
		if code == 0 {
			n.checkWordCount(output, text)
		}
	}
	n.write(n.common+"/config", fmt.Sprintf("Host stranger\n HostName %s\n UserKnownHostsFile /dev/null\n", hostIP(2))+n.read(n.common+"/config"))
	n.write(n.common+"/config", fmt.Sprintf("Host barred\n HostName %s\n User nobody\n PubkeyAuthentication no\n", hostIP(3))+n.read(n.common+"/config"))
	count(0, "h1,stranger,barred", "stranger: Host key verification failed", "run `ssh stranger` once",
		"barred: nobody@"+hostIP(3)+": Permission denied", "`ssh-copy-id barred`")

	n.configure(2, "mount -o remount,noexec %s", n.state)
	n.configure(3, "mount -o remount,size=4m %s", n.state)
	count(0, "h1,h2,h3", "h2: "+n.state, "noexec", "h3: mrmini cannot be stored", "No space left", "-D mrmini.hosts.dir=DIR")
	n.run("run", "wordcount", "--hosts", "h2,h3", "-D", "mrmini.hosts.dir=~/elsewhere", "--input", "in", "--output", "cured")
	n.checkWordCount("cured", text)

	// It can answer ssh, and open no connection of its own.
	n.configure(1, "ip rule add to %s ipproto tcp sport 1024-65534 prohibit", hostIP(0))
	count(1, "h1,h2", "no host can run tasks", "h1: it cannot dial back", hostIP(0), "firewall")
	n.checkNothingLeft()
}

// Neither end is told of the loss, so the launcher must give up by itself, and the next
// agent must take over from one that still runs.
func TestHostsOverSSHOutlastAConnectionThatFallsSilent(t *testing.T) {
	n := newSSHHosts(t)
	n.startSSHD(1, 2)
	files := n.writeFiles(8, 2)
	job := n.start("each", n.behind(upperCase), "--hosts", "h1,h2", "--input", "in", "--output", "out")
	n.waitHeld(4)
	silent := n.processesOn(1, "sshd: root")[0]
	check(t, syscall.Kill(silent, syscall.SIGSTOP))
	job.waitStderr("h1: it does not answer")
	job.waitStderr("h1 is back after a restart")
	check(t, syscall.Kill(silent, syscall.SIGKILL))

	n.cut(2)
	n.open()
	if got := job.wait(); got.code != 0 {
		t.Fatal(got)
	}
	n.checkUpperCase(files)
	waitUntil(t, "the agent that is cut off ends by itself", func() bool { return n.processesOn(2, "mrmini") == nil })
	n.killOn(2, "sshd: root")
	n.checkNothingLeft()
}

func TestSlowHostsKeepAClusterWithThreeMasters(t *testing.T) {
	t.Parallel()
	n := newSSHHosts(t)
	n.startSSHD(1, 2, 3)
	n.env = append(n.env, "MRMINI_CLUSTER="+n.path("cluster"))
	c := &testCluster{n.sandbox, n.path("cluster")}
	t.Cleanup(func() { c.try("cluster", "stop") })
	c.run("cluster", "start", "--hosts", "h1,h2,h3", "--masters", "3")
	c.run("cluster", "wait")
	for host := 1; host <= 3; host++ {
		waitUntil(t, "its ssh connections have closed", func() bool { return n.processesOn(host, "sshd: root") == nil })
	}
	text := sampleText(1, 100<<10)
	c.run("fs", "put", c.write("in", text), "/00-held")
	id := c.submit("--mapper", n.behind(splitWords), "--reducer", countedWords, "--input", "hdfs:///00-held", "--output", "hdfs:///out")
	n.waitHeld(1)

	for _, victim := range []daemonStatus{c.leader("jobtracker"), c.daemon("datanode-2"), c.daemon("tracker-3")} {
		check(t, syscall.Kill(victim.PID, syscall.SIGKILL))
		c.waitEvent(id, "daemon-restarted", func(e jobEvent) bool { return strings.HasPrefix(e.Text, victim.Name+" on h") })
	}
	n.open()
	c.waitEnd(id, "SUCCEEDED")
	c.checkWordCount("hdfs:///out", text)

	c.run("cluster", "delete")
	n.checkNothingLeft()
	if _, err := os.Stat(c.clusterDir); err == nil {
		t.Error("the launcher's directory is left")
	}
}
