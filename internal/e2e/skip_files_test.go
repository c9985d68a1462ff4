package e2e

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

// convertScript notes each file in $1. It prints, counts and writes a side file before it
// does what the file's second word says.
const convertScript = `#!/bin/bash
read -r name what
echo "$name" >>"$1"
echo "$name"
echo "reporter:counter:convert,files,1" >&2
echo "$name" >"$mapreduce_task_output_dir/side-$name"
case $what in
crash) echo "cannot convert '$name'" >&2; exit 3;;
signal) kill -SEGV $$;;
hang) sleep 1000;;
once) ! mkdir "$1.$name" 2>/dev/null;;
esac
`

// A conversion is a job over whole files, each of which is named by a letter.
type conversion struct {
	*sandbox
	good, bad []string
}

// newConversion writes the files. All are good but those that crash, die of a signal or hang.
func (s *sandbox) newConversion(names string, what map[string]string) *conversion {
	c := &conversion{sandbox: s}
	for name := range strings.SplitSeq(names, "") {
		s.write("in/"+name, name+" "+what[name]+"\n")
		if slices.Contains([]string{"crash", "signal", "hang"}, what[name]) {
			c.bad = append(c.bad, name)
		} else {
			c.good = append(c.good, name)
		}
	}
	s.write("convert", convertScript)
	return c
}

func (c *conversion) args(flags ...string) []string {
	return slices.Concat(noBackups, []string{
		"--format", "file", "--mapper", fmt.Sprintf("./convert '%s'", c.path("ran")), "--reducers", "0",
		"--input", "in", "--output", "out", "--skip-bad-files", "9", "--split-size", "1GiB",
	}, flags)
}

// runs returns how often the command has had any of some files.
func (c *conversion) runs(names ...string) (total int) {
	for _, name := range names {
		total += strings.Count(c.read("ran"), name)
	}
	return total
}

// check checks that the job has left all that the good files made, in order, and nothing else.
func (c *conversion) check(job jobStatus) {
	c.t.Helper()
	checkText(c.t, "the output", c.output("out"), strings.Join(c.good, "\n")+"\n")
	sides := slices.DeleteFunc(c.list("out"), func(name string) bool { return !strings.HasPrefix(name, "side-") })
	checkText(c.t, "the side files", strings.Join(sides, " "), "side-"+strings.Join(c.good, " side-"))
	for name, want := range map[string]int{
		"files": len(c.good), "MAP_INPUT_RECORDS": len(c.good), "MAP_SKIPPED_FILES": len(c.bad), "MAP_SKIPPED_RECORDS": 0,
	} {
		if got := job.counter(name); got != int64(want) {
			c.t.Errorf("the counter %s is %d, want %d", name, got, want)
		}
	}
	if c.bad == nil {
		if c.exists("out/_skipped") {
			c.t.Error("the output has _skipped")
		}
		return
	}
	c.checkBadFiles(c.bad...)
}

// checkBadFiles checks that just these files of "in" are reported, as files, and listed.
func (s *sandbox) checkBadFiles(names ...string) {
	s.t.Helper()
	var paths, got, want []string
	for _, name := range names {
		paths, want = append(paths, "in/"+name), append(want, "file "+s.path("in/"+name))
	}
	for _, row := range s.skipReports() {
		got = append(got, row.Kind+" "+row.File)
	}
	if !slices.Equal(got, want) {
		s.t.Errorf("the report lists %q, want %q", got, want)
	}
	s.checkSkippedFiles(paths...)
}

func (c *conversion) checkGoodFilesRanOnce(controls int) {
	c.t.Helper()
	if runs := c.runs(c.good...); runs > len(c.good)+controls {
		c.t.Errorf("%d good files ran %d times, want at most %d controls: %q", len(c.good), runs, controls, strings.Fields(c.read("ran")))
	}
}

