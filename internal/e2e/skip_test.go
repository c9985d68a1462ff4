package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const fragileJob = "./internal/e2e/testdata/fragile"

// dirtyInput is numbered lines, of which some have been replaced by bad ones.
type dirtyInput struct {
	text, clean, bad string
	offsets          []int64 // of the bad lines
}

func makeDirty(lines int, good func(i int) string, bad map[int]string) (d dirtyInput) {
	var text, clean strings.Builder
	for i := range lines {
		if line, isBad := bad[i]; isBad {
			d.bad, d.offsets = d.bad+line+"\n", append(d.offsets, int64(text.Len()))
			text.WriteString(line + "\n")
		} else {
			text.WriteString(good(i) + "\n")
			clean.WriteString(good(i) + "\n")
		}
	}
	d.text, d.clean = text.String(), clean.String()
	return d
}

func dirtyWords(lines int, bad map[int]string) dirtyInput {
	return makeDirty(lines, func(i int) string { return fmt.Sprintf("w%d common", i%97) }, bad)
}

type skipReport struct {
	Kind, File, Key, Error string
	Line, Offset           int64
}

// skipReports returns the rows of the report in "out".
func (s *sandbox) skipReports() (reports []skipReport) {
	s.t.Helper()
	for line := range strings.Lines(s.read("out/_skipped/report.jsonl")) {
		var report skipReport
		decodeJSON(s.t, line, &report)
		reports = append(reports, report)
	}
	return reports
}

// checkSkipped checks that a job over the file "in" set exactly the bad lines aside.
func (s *sandbox) checkSkipped(job jobStatus, d dirtyInput) {
	s.t.Helper()
	checkText(s.t, "_skipped/records", s.read("out/_skipped/records"), d.bad)
	var offsets []int64
	for _, report := range s.skipReports() {
		if offsets = append(offsets, report.Offset); report.File != s.path("in") || report.Error == "" {
			s.t.Errorf("report %+v lacks the file or the error", report)
		}
	}
	if !slices.Equal(offsets, d.offsets) {
		s.t.Errorf("reported offsets are %v, want %v", offsets, d.offsets)
	}
	for name, text := range map[string]string{"MAP_SKIPPED_RECORDS": d.bad, "MAP_INPUT_RECORDS": d.clean} {
		if got, want := job.counter(name), int64(strings.Count(text, "\n")); got != want {
			s.t.Errorf("%s is %d, want %d", name, got, want)
		}
	}
}

// skipArgs completes a command line that reads "in", with no retries to lean on.
func skipArgs(args ...string) []string {
	return slices.Concat([]string{
		"--input", "in", "--output", "out", "--skip-bad-records", "100",
		"-D", "mapred.map.max.attempts=1", "-D", "mapred.reduce.max.attempts=1",
	}, args)
}

// failJob runs a job that must fail, and returns what it printed. The job keeps no work, so that
// the text does not depend on which other maps had finished.
func (s *sandbox) failJob(args ...string) string {
	s.t.Helper()
	got := s.expect(1, append([]string{"run", "-D", "mrmini.explain.limit=" + patience.String(), "-D", "mrmini.resume.retain=0"}, args...)...)
	if s.exists("out") {
		s.t.Error("the failed job left output")
	}
	return got.stdout + got.stderr
}

func TestSkipGoRecords(t *testing.T) {
	t.Parallel()
	errorsAndPanics := map[int]string{0: "common do:error", 1: "do:panic", 500: "lost do:panic", 501: "lost do:error", 999: "do:error"}
	for name, c := range map[string]struct {
		bad  map[int]string
		args []string
	}{
		"errors and panics": {bad: errorsAndPanics},
		"many splits":       {bad: errorsAndPanics, args: []string{"--split-size", "4KiB", "--reducers", "2"}},
		"stateless":         {bad: errorsAndPanics, args: []string{"--stateless"}},
		"crashes":           {bad: map[int]string{0: "do:exit0", 7: "lost do:error", 8: "lost do:exit3", 999: "common do:signal"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, d := newSandbox(t), dirtyWords(1000, c.bad)
			s.write("in", d.text)
			job := s.runJob(skipArgs(append(c.args, buildJob(t, fragileJob))...)...)
			s.checkSkipped(job, d)
			s.checkWordCount("out", d.clean)
			want := map[string]int64{"words": int64(len(strings.Fields(d.clean)))}
			if got := job.Counters["fragile"]; !maps.Equal(got, want) {
				t.Errorf("the job's counters are %v, want %v", got, want)
			}
		})
	}
}

