package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// withAndWithoutSkipping gives a test the flags of a job from "in" to "out".
func withAndWithoutSkipping(t *testing.T, test func(s *sandbox, flags []string)) {
	for name, flags := range map[string][]string{"skipping": {"--skip-bad-records", "9"}, "not skipping": nil} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newSandbox(t), append(flags, "--input", "in", "--output", "out", "--reducers", "0"))
		})
	}
}

func checkLacks(t testing.TB, text string, unwanted ...string) {
	t.Helper()
	for _, word := range unwanted {
		if strings.Contains(text, word) {
			t.Errorf("%q is in:\n%s", word, text)
		}
	}
}

func TestARateLimitIsToldOfRetryDelay(t *testing.T) {
	t.Parallel()
	withAndWithoutSkipping(t, func(s *sandbox, flags []string) {
		s.write("in", dirtyWords(20, nil).text)
		s.write("call", `#!/bin/bash
			while read -r line; do
				read -r calls <"$1"
				((calls < 10)) || { echo "HTTP 429" >&2; exit 1; }
				echo $((calls + 1)) >"$1"
				echo "$line"
			done`)
		printed := s.failJob(append(flags, "--mapper", fmt.Sprintf("./call '%s'", s.write("calls", "0\n")))...)
		checkContains(s.t, printed, "HTTP 429", "--retry-delay")
		checkLacks(s.t, printed, "mrmini.explain.limit", "records aside")
	})
}

func TestACSVThatIsCutInMidRowIsToldOfTheCut(t *testing.T) {
	t.Parallel()
	// Each reader fails on one side of the cut alone, so that it is known which map is blamed.
	const joinRows = `$row .= $_; next if ($row =~ tr/"//) % 2;`
	for name, reader := range map[string]string{
		"a row has no end": joinRows + ` $row = ""; END { die "unexpected end of data\n" if $row && $ENV{map_input_start} == 0 }`,
		"the first line":   `die "bad id\n" unless $open || /^\d+,/; $open = /,"[^"]*$/`,
		"the first row":    joinRows + ` die "bad id\n" unless $row =~ /^\d+,/; $row = ""`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			// The second map starts in the fifth row, at its second line.
			s.write("in", strings.Repeat("1,\"one\ntwo\"\n", 8))
			s.write("read.pl", reader)
			printed := s.failJob("--mapper", "perl -n read.pl", "--format", "lines", "--split-size", "50",
				"--input", "in", "--output", "out", "--reducers", "0", "--tries", "1")
			checkContains(t, printed, "a cut in the file", "--format csv")
			checkLacks(t, printed, "mrmini.explain.limit", "records aside")
		})
	}
}

func TestSlowAProgramThatStartsSlowlyStillHasItsRecordShown(t *testing.T) {
	t.Parallel()
	// There is time for one or two starts, and too little to confirm the record.
	for name, c := range map[string]struct {
		line  int
		tries string
	}{"in the only attempt": {4, "1"}, "far into a later attempt": {5000, "2"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			s.write("in", dirtyWords(c.line+10, map[int]string{c.line - 1: "exit here"}).text)
			printed := s.failJob("--mapper", "sleep 2; sed /exit/q3", "--input", "in", "--output", "out",
				"--tries", c.tries, "-D", "mrmini.explain.limit=6s")
			checkContains(t, printed, fmt.Sprintf("in, line %d,", c.line), "exit here", "no time to confirm", "--skip-bad-records")
		})
	}
}

func TestSlowALongSearchIsEstimatedEarly(t *testing.T) {
	t.Parallel()
	bad := map[int]string{}
	for line := 5; line < 1000; line += 10 {
		bad[line] = "exit"
	}
	s := newSandbox(t)
	s.write("in", dirtyWords(1000, bad).text)
	mapper := fmt.Sprintf("echo >>'%s'; sleep 0.25; sed /exit/q3", s.path("starts"))
	run := s.start(append([]string{"run"}, skipArgs("--mapper", mapper)...)...)
	run.waitStderr("more to find their bad records")
	run.signal(os.Interrupt)
	checkContains(t, run.wait().stderr, "--stateless", "--format lines", "--tries 2")
	// The whole search takes at least four starts for each bad record.
	if starts := s.countLines("starts"); starts > len(bad) {
		t.Errorf("the estimate came after %d starts", starts)
	}
}
