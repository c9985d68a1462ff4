package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// noBackups is for tests that count starts.
var noBackups = []string{"-D", "mapred.map.tasks.speculative.execution=false", "-D", "mapred.reduce.tasks.speculative.execution=false"}

// pickyScript copies its input. It fails on a line with "bad", and needs $TOOL for one with
// "tool". In the directory $1 it notes each start, and it waits until $2 hosts have had one.
const pickyScript = `#!/bin/bash
echo "$mapreduce_task_attempt_id" >>"$1/$SITE"
until sites=("$1"/*); ((${#sites[@]} >= $2)); do sleep 0.02; done
while IFS= read -r line; do
	case $line in
	*bad*) echo "cannot parse '$line'" >&2; exit 3;;
	*tool*) $TOOL || { status=$?; echo "cannot convert '$line'" >&2; exit $status; };;
	esac
	echo "$line"
done
`

// startTwoHosts starts the sites "first", which has the tool, and "second", which has the
// given one. Each has one slot of a kind.
func startTwoHosts(t *testing.T, secondTool string) *testCluster {
	s := newSandbox(t)
	common := slices.Clip(s.env)
	s.env = append(common, "SITE=first", "TOOL=true")
	c := s.startSmallCluster(1)
	s.env = append(s.env, "SITE=second", "TOOL="+secondTool)
	c.startTracker("second", "--map-slots", "1", "--reduce-slots", "1")
	s.env = append(common, "MRMINI_CLUSTER="+c.clusterDir)
	return c
}

// picky returns a command that runs pickyScript.
func (s *sandbox) picky(hosts int) string {
	s.write("picky", pickyScript)
	s.write("starts/.keep", "")
	return fmt.Sprintf("./picky '%s' %d", s.path("starts"), hosts)
}

func (s *sandbox) countLines(name string) int { return strings.Count(s.read(name), "\n") }

func TestAHostThatLacksAToolCostsNoRecord(t *testing.T) {
	t.Parallel()
	// Each of two maps, and by Hadoop's hash each of two reducers, gets one bad line and
	// two that need the tool. So whichever task the bare host takes, it fails good ones.
	const (
		first  = "a1\na2\na3\nb-bad1\nc-tool1\nc-tool2\nd1\n"
		second = "e1\ne2\ne3\nf-bad2\ng-tool1\ng-tool2\nh1\n"
		bad    = "b-bad1\nf-bad2\n"
	)
	clean := strings.NewReplacer("b-bad1\n", "", "f-bad2\n", "").Replace(first + second)
	for name, c := range map[string]struct{ role, reducers, budget string }{
		"mapper":                {"--mapper", "1", "100"},
		"map-only":              {"--mapper", "0", "100"},
		"reducer":               {"--reducer", "2", "100"},
		"one task over budget":  {"--mapper", "1", "2"},
		"the job over budget":   {"--mapper", "0", "3"},
		"a reducer over budget": {"--reducer", "2", "2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startTwoHosts(t, "false")
			s.write("in/1", first)
			s.write("in/2", second)
			job := s.runJob(append(noBackups, c.role, s.picky(2), "--reducers", c.reducers, "--skip-bad-records", c.budget,
				"--input", "in", "--output", "out", "--split-size", fmt.Sprint(len(first)))...)
			checkText(t, "the output", sortLines(s.output("out")), clean)
			checkText(t, "_skipped/records", sortLines(s.read("out/_skipped/records")), bad)
			if skipped := job.counter("MAP_SKIPPED_RECORDS") + job.counter("REDUCE_SKIPPED_GROUPS"); skipped != 2 || len(s.skipReports()) != 2 {
				t.Errorf("%d are counted as skipped and %d reported, want 2", skipped, len(s.skipReports()))
			}
			var failedOn []string
			for _, attempt := range job.Attempts {
				if attempt.State == "FAILED" {
					failedOn = append(failedOn, attempt.Tracker)
				}
			}
			if !slices.Equal(slices.Compact(failedOn), []string{"second"}) {
				t.Errorf("want failures on the bare host alone, got %+v", job.Attempts)
			}
		})
	}
}

func TestAToolThatCannotBeRunIsNoRecordsFault(t *testing.T) {
	t.Parallel()
	for code, tool := range map[string]string{"126": "/dev/null", "127": "no-such-tool"} {
		t.Run(code, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			s.env = append(s.env, "SITE=only", "TOOL="+tool)
			s.write("in", "a\nb\nc\ntool\nd\n")
			checkContains(t, s.failJob(skipArgs("--mapper", s.picky(1))...), "code "+code)
			if starts := s.countLines("starts/only"); starts != 1 {
				t.Errorf("the mapper started %d times, want no search", starts)
			}
		})
	}
}

func TestASecondSoundHostOnlyChecks(t *testing.T) {
	t.Parallel()
	s, d := startTwoHosts(t, "true"), dirtyWords(400, map[int]string{100: "bad one", 200: "bad two", 300: "bad three"})
	s.write("in", d.text)
	job := s.runJob(skipArgs(append(noBackups, "--mapper", s.picky(1), "--reducers", "0")...)...)
	s.checkSkipped(job, d)
	checkText(t, "the output", s.output("out"), d.clean)
	starts := []int{s.countLines("starts/first"), s.countLines("starts/second")}
	// The search needs nine failures for the first record, and four for each other. Its first
	// run is not paced, its last passes, one tries the head, and one shows whether there is a header.
	if slices.Sort(starts); starts[0] != 3 || starts[1] > 9+4+4+4 {
		t.Errorf("the hosts had %v starts, want one for each of 3 suspects, and at most 21 for the search", starts)
	}
	if failed := job.counter("NUM_FAILED_MAPS"); failed != 0 || len(s.events(job.ID, "attempt-agreed")) != 1 {
		t.Errorf("want one check that agrees, and no failure:\n%s", s.run("job", "events", job.ID))
	}
}

func TestAFailureByChanceDoesNotStartTheSearchAgain(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	d := dirtyWords(40, map[int]string{10: "bad one", 20: "bad two", 30: "bad three"})
	// The tool fails the first time, which is when all the bad records are known.
	d.text, d.clean = d.text+"tool\n", d.clean+"tool\n"
	s.env = append(s.env, "SITE=only", "TOOL="+s.write("tool", "#!/bin/sh\n! mkdir \"$0.failed\" 2>/dev/null\n"))
	s.write("in", d.text)
	job := s.runJob("--mapper", s.picky(1), "--reducers", "0", "--input", "in", "--output", "out", "--skip-bad-records", "9")
	s.checkSkipped(job, d)
	checkText(t, "the output", s.output("out"), d.clean)
	if len(job.Attempts) != 2 {
		t.Fatalf("want an attempt that fails and one that succeeds, got %+v", job.Attempts)
	}
	// One for each suspect, one that is kept, and one that shows whether there is a header.
	if starts := strings.Count(s.read("starts/only"), job.Attempts[1].ID); starts > 3+2 {
		t.Errorf("the second attempt had %d starts for 3 suspects", starts)
	}
}