func TestSkipGoStateIsNotSpoiled(t *testing.T) {
	t.Parallel()
	s, d := newSandbox(t), dirtyWords(100, map[int]string{3: "do:error", 50: "do:panic"})
	s.env = append(s.env, "FRAGILE=stateful")
	s.write("in", d.text)
	s.checkSkipped(s.runJob(skipArgs(buildJob(t, fragileJob), "--reducers", "0")...), d)
	want := strings.Join(strings.Fields(d.clean), "\t1\n") + "\t1\n(lines)\t98\n"
	checkText(t, "the output", s.output("out"), want)
}

func TestSkipGoPackageStateKeepsNoTrace(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.env = append(s.env, "FRAGILE=numbers")
	d := makeDirty(12, func(i int) string { return fmt.Sprint("w", i) }, map[int]string{3: "do:error", 8: "do:error"})
	s.write("in", d.text)
	s.checkSkipped(s.runJob(skipArgs(buildJob(t, fragileJob), "--reducers", "0")...), d)
	var want strings.Builder
	for i, word := range strings.Fields(d.clean) {
		fmt.Fprintf(&want, "%s\t%d\n%[1]s\t1\n", word, i+1)
	}
	checkText(t, "the output", s.output("out"), want.String())
}

func TestSkipGoKeepsARecordThatFailsOnSpoiltState(t *testing.T) {
	t.Parallel()
	// The bad record returns an error, so the first of these fails in just the same way.
	for _, how := range []string{"error", "panic", "exit3"} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			s.env = append(s.env, "FRAGILE=spoils")
			d := makeDirty(12, func(i int) string {
				if i == 8 {
					return "if-spoilt:" + how
				}
				return fmt.Sprint("w", i)
			}, map[int]string{4: "do:error"})
			s.write("in", d.text)
			s.checkSkipped(s.runJob(skipArgs(buildJob(t, fragileJob))...), d)
			s.checkWordCount("out", d.clean)
		})
	}
}

func TestStatelessGoRecordLeavesNoTrace(t *testing.T) {
	t.Parallel()
	s, d := newSandbox(t), dirtyWords(12, map[int]string{4: "lost common do:error", 11: "lost do:panic"})
	s.write("in", d.text)
	job := s.runJob(skipArgs(buildJob(t, fragileJob), "--stateless", "--reducers", "0")...)
	s.checkSkipped(job, d)
	words := strings.Fields(d.clean)
	checkText(t, "the output", s.output("out"), strings.Join(words, "\t1\n")+"\t1\n")
	want := map[string]int64{"words": int64(len(words))}
	if got, emitted := job.Counters["fragile"], job.counter("MAP_OUTPUT_RECORDS"); !maps.Equal(got, want) || emitted != want["words"] {
		t.Errorf("the job emitted %d records and counted %v, want %v for both", emitted, got, want)
	}
}

func TestSkipGoGroups(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("in", "a reduce:error z reduce:panic\nreduce:exit3 a reduce:error\n")
	job := s.runJob(skipArgs(buildJob(t, fragileJob))...)
	checkText(t, "the output", s.output("out"), "a\t2\nz\t1\n")
	checkText(t, "_skipped/records", s.read("out/_skipped/records"), "reduce:error\t2\nreduce:exit3\t1\nreduce:panic\t1\n")
	if skipped, kept := job.counter("REDUCE_SKIPPED_GROUPS"), job.counter("REDUCE_INPUT_GROUPS"); skipped != 3 || kept != 2 {
		t.Errorf("%d groups were skipped and %d kept, want 3 and 2", skipped, kept)
	}
}

