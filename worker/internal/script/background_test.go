package script

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/mrmini/mrmini/worker/internal/engine"
)

// Shell text that waits for the command's own shell to end, and for its last
// background process.
const (
	afterCommand    = "while kill -0 $$ 2>/dev/null; do :; done; "
	afterBackground = "while kill -0 $! 2>/dev/null; do :; done; "
)

func TestBackgroundWorkIsWaitedFor(t *testing.T) {
	manyLines := strings.Repeat("1\n", 100_000) + strings.Repeat("2\n", 100_000)
	for name, test := range map[string]struct{ mapper, want string }{
		"a filter that sleeps":     {"exec > >(sleep 1.3; sort); cat", "a\nb\n"},
		"a writer":                 {"cat; (" + afterCommand + "seq 100000 299999 | cut -c1) &", "b\na\n" + manyLines},
		"one that has reported":    {"cat; (" + afterCommand + "sleep 0.1; echo reporter:status:x >&2; sleep 1.1; echo late) &", "b\na\nlate\n"},
		"a filter that is done":    {"set -eu; exec > >(head -2); cat; " + afterBackground, "b\na\n"},
		"a feeder that is cut":     {"exec > >(cat); cat; head -1 <(yes); " + afterBackground, "b\na\ny\n"},
		"a filter that is awaited": {"exec > >(sort); cat; exec >&-; wait", "a\nb\n"},
	} {
		t.Run(name, func(t *testing.T) {
			job := &testJob{mapOnly: true, mapper: test.mapper}
			expectWarning(t, job.expect(t, test.want, "b", "a"), "")
		})
	}
}

func TestABackgroundFailureFailsTheTask(t *testing.T) {
	const filter = "exec > >(head -1; cat >/dev/null; " + afterCommand
	// The shell becomes a cat, which reaps nothing, and ends after its child has.
	const unreapedCrash = "cat; exec cat <(until grep -q cat /proc/$$/comm; do :; done; kill -ABRT $BASHPID)"
	for name, test := range map[string]struct{ mapper, want string }{
		"a filter fails":       {filter + "echo why >&2; exit 2); cat", "code 2, so the output may not be whole: why"},
		"a filter is killed":   {filter + "sleep 1; kill -9 $BASHPID); cat", "SIGKILL"},
		"a filter is ended":    {filter + "sleep 1; kill $BASHPID); cat", "SIGTERM"},
		"a writer is ended":    {"cat; (" + afterCommand + "sleep 1; kill $BASHPID; echo late) &", "SIGTERM"},
		"after closing stdout": {"cat; (" + afterCommand + "exec >&-; sleep 0.1; exit 4) &", "code 4"},
		"an early crash":       {unreapedCrash, "SIGABRT"},
		"beside an idle one":   {"sleep 600 >/dev/null & " + filter + "exit 2); cat", "code 2"},
		"the shell reaps it":   {"exec > >(head -2; exit 2); cat; " + afterBackground, "code 2"},
		"the shell's own code": {"exec > >(head -2); cat; " + afterBackground + "exit 5", "code 5"},
	} {
		t.Run(name, func(t *testing.T) {
			(&testJob{mapOnly: true, mapper: test.mapper}).expectFailure(t, test.want, true, "b", "a")
		})
	}
}

func TestAFilterIsKnownByItsInput(t *testing.T) {
	start := func() (pid int, stdin *os.File) {
		stdin, writeEnd, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		cat := exec.Command("cat")
		cat.Stdin = stdin
		if err := cat.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			if err := errors.Join(writeEnd.Close(), cat.Wait(), stdin.Close()); err != nil {
				t.Error(err)
			}
		})
		return cat.Process.Pid, stdin
	}
	_, commandStdin := start()
	filter, _ := start()
	if got := findFilters(commandStdin); !slices.Equal(got, []int{filter}) {
		t.Errorf("got the filters %v, want only %d", got, filter)
	}
}

func TestAProcessThatHoldsNoOutputIsKilled(t *testing.T) {
	const keepAlive = "while sleep 0.1; do echo reporter:status:alive >&2; done >/dev/null & "
	// With this limit, a wait for any of them would outlast the test.
	patient := map[string]string{"mrmini.background.timeout": "1h"}
	job := &testJob{settings: patient}
	job.mapper = keepAlive + "(sleep 600 >&- &); setsid sleep 600 >/dev/null & exec > >(cat); cat"
	expectWarning(t, job.expect(t, "a\n", "a"), "left processes behind")

	for _, stop := range []string{"cat; kill $!", "cat; kill -9 $!", `kill -STOP $!; exec sh -c "cat; kill -9 $!"`} {
		job.mapper = "sleep 600 & until grep -q sleep /proc/$!/comm; do :; done; " + stop
		job.expect(t, "a\n", "a")
	}
}

func TestAProcessThatHoldsOutputFailsTheTask(t *testing.T) {
	const reports = "while :; do echo reporter:status:alive >&2; sleep 600; done"
	const sideFile = `exec 3>"$mapreduce_task_output_dir/f"; `
	for mapper, want := range map[string]string{
		"(sleep 600; echo late) & cat":           "still held its stdout",
		reports + " & cat":                       "still held its stdout",
		"cat; while :; do :; done &":             "still held its stdout",
		"cat; setsid sleep 600 &":                "still held its stdout",
		sideFile + "cat; sleep 600 >/dev/null &": "`sleep 600` (pid",
	} {
		job := &testJob{mapper: mapper, settings: map[string]string{"mrmini.background.timeout": "50ms"}}
		job.expectFailure(t, want, false, "a")
	}
}

func TestARunThatLeavesProcessesDoesNotClearAnOrphansFailure(t *testing.T) {
	// The orphan fails only if the command gets as far as the record "slow".
	job := &testJob{mapOnly: true, mapper: `if grep -q slow; then (` + afterCommand + `exit 3) & else sleep 600 & fi >/dev/null`}
	_, direct, err := job.try(t, "slow")
	if !engine.FromRecord(err) {
		t.Fatalf("got %v, want a failure that a record may have caused", err)
	}
	_, err = direct.Run([]engine.Record{{File: "/in", Data: []byte("quick")}})
	if err == nil || engine.FromRecord(err) || !strings.Contains(err.Error(), "code 3") {
		t.Errorf("without that record, got %v, want the same failure with no record to blame", err)
	}
}
