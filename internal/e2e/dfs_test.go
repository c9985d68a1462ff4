package e2e

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// dfsFiles returns a datanode's files whose names match a pattern.
func (c *testCluster) dfsFiles(datanode, pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(c.daemon(datanode).Dirs[0], "*", pattern))
	check(c.t, err)
	return paths
}

// dfsCorrupt flips a bit in each of a datanode's replicas, and returns what they held.
func (c *testCluster) dfsCorrupt(datanode string) map[string][]byte {
	originals := map[string][]byte{}
	for _, path := range c.dfsFiles(datanode, "blk_*[0-9]") {
		data, err := os.ReadFile(path)
		check(c.t, err)
		originals[path] = bytes.Clone(data)
		data[len(data)/2] ^= 1
		check(c.t, os.WriteFile(path, data, 0o600))
	}
	return originals
}

func (c *testCluster) dfsWaitHealthy() {
	c.t.Helper()
	waitUntil(c.t, "fsck to pass", func() bool { return c.try("fs", "fsck").code == 0 })
}

// dfsPut stores a text, and waits until it has all its replicas.
func (c *testCluster) dfsPut(path, text string) {
	c.t.Helper()
	c.run("fs", "put", c.write("upload", text), path)
	c.dfsWaitHealthy()
}

// dfsStartPut returns a running "fs put -" and its stdin.
func (c *testCluster) dfsStartPut(path string) (*background, io.WriteCloser) {
	put := c.command(mrminiPath, "fs", "put", "-", path)
	stdin, err := put.StdinPipe()
	check(c.t, err)
	return c.launch(put), stdin
}

func dfsFeed(t *testing.T, stdin io.Writer, text string) {
	t.Helper()
	_, err := io.WriteString(stdin, text)
	check(t, err)
}

func TestCorruptReplicasAreReadAroundAndHealed(t *testing.T) {
	t.Parallel()
	c, text := startCluster(t, "--trackers", "1", "-D", "dfs.block.size=16KiB"), sampleText(1, 800<<10)
	c.dfsPut("/text", text)
	// Among 50 blocks a reader is sure to meet a bad replica, and one is enough to
	// have all the others checked.
	for _, read := range []func(){
		func() { checkText(t, "fs cat", c.fsRun("cat /text"), text) },
		func() {
			c.runJob("wordcount", "--input", "hdfs:///text", "--output", "out")
			c.checkWordCount("out", text)
		},
	} {
		corrupted := []map[string][]byte{c.dfsCorrupt("datanode-1"), c.dfsCorrupt("datanode-2")}
		read()
		for _, originals := range corrupted {
			for path, want := range originals {
				waitUntil(t, path+" to be restored", func() bool {
					got, _ := os.ReadFile(path) // If it is missing, so is the wanted content.
					return bytes.Equal(got, want)
				})
			}
		}
		c.dfsWaitHealthy()
	}
}

func TestAFileWithOnlyCorruptReplicasFailsByName(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--trackers", "1")
	c.dfsPut("/precious", sampleText(2, 10<<10))
	for _, datanode := range []string{"datanode-1", "datanode-2", "datanode-3"} {
		c.dfsCorrupt(datanode)
	}
	checkText(t, "fs cat", c.fsFail("cat /precious", "/precious", "block 0", "datanode-3 is damaged").stdout, "")
	c.fsFail("get /precious copy", "/precious")
	checkContains(t, c.expect(1, "run", "wordcount", "--input", "hdfs:///precious", "--output", "out").stderr, "/precious", "corrupt")
	if c.exists("copy") || c.exists("out") {
		t.Error("a failed read left a result")
	}
	waitUntil(t, "fsck to name the block", func() bool {
		got := c.try("fs", "fsck")
		return got.code == 1 && strings.Contains(got.stdout, "/precious: block 0") && strings.Contains(got.stdout, "1 corrupt")
	})
	checkContains(t, c.fsFail("fsck --json").stdout, `"healthy": false`, `"under_replicated": `, `"corrupt": `, `"missing": `)
}

// With these settings nothing but a hedged read can get past the frozen
// datanode, and the NameNode goes on offering it.
func TestAReadGetsPastAFrozenDatanode(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--trackers", "1", "-D", "dfs.block.size=16KiB", "-D", "mrmini.heartbeat.interval=1h", "-D", "mapred.tasktracker.expiry.interval=10h", "-D", "dfs.client.socket-timeout=1h")
	text := sampleText(3, 800<<10)
	c.dfsPut("/text", text)
	c.pause("datanode-1")
	checkText(t, "fs cat", c.fsRun("cat /text"), text)
}