func TestSkipDoesNotTripTheSampler(t *testing.T) {
	t.Parallel()
	s, d := newSandbox(t), dirtyWords(300, map[int]string{0: "do:exit3", 9: "do:panic"})
	s.env = append(s.env, "FRAGILE=total-order")
	s.write("in", d.text)
	s.checkSkipped(s.runJob(skipArgs(buildJob(t, fragileJob), "--reducers", "3")...), d)
	checkText(t, "the parts in order", s.output("out"), sequentialWordCount(d.clean))
	if !slices.ContainsFunc(s.parts("out")[:2], func(part string) bool { return part != "" }) {
		t.Error("every key went to the last part")
	}
}

func TestSkipScriptRecords(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	d := dirtyWords(200_000, map[int]string{0: "exit first", 70_000: "exit \xff\x00", 70_001: "exit again", 199_999: "exit last"})
	s.write("in", d.text)
	s.checkSkipped(s.runJob(skipArgs("--mapper", "sed '/exit/q3'", "--reducers", "0", "--split-size", "1GiB")...), d)
	checkText(t, "the output", s.output("out"), d.clean)

	s.run("run", "--mapper", "cat", "--reducers", "0", "--input", "out/_skipped/records", "--output", "again")
	checkText(t, "the skipped records as input", s.output("again"), d.bad)
}

func TestSkipInCompressedAndPackedInput(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	fmt.Fprint(zipper, "b1\nbad b\nb2\n")
	check(t, zipper.Close())
	s.write("in/a", "a1\nbad a\n")
	s.write("in/b.gz", zipped.String())
	s.write("in/c", "bad c\n")
	s.write("in/d", "d1\n")
	// It dies of a signal, and would print a line even for a file with no records.
	s.write("map", "#!/bin/bash\necho \"${map_input_file##*/}\"\nwhile read -r line; do echo $line; [[ $line != bad* ]] || kill -9 $$; done\n")
	job := s.runJob(skipArgs("--mapper", "./map", "--reducers", "0", "--split-size", "1MiB")...)
	checkText(t, "the output", s.output("out"), "a\na1\nb.gz\nb1\nb2\nd\nd1\n")
	var places []string
	for _, report := range s.skipReports() {
		places = append(places, fmt.Sprint(strings.TrimPrefix(report.File, s.path("in")), ":", report.Offset))
	}
	if want := []string{"/a:3", "/b.gz:3", "/c:0"}; !slices.Equal(places, want) || job.Maps.Total != 1 {
		t.Errorf("%d maps skipped %q, want one map and %q", job.Maps.Total, places, want)
	}
}

func TestSkipScriptGroups(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("in", "a\t1\nb\t1\nb\tbad\nc\t1\nb\t3\n")
	job := s.runJob(skipArgs("--mapper", "cat", "--reducer", "sed '/bad/q3'")...)
	checkText(t, "the output", s.output("out"), "a\t1\nc\t1\n")
	checkText(t, "_skipped/records", s.read("out/_skipped/records"), "b\t1\nb\tbad\nb\t3\n")
	if skipped, kept := job.counter("REDUCE_SKIPPED_RECORDS"), job.counter("REDUCE_INPUT_RECORDS"); skipped != 3 || kept != 2 {
		t.Errorf("%d records were skipped and %d kept, want 3 and 2", skipped, kept)
	}
}

func TestSkipTheOnlyRecordOfASplit(t *testing.T) {
	t.Parallel()
	s, d := newSandbox(t), dirtyWords(3, map[int]string{1: "exit"})
	s.write("in", d.text)
	s.checkSkipped(s.runJob(skipArgs("--mapper", "sed '/exit/q3'", "--reducers", "0", "-D", "mrmini.input.format=n-line")...), d)
}

func TestSkipKeepsRecordsThatNeedEarlierOnes(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	// Every "use" line fails without the "define" line, so a search that ran parts
	// of the input out of context would take it for bad.
	d := makeDirty(40, func(i int) string {
		return map[int]string{1: "define", 21: "use", 30: "use"}[i] + strconv.Itoa(i)
	}, map[int]string{25: "exit"})
	s.write("in", d.text)
	mapper := `awk '/define/ { known = 1 } /exit/ || /use/ && !known { exit 3 } { print }'`
	s.checkSkipped(s.runJob(skipArgs("--mapper", mapper, "--reducers", "0")...), d)
}

