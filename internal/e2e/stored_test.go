package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mrmini/mrmini/internal/rpc"
)

// Each archive is a cluster's directory as a release left it, with one job that has
// ended and two that are half done. testdata/stored/record.sh made them.
func TestStoredClustersOpenWholeAndTheirJobsFinish(t *testing.T) {
	t.Parallel()
	for name, stored := range map[string]struct {
		archive    string
		restore    bool
		startFlags []string
	}{
		"journal 1":                   {archive: "journal-1"},
		"journal 1, gaining masters":  {archive: "journal-1", startFlags: []string{"--masters", "3"}},
		"journal 2":                   {archive: "journal-2"},
		"journal 2, from its backup":  {archive: "journal-2", restore: true},
		"three masters":               {archive: "three-masters"},
		"three masters from a backup": {archive: "three-masters", restore: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := unpackStoredCluster(t, stored.archive)
			if stored.restore {
				c.run("cluster", "restore", filepath.Join(c.clusterDir, "backup.zip"))
			}
			c.run(append([]string{"cluster", "start"}, stored.startFlags...)...)

			var jobs []jobStatus
			if c.runJSON(&jobs, "job", "list"); len(jobs) != 3 {
				t.Fatalf("the history has %+v, want three jobs", jobs)
			}
			for _, job := range jobs {
				if read := c.waitEnd(job.ID, "SUCCEEDED").counter("MAP_INPUT_RECORDS"); read != 4 {
					t.Errorf("%s counts %d records, want 4", job.Name, read)
				}
				c.waitEvent(job.ID, "job-succeeded")
			}
			checkText(t, "the input", c.run("fs", "cat", "/in/*"), "1\n2\n3\n4\n")
			c.checkWordCount("hdfs:///ended", "1 2 3 4")
			for _, output := range []string{"hdfs:///reducers-0", "hdfs:///reducers-1"} {
				checkText(t, output, c.output(output), "1 before\n2 before\n3 after\n4 after\n")
			}

			// A stored manifest and fingerprint, where there are any, are read and replaced.
			again := strings.Fields("run wordcount --input hdfs:///in --output hdfs:///ended --if-changed")
			c.run(again...)
			checkContains(t, c.expect(0, again...).stderr, "Nothing to do")
			c.checkWordCount("hdfs:///ended", "1 2 3 4")
			c.dfsWaitHealthy()
		})
	}
}

// unpackStoredCluster gives the cluster a key, since none is checked in.
func unpackStoredCluster(t *testing.T, name string) *testCluster {
	t.Helper()
	s := newSandbox(t)
	archive := filepath.Join("testdata", "stored", name+".tar.gz")
	if output, err := exec.Command("tar", "-xzf", archive, "-C", s.dir).CombinedOutput(); err != nil {
		t.Fatalf("unpack %s: %v: %s", archive, err, output)
	}
	s.env = append(s.env, "UPGRADED=after")
	c := s.nameCluster(s.path("cluster"))
	check(t, rpc.CreateKey(c.keyFile()))
	return c
}
