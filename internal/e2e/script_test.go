package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// runScript runs a job from "in" to "out" that must succeed, and returns its
// status and what it printed on stderr.
func (s *sandbox) runScript(args ...string) (job jobStatus, stderr string) {
	s.t.Helper()
	got := s.expect(0, append([]string{"run", "--json", "--input", "in", "--output", "out"}, args...)...)
	decodeJSON(s.t, got.stdout, &job)
	return job, got.stderr
}

func newScriptSandbox(t *testing.T, input string) *sandbox {
	t.Helper()
	s := newSandbox(t)
	s.write("in", input)
	return s
}

func checkScriptCounter(t *testing.T, job jobStatus, name string, want int64) {
	t.Helper()
	if got := job.counter(name); got != want {
		t.Errorf("%s is %d, want %d", name, got, want)
	}
}

func TestScriptThatDoesNotReadAllItsInput(t *testing.T) {
	t.Parallel()
	s := newScriptSandbox(t, strings.Repeat("line\n", 300_000))
	job, stderr := s.runScript("--mapper", "head -n 2", "--split-size", "8MiB")
	checkText(t, "the output", s.output("out"), "line\nline\n")
	checkScriptCounter(t, job, "COMMANDS_WITH_UNREAD_INPUT", 1)
	checkContains(t, stderr, "without reading all of its input")
}

func TestScriptThatPrintsAfterClosingStdin(t *testing.T) {
	t.Parallel()
	s := newScriptSandbox(t, "a\n")
	s.runScript("--mapper", "cat; exec <&-; yes | head -n 400000 || true", "--reducer", "cat; exec <&-; printf end")
	checkText(t, "the output", s.output("out"), "a\n"+strings.Repeat("y\n", 400_000)+"end\n")
}

func TestScriptThatFloodsStderr(t *testing.T) {
	t.Parallel()
	checkFlood(t, "16M")
}

// It runs alone, since its job computes for long, and must end within patience.
func TestSlowScriptThatFloodsStderrWithAGibibyte(t *testing.T) {
	checkFlood(t, "512M")
}

func checkFlood(t *testing.T, half string) {
	s := newScriptSandbox(t, "a\n")
	job, _ := s.runScript("--reducers", "0", "--mapper",
		fmt.Sprintf("{ echo first; head -c %s /dev/zero; yes noise | head -c %[1]s; echo; echo last; } >&2; cat", half))
	checkText(t, "the output", s.output("out"), "a\n")
	log := s.run("job", "logs", job.Attempts[0].ID)
	if !strings.Contains(log, "first\n") || !strings.Contains(log, "last\n") {
		t.Error("the log lacks its head or its tail")
	}
	check(t, filepath.Walk(s.state, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Size() > 3<<20 {
			t.Errorf("%s has %d bytes, and a log may have 2 MiB", path, info.Size())
		}
		return err
	}))
}

func TestScriptThatReportsInvalidUTF8(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--trackers", "1", "--datanodes", "0")
	c.write("in", "a\n")
	gate := c.path("gate")
	id := c.submit("--input", "in", "--output", "out", "-D", "gate="+gate, "--mapper",
		`printf '\377 log\nreporter:counter:g\377,n\376,2\nreporter:status:at \377\033\n' >&2; until [ -e "$gate" ]; do sleep 0.05; done; cat`)
	c.waitJob(id, "the status is shown", func(job jobStatus) bool {
		return slices.ContainsFunc(job.Attempts, func(a attemptStatus) bool { return a.Status == `at \xff\x1b` })
	})
	c.write(gate, "")
	job := c.waitEnd(id, "SUCCEEDED")
	if got := job.Counters[`g\xff`][`n\xfe`]; got != 2 || len(job.Attempts) != 2 {
		t.Errorf("got %+v, want the counter at 2 and no retry", job)
	}
}

func TestScriptThatLeavesAChildHoldingThePipe(t *testing.T) {
	t.Parallel()
	s := newScriptSandbox(t, "b\na\n")
	_, stderr := s.runScript("--mapper", "sleep 600 >/dev/null & cat", "--reducer", "exec > >(sort -r); cat")
	checkText(t, "the output", s.output("out"), "b\na\n")
	checkContains(t, stderr, "left processes behind")
	s.checkNoProcesses()
}

func TestScriptThatHangsIsKilledWithItsChildren(t *testing.T) {
	t.Parallel()
	s := newScriptSandbox(t, "a\n")
	s.expect(1, "run", "--input", "in", "--output", "out", "--mapper", "(sleep 600 &); sleep 600 | cat",
		"-D", "mapreduce.task.timeout=1s", "-D", "mapred.map.max.attempts=1")
	s.checkNoProcesses()
}

func TestScriptOutputOfAFailedAttemptIsNotKept(t *testing.T) {
	t.Parallel()
	s := newScriptSandbox(t, "a\n")
	const failsOnce = `cat; echo "try ${mapred_task_id##*_}" | tee "$mapred_work_output_dir/side-$mapred_task_is_map${mapred_task_id##*_}"
		echo reporter:counter:g,tries,1 >&2; [ "${mapred_task_id##*_}" != 0 ]`
	job, _ := s.runScript("--mapper", failsOnce, "--reducer", failsOnce)
	checkText(t, "the output", s.output("out"), "a\ntry 1\ntry 1\n")
	checkScriptCounter(t, job, "tries", 2)
	if got, want := s.list("out"), []string{"_SUCCESS", "part-00000", "side-false1", "side-true1"}; !slices.Equal(got, want) {
		t.Errorf("got the files %q, want %q", got, want)
	}
}

