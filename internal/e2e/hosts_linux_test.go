package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// daemon runs a daemon on a host until the test ends, when it must stop cleanly.
func (n *hostNetwork) daemon(host int, args ...string) *background {
	n.t.Helper()
	cmd := n.on(host, append([]string{mrminiPath, "--cluster", fmt.Sprint("host", host)}, args...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	d := n.launch(cmd)
	n.t.Cleanup(func() {
		d.signal(syscall.SIGTERM)
		if got := d.wait(); got.code != 0 {
			n.t.Errorf("%q on host %d: %v", args, host, got)
		} else if n.t.Failed() {
			n.t.Logf("%q on host %d: %v", args, host, got)
		}
	})
	d.waitStderr(": started:")
	return d
}

// startMasters follows docs/deploying.md, with the masters and the client on
// host 1.
func (n *hostNetwork) startMasters(settings ...string) {
	args := []string{"cluster", "init", "--cluster", "described", "--jobtracker", hostIP(1) + ":8021", "--namenode", hostIP(1) + ":8020"}
	for _, setting := range settings {
		args = append(args, "-D", setting)
	}
	n.run(args...)
	for host := 1; host < len(n.holders); host++ {
		check(n.t, os.CopyFS(n.path(fmt.Sprint("host", host)), os.DirFS(n.path("described"))))
	}
	n.daemon(1, "jobtracker")
	n.daemon(1, "namenode")
	n.env = append(n.env, "MRMINI_CLUSTER="+n.path("described"))
	n.mrmini = append(n.on(1).Args, mrminiPath)
}

func (n *hostNetwork) startTracker(host int, flags ...string) string {
	name := fmt.Sprint("node", host)
	n.daemon(host, append([]string{"tasktracker", "--name", name, "--host", name, "--map-slots", "1", "--reduce-slots", "1"}, flags...)...)
	return name
}

func TestHostsRideOutAPartition(t *testing.T) {
	n := newHostNetwork(t)
	n.startMasters("dfs.block.size=64KiB", "mapred.tasktracker.expiry.interval=3s", "mrmini.datanode.expiry.interval=3s")
	for host := 1; host <= 3; host++ {
		name := n.startTracker(host, "--listen", "0.0.0.0:8060", "--advertise", hostIP(host)+":8060")
		n.daemon(host, "datanode", "--name", name, "--host", name, "--listen", hostIP(host)+":8010").waitStderr("joined")
		n.waitTracker(name, "healthy")
	}
	text := sampleText(1, 1<<20)
	n.run("fs", "put", n.write("in", text), "/in")

	// Gates hold the last map, and then the reducers, so that each step falls
	// inside the job.
	gate := func(name string) string { return fmt.Sprintf("until [ -e '%s' ]; do sleep 0.05; done; ", n.path(name)) }
	n.run("fs", "put", n.write("last", "the-end\n"), "/last")
	id := n.submit("--input", "hdfs:///in", "--input", "hdfs:///last", "--output", "hdfs:///out", "--split-size", "64KiB", "--reducers", "3",
		"--mapper", `words=$(tr -s ' ' '\n'); if [[ $words == *the-end ]]; then `+gate("cut")+`fi; printf %s "$words"`,
		"--reducer", gate("healed")+`uniq -c | awk '{ print $2 "\t" $1 }'`,
		"-D", "mapred.reduce.slowstart.completed.maps=1")
	victim := n.waitEvent(id, "attempt-succeeded", func(e jobEvent) bool { return e.Tracker != "node1" }).Tracker
	host := int(victim[len(victim)-1] - '0')

	n.cut(host)
	n.write("cut", "")
	n.waitTracker(victim, "lost")
	n.waitEvent(id, "map-remade")
	waitUntil(t, "the store misses the host", func() bool { return n.try("fs", "fsck").code == 1 })
	n.heal(host)
	n.waitTracker(victim, "healthy")
	n.write("healed", "")

	n.waitEnd(id, "SUCCEEDED")
	n.checkWordCount("hdfs:///out", text+"the-end\n")
	waitUntil(t, "every block has its replicas again", func() bool { return n.try("fs", "fsck").code == 0 })
}

func TestHostsExplainAnAddressThatPeersCannotReach(t *testing.T) {
	n := newHostNetwork(t)
	n.startMasters()
	onLoopback := n.startTracker(2, "--listen", "127.0.0.1:0")
	wrongPort := n.startTracker(3, "--listen", hostIP(3)+":8060", "--advertise", hostIP(3)+":8061")
	checkContains(t, n.waitTracker(onLoopback, "blacklisted").Reason, "127.0.0.1", "--advertise")
	checkContains(t, n.waitTracker(wrongPort, "blacklisted").Reason, hostIP(3)+":8061", "refused", "--advertise")

	n.daemon(2, "datanode", "--name", "node2", "--listen", "127.0.0.1:0")
	waitUntil(t, "the report gives the cure", func() bool { return strings.Contains(n.run("fs", "report"), "--advertise") })
}

// The decoy has the input's path, size and time, which once passed for the same file.
func TestSlowHostsStartedByHandFindTheirAddressesAndBorrowFiles(t *testing.T) {
	t.Parallel()
	n := newHostNetwork(t)
	n.startMasters()
	n.waitTracker(n.startTracker(2), "healthy")
	n.waitTracker(n.startTracker(3), "healthy")
	text := sampleText(1, 300<<10)
	n.write("in", text)
	n.configure(1, "cp -p in /mnt/in")
	n.configure(2, "tr a-y b-z <in >/mnt/in && touch -r in /mnt/in")

	n.run("run", "wordcount", "--input", "/mnt/in", "--output", "/mnt/out", "--split-size", "20KiB", "--reducers", "2")
	n.configure(1, "cp -r /mnt/out out")
	n.checkWordCount("out", text)
	if left, _ := filepath.Glob(fmt.Sprintf("/proc/%d/root/mnt/*", n.holders[3])); left != nil {
		t.Errorf("a tracker's host got %q", left)
	}
	checkContains(t, n.from(2).expect(1, "run", "wordcount", "--input", "in", "--output", "/mnt/out2").stderr, "output's path", "hdfs:///")
	n.configure(2, "touch /mnt/in")
	checkContains(t, n.from(2).expect(1, "run", "wordcount", "--input", "/mnt/in", "--output", "out3").stderr, "input's path", "hdfs:///")
}
