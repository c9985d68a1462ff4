package script

import (
	"errors"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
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
		"an idle one with stdout":  {"cat; (sleep 1.5; echo late) &", "b\na\nlate\n"},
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
		"an early crash":       {unreapedCrash, "SIGABRT"},
		"beside an idle one":   {"sleep 600 & " + filter + "exit 2); cat", "code 2"},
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

func TestKeepAlivesDoNoHarm(t *testing.T) {
	keepAlive := func(seconds string) string {
		return "while sleep " + seconds + "; do echo reporter:status:alive >&2; done & "
	}
	for name, mapper := range map[string]string{
		"a slow one, with a filter": keepAlive("3600") + "exec > >(cat); cat",
		"a quick one":               keepAlive("0.4") + "cat",
		"one that is ended":         keepAlive("0.1") + "cat; kill $!",
		"one that is killed":        keepAlive("0.1") + "cat; kill -9 $!",
		"one that nobody reaps":     keepAlive("0.1") + "kill -STOP $!; exec sh -c \"cat; kill -9 $!\"",
		"idle ones, in any session": "(sleep 600 &); setsid sleep 600 & cat",
	} {
		t.Run(name, func(t *testing.T) {
			// With this limit, a wait for any of them would outlast the test.
			job := &testJob{mapper: mapper, settings: map[string]string{"mrmini.background.timeout": "1h"}}
			job.expect(t, "a\n", "a")
		})
	}
}

func TestBackgroundTimeout(t *testing.T) {
	noTime := map[string]string{"mrmini.background.timeout": "0"}
	busy := &testJob{mapper: "cat; while :; do :; done &", settings: noTime}
	busy.expectFailure(t, "may not be whole", false, "a")

	idle := &testJob{mapper: "cat; printf last; tail -f /dev/null &", settings: noTime}
	expectWarning(t, idle.expect(t, "a\nlast\n", "a"), "left idle processes behind")
}

func TestAWriterThatPausesIsStillWorking(t *testing.T) {
	for name, test := range map[string]struct {
		samples []sample
		want    bool
	}{
		"it wrote":                  {[]sample{{}, {outputSteps: 2}, {outputSteps: 2}}, true},
		"it wrote and ended":        {[]sample{{}, {outputSteps: 2}, {outputSteps: 2, orphansEnded: 1}}, false},
		"the command itself wrote":  {[]sample{{backlog: true}, {outputSteps: 2}, {outputSteps: 2}}, false},
		"it only computed a little": {[]sample{{}, {cpu: time.Second}, {cpu: time.Second + idleCPU}}, false},
	} {
		watch := backgroundWatch{last: test.samples[0]}
		watch.observe(test.samples[1])
		if got := watch.observe(test.samples[2]); got != test.want {
			t.Errorf("%s: working is %t, want %t", name, got, test.want)
		}
	}
}

func TestSleepLength(t *testing.T) {
	for argument, want := range map[string]float64{"0.5": 0.5, "60s": 60, "2m": 120, "1d": 86400, "inf": math.Inf(1)} {
		if got, ok := sleepLength([]string{"/bin/sleep", argument}); !ok || got != want {
			t.Errorf("sleep %s lasts %v (%t), want %v", argument, got, ok, want)
		}
	}
}