func TestScriptFailuresNameTheirCause(t *testing.T) {
	t.Parallel()
	s := newScriptSandbox(t, "a\n")
	s.write("crlf.sh", "#!/bin/sh\r\ncat\r\n")
	s.write("orphan.py", "#!/no/such/python\n")
	locked := s.write("locked.sh", "cat\n")
	for _, test := range []struct{ flag, command, want string }{
		{"--reducer", `cat; printf 'gave up \377' >&2; exit 3`, `exited with code 3: gave up \xff`},
		{"--combiner", "uniq -c", "the combiner changed a key"},
		{"--mapper", "./absent.py", "./absent.py: No such file"},
		{"--mapper", "no-such-python -u", "no-such-python: command not found"},
		{"--mapper", "./orphan.py", `"/no/such/python", which was not found`},
		{"--mapper", locked, "is not executable"},
		{"--mapper", "./crlf.sh", "CRLF"},
		{"--mapper", "grep absent", "{ grep PATTERN || test $? = 1; }"},
		{"--mapper", "echo >$mapreduce_task_output_dir/part-00000", "part-00000"},
	} {
		args := []string{"run", "--input", "in", "--output", "out", test.flag, test.command, "-D", "mapred.map.max.attempts=1", "-D", "mapred.reduce.max.attempts=1"}
		if test.flag != "--mapper" {
			args = append(args, "--mapper", "cat")
		}
		checkContains(t, s.expect(1, args...).stderr, test.want)
		if s.exists("out") {
			t.Fatalf("%s %s left an output", test.flag, test.command)
		}
	}
	s.write("plain.sh", "grep absent\n") // It is not executable here, and has no #! line.
	s.runScript("--mapper", "plain.sh", "-D", "mrmini.exit.ok=0,1")
	checkText(t, "the output", s.output("out"), "")
}

func TestScriptEnvironment(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	first, second := s.write("in/a $(x)", "1\n2\n"), s.write("in/b\xff", "3\n")
	const show = `echo "$(wc -l) $map_input_file $mapreduce_map_input_file $map_input_start+$mapreduce_map_input_length"
		echo "$mapreduce_job_id $mapred_tip_id $mapreduce_task_attempt_id $mapreduce_task_ismap $mapred_task_partition $mapreduce_job_reduces"
		echo "$my_key $mapreduce_task_io_sort_mb"`
	job, _ := s.runScript("--mapper", show, "--reducers", "0", "-D", "my.key=`a` b", "-D", "io.sort.mb=7")
	task := strings.TrimPrefix(job.ID, "job") + "_m_000000"
	rest := fmt.Sprintf("%s task%s attempt%[2]s_0 true 0 0\n`a` b 7\n", job.ID, task)
	checkText(t, "the output", s.output("out"), fmt.Sprintf("2 %s %[1]s 0+4\n%[3]s1 %[2]s %[2]s 0+2\n%[3]s", first, second, rest))
	if job.Maps.Total != 1 {
		t.Errorf("got %d maps, want both files in one", job.Maps.Total)
	}
}

func TestScriptValueOrderIsTheSameEverywhere(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--trackers", "3", "--datanodes", "0")
	const keys, files, lines = 100, 3, 100_000
	want := make([][]byte, keys)
	for file := range files {
		var text []byte
		for line := range lines {
			key, value := line*37%keys, (file*lines+line)*7919%1_000_003
			text = fmt.Appendf(text, "%02d\t%d\n", key, value)
			want[key] = fmt.Appendf(want[key], "%02d\t%d\n", key, value)
		}
		c.write(fmt.Sprint("in/", file), string(text))
	}
	for output, args := range map[string][]string{
		"embedded": {"--local"},
		"cluster":  {"--split-size", "300KiB"},
		"spilled":  {"--local", "-D", "io.sort.mb=1"},
		"combined": {"--combiner", "cat", "-D", "io.sort.mb=1"},
	} {
		c.runJob(append(args, "--input", "in", "--output", output, "--mapper", "cat", "--reducer", "cat")...)
		checkText(t, output, c.output(output), string(slices.Concat(want...)))
	}
}

func TestSlowScriptPythonWordCountExample(t *testing.T) {
	t.Parallel()
	text := sampleText(1, 200_000) + "\n caf\xe9\x00 \t\n\n"
	s := newScriptSandbox(t, text)
	check(t, os.CopyFS(s.dir, os.DirFS(filepath.Join(moduleRoot, "examples/scripts/wordcount"))))
	job, _ := s.runScript("--mapper", "./map.py", "--combiner", "./reduce.py", "--reducer", "./reduce.py", "--reducers", "2", "--split-size", "80KiB")
	s.checkWordCount("out", text)
	checkScriptCounter(t, job, "Blank lines", 2)
}

func TestScriptSearchesLeaveNoTrace(t *testing.T) {
	t.Parallel()
	s := newScriptSandbox(t, "1\tone\nbad\n2\ttwo\n02\tbad\n3\tthree\n")
	job, _ := s.runScript("--skip-bad-records", "2", "--combiner", "cat",
		"--mapper", `tee -a "$mapred_work_output_dir/seen" | awk '/^bad/ { exit 3 } { print; print "reporter:counter:g,mapped,1" >"/dev/stderr" }'`,
		"--reducer", `awk '/bad/ { exit 3 } { print }'`,
		"-D", "mapred.output.key.comparator.class=key-field", "-D", "mapred.text.key.comparator.options=-nr")
	checkText(t, "the output", s.output("out"), "3\tthree\n1\tone\n")
	checkText(t, "the side file", s.read("out/seen"), "1\tone\n2\ttwo\n02\tbad\n3\tthree\n")
	checkText(t, "the skipped records", s.read("out/_skipped/records"), "bad\n")
	checkText(t, "the skipped keys", s.read("out/_skipped/keys"), "2\ttwo\n02\tbad\n")
	checkScriptCounter(t, job, "mapped", 4)
}