func TestAPutSurvivesADatanodeInMidBlock(t *testing.T) {
	t.Parallel()
	for fault, cure := range map[string]string{"kill": "restart", "pause": "resume"} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			c, text := startCluster(t, "--trackers", "1", "-D", "dfs.block.size=8MiB"), strings.Repeat(sampleText(4, 1<<20), 10)
			put, stdin := c.dfsStartPut("/text")
			dfsFeed(t, stdin, text[:1<<20])
			waitUntil(t, "the block to start", func() bool { return len(c.dfsFiles("datanode-2", "*.tmp")) > 0 })
			c.run("cluster", fault, "datanode-2")
			dfsFeed(t, stdin, text[1<<20:])
			check(t, stdin.Close())
			if got := put.wait(); got.code != 0 || !strings.Contains(got.stderr, "datanode-2") {
				t.Fatalf("want success with a warning, got %v", got)
			}
			checkText(t, "fs cat", c.fsRun("cat /text"), text)

			c.run("cluster", cure, "datanode-2")
			c.dfsWaitHealthy()
			c.kill("datanode-1")
			c.kill("datanode-3")
			checkText(t, "fs cat from the healed datanode", c.fsRun("cat /text"), text)
			waitUntil(t, "the half-written replica to go", func() bool { return len(c.dfsFiles("datanode-2", "*.tmp")) == 0 })
		})
	}
}

func TestSlowALostDatanodesBlocksAreCopiedAndTrimmedWhenItReturns(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--trackers", "1", "-D", "dfs.block.size=16KiB", "-D", "dfs.replication=2", "-D", "mrmini.datanode.expiry.interval=2s")
	text := sampleText(5, 320<<10)[:320<<10]
	c.dfsPut("/text", text)
	replicas := func(datanodes ...string) (n int) {
		for _, datanode := range datanodes {
			n += len(c.dfsFiles(datanode, "blk_*[0-9]"))
		}
		return n
	}
	c.kill("datanode-1")
	waitUntil(t, "copies", func() bool { return replicas("datanode-2", "datanode-3") == 40 })
	c.restart("datanode-1")
	waitUntil(t, "trimming", func() bool { return replicas("datanode-1", "datanode-2", "datanode-3") == 40 })
	c.dfsWaitHealthy()
	checkText(t, "fs cat", c.fsRun("cat /text"), text)
}

func TestAJobSurvivesANameNodeRestart(t *testing.T) {
	t.Parallel()
	c, text := startCluster(t, "--trackers", "1", "--map-slots", "1", "-D", "dfs.block.size=64KiB"), sampleText(6, 200<<10)
	c.dfsPut("/text", text)
	// The first map stops at the gate with its output open, and the others have not started.
	gate := fmt.Sprintf("touch %q; until [ -e %q ]; do sleep 0.02; done; cat", c.path("waiting"), c.path("go"))
	id := c.submit("--mapper", gate, "--reducers", "0", "--split-size", "64KiB", "--input", "hdfs:///text", "--output", "hdfs:///out")
	waitUntil(t, "a map to start", func() bool { return c.exists("waiting") })
	c.kill("namenode")
	c.write("go", "")
	c.restart("namenode")
	c.waitEnd(id, "SUCCEEDED")
	checkText(t, "the output", c.output("hdfs:///out"), text)
}

func TestSlowAcknowledgedPutsSurviveTheDeathOfEveryDaemon(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--trackers", "1", "-D", "dfs.block.size=64KiB", "-D", "mrmini.namenode.wait=5s")
	text := func(i int) string { return sampleText(uint64(i), 200<<10) }
	var puts []*background
	for i := range 8 {
		puts = append(puts, c.start("fs", "put", c.write(fmt.Sprint(i), text(i)), "/"))
		if i < 3 {
			puts[i].wait()
		}
	}
	for _, daemon := range []string{"namenode", "datanode-1", "datanode-2", "datanode-3"} {
		c.kill(daemon)
	}
	for _, put := range puts {
		put.wait()
	}
	c.run("cluster", "start")
	acknowledged := 0
	for i, put := range puts {
		got := c.try("fs", "cat", "-D", "mrmini.namenode.wait=1m", fmt.Sprint("/", i))
		if put.wait().code == 0 {
			acknowledged++
		} else if strings.Contains(got.stderr, "no such file") {
			continue
		}
		checkText(t, fmt.Sprint("file ", i, " ", got.stderr), got.stdout, text(i))
	}
	if acknowledged == 0 {
		t.Error("no put succeeded")
	}
}

func TestSlowAnInterruptedPutLeavesNothing(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{os.Interrupt, os.Kill} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			c := startCluster(t, "--trackers", "1", "--datanodes", "1", "-D", "dfs.block.size=64KiB", "-D", "mrmini.namenode.lease=3s")
			put, stdin := c.dfsStartPut("/text")
			dfsFeed(t, stdin, sampleText(7, 100<<10))
			waitUntil(t, "a block", func() bool { return len(c.dfsFiles("datanode-1", "blk_*[0-9]")) > 0 })
			put.signal(signal)
			if got := put.wait(); got.code == 0 {
				t.Error(got)
			}
			c.fsFail("test -e /text")
			waitUntil(t, "its blocks to go", func() bool { return len(c.dfsFiles("datanode-1", "*")) == 0 })
		})
	}
}
