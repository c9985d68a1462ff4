package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// hold is shell that takes so many MiB, and keeps them until it is killed: sort
// cannot part with a line that has not ended.
func hold(mib int) string {
	return fmt.Sprintf("{ head -c %dM /dev/zero; sleep 3600; } | sort", mib)
}

func TestMemoryLimitCoversTheProcessTree(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("in", "a\n")
	mapper := fmt.Sprintf("(%s) & (%[1]s) & (%[1]s); wait", hold(30))
	got := s.expect(1, "run", "--mapper", mapper, "--memory", "80MiB", "--input", "in", "--output", "out",
		"-D", "mapred.map.max.attempts=1", "-D", "mrmini.explain.limit=0")
	checkContains(t, got.stderr, "more memory than its limit of 80 MiB", "--memory")
}

func TestMemoryLimitCountsSharedPagesOnce(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("in", "a\n")
	// Each subshell is a fork that shares the variable. The sleep gives time to be measured.
	mapper := `printf -v big %16777216s; for i in {1..12}; do (sleep 1; :) & done; wait; cat`
	s.runJob("--mapper", mapper, "--memory", "128MiB", "--input", "in", "--output", "out",
		"-D", "mapred.map.max.attempts=1")
	checkText(t, "the output", s.output("out"), "a\n")
}

func TestSlowRecordThatTakesTooMuchMemoryIsSkipped(t *testing.T) {
	t.Parallel()
	dirty := dirtyWords(60, map[int]string{41: "lost do:hoard"})
	script := `while read -r line; do [[ $line != *hoard ]] || ` + hold(200) + `; echo "$line"; done`
	for name, program := range map[string][]string{"script": {"--mapper", script}, "Go": {buildJob(t, fragileJob)}} {
		t.Run(name, func(t *testing.T) {
			s := newSandbox(t)
			s.write("in", dirty.text)
			s.checkSkipped(s.runJob(skipArgs(append(program, "--memory", "64MiB")...)...), dirty)
			checkContains(t, s.skipReports()[0].Error, "memory")
		})
	}
}

func TestMemoryLimitLeavesOutTheSortBuffer(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	text := strings.Repeat(strings.Repeat("x", 999)+"\n", 128_000)
	s.write("in", text)
	s.runJob("sort", "--memory", "64MiB", "--split-size", "1GiB", "--input", "in", "--output", "out",
		"-D", "mapred.map.max.attempts=1", "-D", "mapred.reduce.max.attempts=1")
	if s.output("out") != text {
		t.Error("the output is not the input")
	}
}

func TestHadoopsMemoryKeysOnlyWarn(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("in", "a\n")
	got := s.expect(0, "run", "wordcount", "--input", "in", "--output", "out", "-D", "mapreduce.map.memory.mb=1")
	checkContains(t, got.stderr, "no effect (mapreduce.map.memory.mb)", "--memory")
}
