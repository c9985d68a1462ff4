package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

// patientSearch lets the last attempt find its record on a very busy machine.
const patientSearch = "mrmini.explain.limit=3m"

// explanation returns what a failed run printed from its summary on, and the
// attempt that it blames.
func explanation(t *testing.T, run outcome) (text, attempt string) {
	t.Helper()
	_, text, _ = strings.Cut(run.stderr, " FAILED after ")
	blamed := regexp.MustCompile(`mrmini job logs (attempt_\w+)`).FindStringSubmatch(text)
	if lines := strings.Count(text, "\n"); blamed == nil || lines > 25 {
		t.Fatalf("want about 20 lines that name an attempt, got %v", run)
	}
	if strings.ContainsAny(run.stderr, "\x1b\a\r") {
		t.Errorf("a control character reached the terminal: %q", run.stderr)
	}
	return text, blamed[1]
}

func TestAFailedScriptIsExplainedAndReplayed(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	input := s.write("in", "one\ntwo\nbad \x1b[2J\a\nfour\n")
	s.write("map.sh", `while read -r line; do
		case $line in
		bad*) seq 100 >&2; echo "cannot parse $line" >&2; exit 3;;
		esac
		echo "$line"
	done`)
	got := s.expect(1, "run", "--mapper", "sh map.sh", "--input", "in", "--output", "out",
		"--json", "-D", "mapred.map.max.attempts=2", "-D", patientSearch)

	text, attempt := explanation(t, got)
	checkContains(t, text, "_m_000000\n", input+", bytes 0 to 23", "#0 on embedded", "#1 on embedded", "code 3",
		`| cannot parse bad \x1b[2J\a`, input+", line 3, offset 8", "--skip-bad-records", "mrmini job replay "+attempt)
	var job jobStatus
	if decodeJSON(t, got.stdout, &job); job.State != "FAILED" || !strings.Contains(job.Error, "code 3") {
		t.Errorf("--json gave %+v", job)
	}
	s.checkTidy()

	// The run has exited, and its script has been changed since.
	s.write("map.sh", "exit 9")
	checkContains(t, s.run("job", "status", job.ID), text[:strings.Index(text, "mrmini: ")])
	checkContains(t, s.run("job", "logs", attempt), "1\n2\n3\n", "cannot parse bad \x1b[2J\a\n")
	replay := s.expect(1, "job", "replay", attempt)
	checkContains(t, replay.stderr, "99\n100\ncannot parse bad", "code 3")
	if s.exists("out") {
		t.Error("the failed job or its replay made the output")
	}
}

func TestReplayPrintsAMapsRecords(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("in", "b\na\nd\nc\n")
	s.write("suffix", "!")
	job := s.runJob("--mapper", `sed "s/.*/$PREFIX&$(cat suffix)/"`, "--file", "suffix", "--cmdenv", "PREFIX=>",
		"--input", "in", "--output", "out", "-D", "mrmini.input.format=n-line", "-D", "mapred.line.input.format.linespermap=2",
		"-D", "stream.map.input.ignoreKey=true")
	checkText(t, "the replay's stdout", s.run("job", "replay", job.Attempts[1].ID), ">d!\n>c!\n")
	checkContains(t, s.expect(2, "job", "replay", job.Attempts[2].ID).stderr, "only a map")
	s.expect(1, "job", "logs", strings.TrimSuffix(job.Attempts[0].ID, "0")+"7")
	s.expect(1, "job", "status", "job_1_0001")
	s.expect(2, "job", "status", "../job")
}

func TestAGoPanicIsExplainedWithItsStack(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	input := s.write("in", "a\npanic\nb\n")
	s.write("wanted", "a")
	text, _ := explanation(t, s.expect(1, "run", buildJob(t, lookupJob), "--file", "wanted", "--input", "in", "--output", "out", "-D", patientSearch))
	checkContains(t, text, "cannot look that up", "lookup/main.go:", input+", line 2, offset 2")
}

func TestTheFirstRealCauseIsBlamed(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--trackers", "2", "--datanodes", "0",
		"-D", "mrmini.heartbeat.interval=1m", "-D", "mapred.tasktracker.expiry.interval=10m") // so that load makes neither suspect
	c.write("in/a", "slow\n")
	c.write("in/b", "bad!\n")
	mapper := fmt.Sprintf(`if [ $mapred_task_partition = 0 ]; then touch '%[1]s'; sleep 1000; else until [ -e '%[1]s' ]; do sleep 0.02; done; exit 3; fi`, c.path("begun"))
	got := c.expect(1, "run", "--mapper", mapper, "--input", "in", "--output", "out", "--split-size", "5",
		"-D", "mapred.map.max.attempts=2", "--cluster", c.clusterDir)
	text, attempt := explanation(t, got)
	checkContains(t, text, "_m_000001\n", c.path("in/b"), " on tracker-1", " on tracker-2", attempt+" --cluster "+c.clusterDir)
	if strings.Contains(text, "_m_000000") {
		t.Errorf("the map that was killed in the wake of the failure is named:\n%s", text)
	}
}

func TestASummaryTellsOfRetriesAndSkew(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	// Hadoop's hash sends "a" to partition 0 of 2, and "b" to partition 1.
	s.write("in", strings.Repeat("a\n", 500)+strings.Repeat("b\n", 4500))
	got := s.expect(0, "run", "--mapper", fmt.Sprintf("if mkdir '%s'; then exit 1; fi; cat", s.path("failed-once")),
		"--input", "in", "--output", "out", "--reducers", "2")
	checkText(t, "the heavy part", s.parts("out")[1], strings.Repeat("b\n", 4500))
	checkContains(t, got.stderr, "1 attempt failed", "partition 1 (part-00001) got 90% of the 5,000 records")
}
