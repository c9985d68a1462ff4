package e2e

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mrmini/mrmini/internal/testutil/s3test"
)

func TestOverwritePartitions(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.checkOverwritePartitions("out", func() map[string]string { return s.tree("out") })
	s.checkTidy()
}

func TestSlowOverwritePartitionsOnHDFSAndS3(t *testing.T) {
	t.Parallel()
	s := newSandbox(t).withBucket(s3test.Start(t))
	s.startCluster("--trackers", "1", "--datanodes", "1")
	s.checkOverwritePartitions("hdfs:///out", func() map[string]string {
		local := filepath.Join(t.TempDir(), "copy")
		s.run("fs", "get", "hdfs:///out", local)
		return s.tree(local)
	})
	s.checkOverwritePartitions(s.bucket.Path("out"), func() map[string]string {
		files := map[string]string{}
		for _, key := range s.bucket.Keys("") {
			files[strings.TrimPrefix(key, "out/")] = s.bucket.Get(key)
		}
		return files
	})
}

// checkOverwritePartitions takes a function that returns the output's files. Their column begins as a part's name does.
func (s *sandbox) checkOverwritePartitions(output string, read func() map[string]string) {
	var last string // the job that made the output
	run := func(code int, input string, flags ...string) string {
		s.t.Helper()
		got := s.expect(code, append([]string{
			"run", "--mapper", "awk '/bad/ { exit 3 } { print }'", "--reducers", "0", "--skip-bad-records", "1",
			"--partition-output", "part-no", "--input", s.write("in", input), "--output", output, "--json",
		}, flags...)...)
		if code == 0 {
			var job jobStatus
			decodeJSON(s.t, got.stdout, &job)
			last = job.ID
		}
		return got.stderr
	}
	holds := func(want map[string]string) {
		s.t.Helper()
		got := read()
		maps.DeleteFunc(got, func(name, _ string) bool { return name == ".mrmini-manifest" || name == "_mrmini_"+last })
		for name := range maps.Clone(want) {
			if dir, isRecords := strings.CutSuffix(name, "/records"); isRecords {
				want[dir+"/report.jsonl"] = got[dir+"/report.jsonl"]
				checkContains(s.t, got[dir+"/report.jsonl"], `"line":3`)
			}
		}
		if want["_SUCCESS"] = ""; !maps.Equal(got, want) {
			s.t.Fatalf("%s holds %q, want %q", output, got, want)
		}
	}
	const keep, one, two, three = "--overwrite-partitions", "part-no=1/part-00000", "part-no=2/part-00000", "part-no=3/part-00000"
	run(0, "1\ta\n2\tb\nbad one\n", keep)
	run(0, "2\tc\n3\td\nbad two\n", keep)
	holds(map[string]string{one: "a\n", two: "c\n", three: "d\n", "_skipped/earlier-1/records": "bad one\n", "_skipped/records": "bad two\n"})

	checkContains(s.t, run(1, "1\tx\n", keep, "--partition-output", "other"), "holds part-no=1, and so is not partitioned by other")
	run(1, "1\tx\n", keep, "--mapper", "cat; exit 127", "--tries", "1")
	run(0, "3\te\n", keep)
	holds(map[string]string{
		one: "a\n", two: "c\n", three: "e\n", "_skipped/earlier-1/records": "bad one\n", "_skipped/earlier-2/records": "bad two\n",
	})

	run(0, "1\tf\n2\tg\n3\th\n", keep) // Nothing is left that the reports tell of.
	holds(map[string]string{one: "f\n", two: "g\n", three: "h\n"})
	checkContains(s.t, run(0, "2\ti\n", "--overwrite"), "it removes the 3 partitions of", keep)
	holds(map[string]string{two: "i\n"})
}
