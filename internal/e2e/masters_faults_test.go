package e2e

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mrmini/mrmini/internal/rpc"
)

// cuttingProxy passes connections on to a master. While cut is set, it hangs up on
// the next one that is for the leader, as a leader does that is killed.
func cuttingProxy(t *testing.T, master string, cut *atomic.Bool) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	var running sync.WaitGroup
	t.Cleanup(func() {
		listener.Close()
		running.Wait()
	})
	pass := func(caller net.Conn) {
		defer caller.Close()
		first := make([]byte, 1)
		if _, err := caller.Read(first); err != nil || first[0] != rpc.StatusPreamble && cut.Swap(false) {
			return
		}
		called, err := net.Dial("tcp", master)
		if err != nil {
			return
		}
		defer called.Close()
		running.Go(func() { _, _ = io.Copy(caller, called) })
		_, _ = io.Copy(called, io.MultiReader(strings.NewReader(string(first)), caller))
	}
	running.Go(func() {
		for caller, err := listener.Accept(); err == nil; caller, err = listener.Accept() {
			running.Go(func() { pass(caller) })
		}
	})
	return listener.Addr().String()
}

// A busy machine may depose the leader that this test picks, so it runs alone.
func TestCommandsOutlastTheLossOfALeader(t *testing.T) {
	c := newSandbox(t).startThreeMasters(1, 0)
	var cut atomic.Bool
	var proxies []string
	for _, d := range c.status().Processes {
		if strings.HasPrefix(d.Name, "jobtracker") {
			proxies = append(proxies, cuttingProxy(t, d.Address, &cut))
		}
	}
	var described map[string]any
	decodeJSON(t, c.read(filepath.Join(c.clusterDir, "cluster.json")), &described)
	described["jobtracker"] = strings.Join(proxies, ",")
	delete(described, "local")
	text, err := json.Marshal(described)
	check(t, err)
	c.write("proxied/cluster.json", string(text))
	c.write("proxied/cluster.key", c.read(c.keyFile()))
	across := func(args ...string) string {
		cut.Store(true)
		output := c.run(append(args, "--cluster", "proxied")...)
		if cut.Load() {
			t.Errorf("%q lost no connection", args)
		}
		return output
	}
	job := strings.TrimSpace(across("run", "wordcount", "--input", c.write("in", "a\n"), "--output", "out", "--detach"))
	across("job", "wait", job)
	checkContains(t, across("job", "list"), job)
	checkContains(t, across("tracker", "list"), "tracker-1")
	across("cluster", "backup", "masters.zip")

	// A leader that cannot store a shipped file leaves the job to another.
	old := c.leader("jobtracker")
	files := filepath.Join(old.Dirs[0], "files")
	check(t, errors.Join(os.RemoveAll(files), os.WriteFile(files, nil, 0o600)))
	c.runJob("--mapper", "cat - shipped", "--file", c.write("shipped", "b\n"), "--input", "in", "--output", "second")
	checkText(t, "the output", c.output("second"), "a\nb\n")
	checkContains(t, c.read(old.Log), "this master stops", "cannot store shipped files")
}

func TestTwoLostDisksAreNamedWithTheirCure(t *testing.T) {
	t.Parallel()
	c := newSandbox(t).startThreeMasters(0, 1)
	c.run("fs", "mkdir", "/kept")
	survivor := c.leader("namenode")
	lost := c.standbys(survivor)
	c.run("cluster", "stop")
	check(t, errors.Join(os.RemoveAll(lost[0].Dirs[0]), os.RemoveAll(lost[1].Dirs[0])))
	checkContains(t, c.expect(1, "cluster", "start").stderr, "no namenode can lead", survivor.Address, "remove `raft`")

	check(t, os.RemoveAll(filepath.Join(survivor.Dirs[0], "raft")))
	c.run("cluster", "start")
	c.run("fs", "ls", "/kept")
}