func TestSlowSkipHangs(t *testing.T) {
	t.Parallel()
	for name, args := range map[string][]string{
		"go":     {buildJob(t, fragileJob)},
		"script": {"--mapper", `awk '/do:hang/ { system("sleep 1000") } { print }'`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, d := newSandbox(t), dirtyWords(8, map[int]string{5: "do:hang"})
			s.write("in", d.text)
			s.checkSkipped(s.runJob(skipArgs(append(args, "--reducers", "0", "-D", "mapreduce.task.timeout=5s")...)...), d)
			checkContains(t, s.skipReports()[0].Error, "Timed out after 5 secs")
		})
	}
}

func TestSkipCostsABrokenProgramNoRecord(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ variant, mapper, want string }{
		"syntax error":        {mapper: "if then", want: "syntax error"},
		"script wears out":    {mapper: "sed 50q3", want: "nothing was skipped"},
		"outage":              {mapper: `test ! -e "$XDG_STATE_HOME/down" && sed /w9/q3 || { touch "$XDG_STATE_HOME/down"; exit 3; }`, want: "even when it gets no record at all"},
		"go wears out":        {variant: "wears-out", want: "worn out"},
		"go's combiner fails": {variant: "bad-combine", want: "cannot add"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			s.env = append(s.env, "FRAGILE="+c.variant)
			s.write("in", dirtyWords(90, nil).text)
			program := []string{"--mapper", c.mapper}
			if c.mapper == "" {
				program = []string{buildJob(t, fragileJob)}
			}
			checkContains(t, s.failJob(skipArgs(program...)...), c.want)
		})
	}
}

// flakyMapper crashes in one start of five, by a sequence that its seed decides.
const flakyMapper = `#!/bin/bash
read -r state <"$1"
state=$(( (state * 1103515245 + 12345) % 2147483648 ))
echo $state >"$1"
(( (state >> 16) % 5 == 0 )) && { head -n 3; exit 1; }
exec cat
`

func TestSkipCostsAFlakyProgramNoRecord(t *testing.T) {
	t.Parallel()
	checkFlakyProgram(t, 0, 10)
}

func TestSlowSkipCostsAFlakyProgramNoRecord(t *testing.T) {
	t.Parallel()
	checkFlakyProgram(t, 10, 100)
}

func checkFlakyProgram(t *testing.T, firstSeed, endSeed int) {
	s, text := newSandbox(t), dirtyWords(50, nil).text
	s.write("in", text)
	s.write("map", flakyMapper)
	var crashes int64
	for seed := firstSeed; seed < endSeed; seed++ {
		state, out := s.write("state", fmt.Sprintln(seed*7919)), fmt.Sprint("out", seed)
		job := s.runJob("--mapper", "./map "+state, "--reducers", "0", "--input", "in", "--output", out,
			"--skip-bad-records", "10", "-D", "mapred.map.max.attempts=20")
		checkText(t, out, s.output(out), text)
		crashes += job.counter("NUM_FAILED_MAPS")
	}
	if crashes == 0 {
		t.Error("the mapper never crashed")
	}
}

func TestSkipBudgetFailsTheJob(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("in", dirtyWords(20, map[int]string{2: "do:error", 5: "do:error", 9: "do:error"}).text)
	printed := s.failJob(buildJob(t, fragileJob), "--input", "in", "--output", "out", "--skip-bad-records", "2")
	checkContains(t, printed, "budget of 2", "line 3", "--skip-bad-records")
	s.runJob(buildJob(t, fragileJob), "--input", "in", "--output", "out", "--skip-bad-records", "3")
}

func TestSkipOffStillShowsTheRecord(t *testing.T) {
	t.Parallel()
	d := dirtyWords(5000, map[int]string{3210: "do:exit0 \x1b[2J", 4000: "do:exit0 later"})
	for name, program := range map[string][]string{"go": {buildJob(t, fragileJob)}, "script": {"--mapper", "sed /exit/q3"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			s.write("in", d.text)
			printed := s.failJob(append(program, "--input", "in", "--output", "out", "-D", "mapred.map.max.attempts=2")...)
			checkContains(t, printed, fmt.Sprintf("line 3211, offset %d", d.offsets[0]), `do:exit0 \x1b[2J`)
		})
	}
}

