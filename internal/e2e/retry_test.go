package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// failsAtFirst returns a mapper that fails on the line "x" the first few times that it meets it.
func (s *sandbox) failsAtFirst(times int) string {
	s.write("map", `#!/bin/bash
		while read -r line; do
			if [[ $line = x ]] && read -r left <"$1" && ((left > 0)); then
				echo $((left - 1)) >"$1"
				echo "not now" >&2
				exit 3
			fi
			echo "$line"
		done`)
	return fmt.Sprintf("./map '%s'", s.write("left", fmt.Sprintln(times)))
}

// writeLetters writes a file for each letter, or one with a line for each, as "in".
func (s *sandbox) writeLetters(letters string, asFiles bool) {
	if !asFiles {
		s.write("in", linesOf(letters))
		return
	}
	for i, letter := range letters {
		s.write(fmt.Sprint("in/", i), linesOf(string(letter)))
	}
}

func linesOf(letters string) string { return strings.Join(strings.Split(letters, ""), "\n") + "\n" }

func TestTriesAreATasksAttempts(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		role, tries, state string
		failures           int
	}{
		"fewer for a map":     {"--mapper", "2", "FAILED", 2},
		"more for a map":      {"--mapper", "6", "SUCCEEDED", 5},
		"fewer for a reducer": {"--reducer", "2", "FAILED", 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			s.write("in", "x\n")
			var job jobStatus
			decodeJSON(t, s.expectJSON("run", c.role, s.failsAtFirst(5), "--tries", c.tries,
				"--input", "in", "--output", "out", "-D", "mrmini.explain.limit=0"), &job)
			if failures := job.counter("NUM_FAILED_MAPS") + job.counter("NUM_FAILED_REDUCES"); job.State != c.state || failures != int64(c.failures) {
				t.Errorf("the job is %s after %d failures, want %s after %d", job.State, failures, c.state, c.failures)
			}
		})
	}
}

func TestTriesAreTheFailuresThatMakeARecordOrFileBad(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		asFiles  bool
		failures int
		want     string
	}{
		"a record that is kept": {false, 2, "abcxde"},
		"a bad record":          {false, 4, "abcde"}, // The first failure does not show its place.
		"a file that is kept":   {true, 2, "abcxde"},
		"a bad file":            {true, 3, "abcde"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, flags := newSandbox(t), []string{"--skip-bad-records", "1"}
			if s.writeLetters("abcxde", c.asFiles); c.asFiles {
				flags = []string{"--format", "file", "--skip-bad-files", "1", "--split-size", "1GiB"}
			}
			s.runJob(append(flags, "--mapper", s.failsAtFirst(c.failures), "--tries", "3", "--reducers", "0", "--input", "in", "--output", "out")...)
			checkText(t, "the output", s.output("out"), linesOf(c.want))
			checkText(t, "the failures that were left", s.read("left"), "0\n")
		})
	}
}

func TestRetryDelayOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{
		"of a task":   nil,
		"of a record": {"--skip-bad-records", "1"},
		"of a file":   {"--skip-bad-files", "1", "--format", "file", "--split-size", "1GiB"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			s.writeLetters("abcxde", name == "of a file")
			// Only "x" needs the service, which is down for 0.7 s from its first call. Two
			// pauses outlast that if the second is doubled, however slow the machine is.
			s.write("map", `#!/bin/bash
				while read -r line; do
					if [[ $line = x ]]; then
						now=$(date +%s%3N)
						echo "$now" >>"$1"
						read -r first <"$1"
						((now - first >= 700)) || { echo "HTTP 503" >&2; exit 1; }
					fi
					echo "$line"
				done`)
			s.runJob(append(flags, "--mapper", fmt.Sprintf("./map '%s'", s.path("calls")), "--retry-delay", "250ms", "--tries", "3",
				"--reducers", "0", "--input", "in", "--output", "out")...)
			checkText(t, "the output", s.output("out"), linesOf("abcxde"))
		})
	}
}

// loopingMapper never gets past the line "x", and is never silent.
const loopingMapper = `while read -r line; do
	while [[ $line = x ]]; do echo "warning: trying again" >&2; echo "reporter:status:busy" >&2; sleep 0.1; done
	echo "$line"
done`

func TestTimeoutEndsACommandThatKeepsPrinting(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("in", "x\n")
	printed := s.failJob("--mapper", loopingMapper, "--timeout", "500ms", "--tries", "1",
		"--input", "in", "--output", "out", "-D", "mrmini.explain.limit=0")
	checkContains(t, printed, "timed out after 500ms", "raise --timeout")
}

func TestSlowTimeoutSkipsTheRecordOnWhichACommandLoops(t *testing.T) {
	t.Parallel()
	s, d := newSandbox(t), dirtyWords(50, map[int]string{45: "x"})
	s.write("in", d.text)
	s.checkSkipped(s.runJob("--mapper", loopingMapper, "--timeout", "2s", "--skip-bad-records", "1",
		"--reducers", "0", "--input", "in", "--output", "out"), d)
	checkText(t, "the output", s.output("out"), d.clean)
	checkContains(t, s.skipReports()[0].Error, "timed out after 2s")
}

func TestSlowTimeoutLetsASilentCommandOutlastTheTaskTimeout(t *testing.T) {
	t.Parallel()
	withAndWithoutSkipping(t, func(s *sandbox, flags []string) {
		s.write("in", "a\n")
		s.runJob(append(flags, "--mapper", "sleep 6; cat", "--timeout", patience.String(), "-D", "mapreduce.task.timeout=3s")...)
		checkText(s.t, "the output", s.output("out"), "a\n")
	})
}