func TestAFileThatCrashesTheCommandLeavesNothing(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		what     map[string]string
		flags    []string
		controls int
	}{
		"good ones follow": {what: map[string]string{"a": "crash", "d": "signal"}},
		"the last":         {what: map[string]string{"h": "crash"}, controls: 2},
		"with a reducer":   {what: map[string]string{"c": "crash"}, flags: []string{"--reducers", "1", "--reducer", "cat"}},
		"alone in a task":  {what: map[string]string{"c": "crash"}, flags: []string{"--split-size", "1"}, controls: 4},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newSandbox(t).newConversion("abcdefgh", test.what)
			c.check(c.runJob(c.args(test.flags...)...))
			c.checkGoodFilesRanOnce(test.controls)
			checkContains(t, c.skipReports()[0].Error, "code 3")
		})
	}
}

func TestSlowAFileThatHangsTheCommandLeavesNothing(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"--timeout": {"--timeout", "3s"}, "silence": {"-D", "mapreduce.task.timeout=3s"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newSandbox(t).newConversion("abcde", map[string]string{"b": "hang"})
			c.check(c.runJob(c.args(flags...)...))
			c.checkGoodFilesRanOnce(2)
			checkContains(t, strings.ToLower(c.skipReports()[0].Error), "timed out after 3")
		})
	}
}

func TestAFileThatFailsOnceIsKeptInItsOrder(t *testing.T) {
	t.Parallel()
	c := newSandbox(t).newConversion("abcde", map[string]string{"b": "once", "e": "once"})
	c.check(c.runJob(c.args()...))
	if flaky, others := c.runs("b", "e"), c.runs("a", "c", "d"); flaky != 4 || others != 3 {
		t.Errorf("want two runs of b and e, and one of the others, got %q", strings.Fields(c.read("ran")))
	}
}

func TestAFileThatCannotBeReadIsListedWithThoseThatCrash(t *testing.T) {
	t.Parallel()
	c := newSandbox(t).newConversion("acdef", map[string]string{"d": "crash"})
	check(t, os.Symlink("nowhere", c.path("in/b")))
	c.bad = []string{"b", "d"}
	c.check(c.runJob(c.args()...))
	c.checkGoodFilesRanOnce(0)
}

func TestGoodFilesRunOnceOnACluster(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 2).newConversion("abcdefgh", map[string]string{"b": "crash", "e": "crash"})
	job := c.runJob(c.args()...)
	c.check(job)
	c.checkGoodFilesRanOnce(2)
	if len(c.events(job.ID, "attempt-agreed")) != 1 {
		t.Errorf("no second host agreed:\n%s", c.run("job", "events", job.ID))
	}
}

func TestAProgramThatFailsOnEveryFileSkipsNone(t *testing.T) {
	t.Parallel()
	for name, splitSize := range map[string]string{"one task": "1GiB", "a task for each": "1"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newSandbox(t).newConversion("abc", map[string]string{"a": "crash", "b": "crash", "c": "crash"})
			printed := c.failJob(c.args("--split-size", splitSize, "-D", "mapred.map.max.attempts=1")...)
			checkContains(t, printed, "nothing was skipped", "every file that was tried here fails")
		})
	}
}

func TestAFileThatCrashesAGoJobLeavesNothing(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"panic", "exit3"} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			for name, text := range map[string]string{"a": "a\nx\n", "b": "b\n", "c": "c\n", "d": "lost x\ndo:" + how + "\n", "e": "x\n"} {
				s.write("in/"+name, text)
			}
			job := s.runJob(buildJob(t, fragileJob), "--format", "file", "--input", "in", "--output", "out",
				"--skip-bad-files", "1", "--split-size", "1GiB")
			checkText(t, "the output", s.output("out"), "a\t1\nb\t1\nc\t1\nx\t2\n")
			s.checkBadFiles("d")
			if got, want := job.Counters["fragile"], map[string]int64{"words": 5}; !maps.Equal(got, want) {
				t.Errorf("the job's counters are %v, want %v", got, want)
			}
		})
	}
}