func TestARecordThatCannotBeSkippedIsStillShown(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ mapper, place, why string }{
		"every record fails": {"sed q3", "line 1, offset 0", "every record that was tried here fails"},
		"after another":      {`sed '/good/h; /bad/{x;/good/q3;x}'`, "line 3, offset 12", "only known to fail after the ones before it"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			s.write("in", "header\ngood\nbad\nlast\n")
			checkContains(t, s.failJob(skipArgs("--mapper", c.mapper)...), c.place, c.why, "nothing was skipped")
			checkContains(t, s.failJob("--mapper", c.mapper, "--input", "in", "--output", "out"), c.place, c.why, "unlikely to help")
		})
	}
}

func TestSkipUnderAHeader(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("in", "header\ngood\nbad\ngood\n")
	s.runJob(skipArgs("--mapper", "sed -e 1d -e /bad/q3")...)
	checkText(t, "the output", s.output("out"), "good\ngood\n")
	checkText(t, "_skipped/records", s.read("out/_skipped/records"), "bad\n")
}

func TestSlowSkipOnAClusterPublishesEachRecordOnce(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--trackers", "2", "--datanodes", "1")
	d := dirtyWords(3000, map[int]string{10: "lost do:error", 1500: "do:exit3", 2999: "do:panic"})
	c.run("fs", "put", c.write("in", d.text), "/in")
	for _, reducers := range []string{"0", "2"} {
		out := "hdfs:///out" + reducers
		c.runJob(buildJob(t, fragileJob), "--input", "hdfs:///in", "--output", out,
			"--split-size", "8KiB", "--reducers", reducers, "--skip-bad-records", "3")
		checkText(t, "_skipped/records", c.run("fs", "cat", out+"/_skipped/records"), d.bad)
	}
	c.checkWordCount("hdfs:///out2", d.clean)
}

// pythonInterpreter returns python3 without any version manager's wrapper, which
// would cost more than the interpreter at each of a search's many starts.
func pythonInterpreter(t testing.TB) string {
	t.Helper()
	path, err := exec.Command("python3", "-c", "import sys; print(sys.executable)").Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(path))
}

// It runs alone, since its job computes for long, and must end within patience.
func TestSlowSkipPythonAtScale(t *testing.T) {
	s := newSandbox(t)
	d := makeDirty(1_000_000, func(i int) string { return fmt.Sprintf(`{"user": "u%d"}`, i) },
		map[int]string{123_456: `{"user": "cut`, 500_000: `{}`, 987_654: "\x00\x00"})
	s.write("in", d.text)
	s.write("map.py", "import json, sys\nfor line in sys.stdin:\n    print(json.loads(line)['user'])\n")
	s.checkSkipped(s.runJob(skipArgs("--mapper", pythonInterpreter(t)+" map.py", "--format", "lines", "--reducers", "0")...), d)
	checkText(t, "the output", s.output("out"), strings.NewReplacer(`{"user": "`, "", `"}`, "").Replace(d.clean))
}

// The commands are those of docs/bad-records.md.
// It runs alone, since its job computes for long, and must end within patience.
func TestSlowSkipDirtyLogsExample(t *testing.T) {
	s := newSandbox(t)
	for _, name := range []string{"events.jsonl", "map.py"} {
		s.write(name, s.read(moduleRoot+"/examples/dirty-logs/"+name))
	}
	job := []string{"--mapper", pythonInterpreter(t) + " map.py", "--reducer", "uniq -c", "--input", "events.jsonl", "--output", "out"}
	checkContains(t, s.failJob(job...), "line 7,", "JSONDecodeError")
	s.runJob(append(job, "--skip-bad-records", "10")...)
	lines := strings.SplitAfter(s.read("events.jsonl"), "\n")
	checkText(t, "_skipped/records", s.read("out/_skipped/records"), lines[6]+lines[13]+lines[20])
	want := s.bash(`grep -o '"status": [0-9]*' events.jsonl | cut -d' ' -f2 | sort | uniq -c`).stdout
	checkText(t, "the output", s.output("out"), want)
}
