package e2e

import (
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"strings"
	"testing"
)

// partitions returns the joined parts of each directory of a partitioned output.
func (s *sandbox) partitions(output string) map[string]string {
	s.t.Helper()
	found := map[string]string{}
	for _, dir := range s.list(output) {
		if !strings.Contains(dir, "=") {
			continue
		}
		for _, name := range s.list(filepath.Join(output, dir)) {
			part := s.read(filepath.Join(output, dir, name))
			if strings.HasSuffix(name, ".gz") {
				reader, err := gzip.NewReader(strings.NewReader(part))
				check(s.t, err)
				plain, err := io.ReadAll(reader)
				check(s.t, err)
				part = string(plain)
			}
			if part == "" {
				s.t.Errorf("%s/%s is empty", dir, name)
			}
			found[dir] += part
		}
	}
	return found
}

func TestPartitionedOutputEscapesValuesAndOmitsBadRecords(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("in", "b\t2\n../up\t1\nonly\tbad\n\tnone\nb\t1\tx\n10:5%=é\t3\n\xff\t4\n__HIVE_DEFAULT_PARTITION__\t5\n")
	job := s.runJob("--mapper", `LC_ALL=C awk '{ print } /bad/ { exit 1 }'`, "--reducers", "0", "--skip-bad-records", "1",
		"--compress", "gzip", "--partition-output", "k", "--input", "in", "--output", "out")
	want := map[string]string{
		"k=b": "2\n1\tx\n", "k=..%2Fup": "1\n", "k=__HIVE_DEFAULT_PARTITION__": "none\n",
		"k=10%3A5%25%3Dé": "3\n", "k=%FF": "4\n", "k=%5F_HIVE_DEFAULT_PARTITION__": "5\n",
	}
	if got := s.partitions("out"); !maps.Equal(got, want) || job.counter("MAP_OUTPUT_RECORDS") != 7 {
		t.Errorf("got %q and %d records, want %q and 7", got, job.counter("MAP_OUTPUT_RECORDS"), want)
	}
	if s.exists("out/part-00000.gz") {
		t.Error("there is a part outside the partitions")
	}

	for line, want := range map[string]string{"a,b\n": "has no tab", strings.Repeat("/", 90) + "\tv\n": "limit of 255"} {
		s.write("in", line)
		failed := s.expect(1, "run", "--mapper", "cat", "--partition-output", "k", "--input", "in", "--output", "none")
		checkContains(t, failed.stderr, want)
	}
}

// It runs alone, since its job computes for long, and must end within patience.
func TestSlowTenThousandPartitionsWithFewFilesAndLittleMemory(t *testing.T) {
	s := newSandbox(t)
	s.mrmini = []string{"bash", "-c", `ulimit -n 128 && exec "$0" "$@"`, mrminiPath}
	var text strings.Builder
	want := map[string]string{}
	for i := range 50_000 {
		value, rest := i*7919%10_000, fmt.Sprintf("%060d\n", i)
		fmt.Fprintf(&text, "%d\t%s", value, rest)
		want[fmt.Sprint("n=", value)] += rest
	}
	s.write("in", text.String())
	s.run("run", "--mapper", "cat", "--reducers", "0", "--split-size", "1GiB", "-D", "io.sort.mb=1",
		"--partition-output", "n", "--input", "in", "--output", "out")
	if got := s.partitions("out"); !maps.Equal(got, want) {
		t.Errorf("got %d partitions that differ from the %d wanted", len(got), len(want))
	}
}
