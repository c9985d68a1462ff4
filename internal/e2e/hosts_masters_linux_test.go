package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// from returns the sandbox as a user on a host has it.
func (n *hostNetwork) from(host int) *testCluster {
	user := *n.sandbox
	user.mrmini = append(n.on(host).Args, mrminiPath)
	return &testCluster{sandbox: &user}
}

// startThreeMasters follows docs/deploying.md. Host 1 is given the data of a pair of
// masters that ran alone, so both its masters found their groups, and lead.
func (n *hostNetwork) startThreeMasters() {
	list := func(port int) string {
		return fmt.Sprintf("%s:%d,%s:%[2]d,%[4]s:%[2]d", hostIP(1), port, hostIP(2), hostIP(3))
	}
	n.run("cluster", "init", "--cluster", "described", "--jobtracker", list(8021), "--namenode", list(8020))
	n.run("cluster", "start", "--cluster", "lone", "--trackers", "0", "--datanodes", "1")
	n.run("cluster", "stop", "--cluster", "lone")
	n.env = append(n.env, "MRMINI_CLUSTER="+n.path("described"))
	for host := 1; host <= 3; host++ {
		check(n.t, os.CopyFS(n.path(fmt.Sprint("host", host)), os.DirFS(n.path("described"))))
		for _, kind := range []string{"jobtracker", "namenode"} {
			if host == 1 {
				n.daemon(host, kind, "--dir", filepath.Join("lone", "data", kind))
			} else {
				n.daemon(host, kind)
			}
		}
	}
}

func TestHostsDeposeALeaderThatIsCutOff(t *testing.T) {
	n := newHostNetwork(t)
	n.startThreeMasters()
	inside, outside := n.from(1), n.from(2)
	roles := func(user *testCluster) (roles []string) {
		for _, master := range user.status().Processes {
			roles = append(roles, master.Role)
		}
		return roles
	}
	waitUntil(t, "host 1 leads", func() bool {
		return slices.Equal(roles(outside), []string{"leader", "standby", "standby", "leader", "standby", "standby"})
	})

	// The only tracker and the only replica are with the leaders, so they could
	// finish the job and delete the file without the others.
	n.daemon(1, "datanode", "--name", "node1", "--listen", hostIP(1)+":8010").waitStderr("joined")
	outside.waitTracker(n.startTracker(1, "--listen", hostIP(1)+":8060"), "healthy")
	text := sampleText(1, 10<<10)
	// The lone cluster's datanode still counts, so fsck would wait for a second replica.
	outside.run("fs", "put", n.write("in", text), "/kept", "-D", "dfs.replication=1")
	blocks := func() []string {
		paths, _ := filepath.Glob(n.path("host1/data/datanode/node1/blocks-*/blk_*"))
		return paths
	}
	stored := blocks()
	w := outside.submitWitness(1, `if [[ $kind = r ]]; then touch "${0%/*}/reducing"; hold reduce; fi`)
	waitUntil(t, "the reduce runs", func() bool { return n.exists(w.home + "/reducing") })

	n.cut(1)
	w.open("reduce")
	for _, command := range []*background{
		inside.start("fs", "rm", "/kept", "-D", "mrmini.namenode.wait=8s"), inside.start("job", "kill", w.id),
	} {
		if got := command.wait(); got.code == 0 {
			t.Errorf("%q was acknowledged by a leader that is cut off", command.cmd.Args)
		}
	}
	checkContains(t, inside.expect(1, "tracker", "list").stderr, "no majority")
	outside.run("fs", "mkdir", "/meanwhile")
	if n.exists(w.out) || stored == nil || !slices.Equal(blocks(), stored) {
		t.Errorf("the output exists: %v; the blocks went from %q to %q", n.exists(w.out), stored, blocks())
	}

	n.heal(1)
	w.succeeds()
	waitUntil(t, "the file can be read", func() bool { return outside.try("fs", "fsck").code == 0 })
	checkText(t, "the file", outside.run("fs", "cat", "/kept"), text)
	inside.run("fs", "ls", "/meanwhile")
	if got := strings.Join(roles(inside), " "); strings.Count(got, "leader") != 2 || strings.Count(got, "standby") != 4 {
		t.Errorf("after the partition the roles are %s", got)
	}
}
