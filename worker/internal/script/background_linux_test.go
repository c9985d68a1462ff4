package script

import (
	"errors"
	"os/exec"
	"strings"
	"syscall"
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

func TestAJobThatFailsBeforeItsShellEndsFailsTheTask(t *testing.T) {
	const untilEnded = "until [ ! -e /proc/$! ]; do :; done; "
	for mapper, want := range map[string]string{
		"(echo half; exit 3) & " + untilEnded + "cat":                  "code 3",
		"false & cat; wait":                                            "code 1",
		"(exit 3) & a=$!; true & wait $a $!":                           "code 3",
		"trap : EXIT; (exit 3) & " + untilEnded + "exec cat":           "code 3",
		"x=$( (exit 3) 2>&- & wait); cat":                              "code 3",
		"f() { (exit 3) & }; f; " + afterBackground + "kill $! || cat": "code 3",
		"{ seq 100000; exit 3; } | sort | head -1 & wait":              "code 3",
		"tee >(cat; exit 3) >(cat) >/dev/null; wait":                   "code 3",
		"cat <(exit 3) <(echo b); wait":                                "code 3",
		"while read -r x; do :; done < <(exit 3)":                      "code 3",
		"cat <({ seq 100000; exit 3; } | sort)":                        "code 3",
		"(exit 3) | cat & " + untilEnded + "true & /bin/true; wait":    "code 3",
		"trap 'echo bye' EXIT; (exit 3) & " + untilEnded + "exit 0":    "code 3",
		"set -eu; ( (exit 3) & " + untilEnded + "); cat":               "code 3",
		"set -eu; cat <(false; echo on)":                               "code 1",
		"cat | while read -r x; do (exit 3) & " + untilEnded + "done":  "code 3",
		"(sleep .1; exit 3) & wait -n; cat":                            "code 3",
		"(sleep .1; exit 3) & wait -n; true; echo $?":                  "code 3",
		"(exit 3) & wait # not builtin wait":                           "code 3",
		"grep -e jobs -e wait absent | cat & wait":                     "code 2",
		"no-such-program & wait":                                       "code 127",
		"(echo half; bash -c \"kill -n 9 $BASHPID\") & wait":           "SIGKILL",
	} {
		t.Run(mapper, func(t *testing.T) { (&testJob{mapper: mapper}).expectFailure(t, want, true, "a") })
	}
}

func TestJobsBehaveAsInAShell(t *testing.T) {
	for _, text := range []string{
		`sleep 600 & kill $!`,
		`sleep 600 & kill -9 $!; wait`,
		`set -euf; IFS=; sleep 600 & trap 'kill -s KILL -- $!' EXIT; cat`,
		`sleep 600 & sleep 600 & kill -9 $(jobs -p); wait`,
		`sleep 600 & kill -9 %1; wait %1; echo $?`,
		`sleep 600 & kill -STOP $!; kill -0 $! && echo there; kill -CONT $!; kill -9 $!; wait $!; echo $?`,
		`f() { yes | sleep 600 & kill -9 $!; wait; }; f`,
		`pid=$(sleep 600 >/dev/null & echo $!); kill $pid`,
		`exec 3< <(sleep 600); kill -9 $!`,
		`read -r x < <(trap 'exit 1' TERM; echo up; while :; do :; done); kill $!; echo $x`,
		`(exit 3) & wait $! || echo $?`,
		`(exit 3) & wait %1 || echo $?`,
		`false || true & wait; echo $?`,
		`yes | head -1 & wait; head -1 <(yes)`,
		`cat & wait; echo none; cat <&0 & wait`,
		`cat | cat & wait`,
		`cat <(cat)`,
		`false; echo $? & wait`,
		`! false || : &wait;case a in a) echo b &;; esac;wait;cat <(echo c &)|cat;cat <()`,
		"cat <<END & # note\nbody\nEND\nwait; cat <(echo a # note\n)",
		`f() { { sleep .1; echo "$1"; } >"$d/$1" & wait; cat "$d/$1"; }; export d=$(mktemp -d); export -f f; ` +
			`xargs -P2 -n1 bash -c 'f "$0"'; bash -c "$(declare -f f); f b"; rm -r "$d"`,
		`f() { yes | head -1; cat <(echo b) | cat & wait; trap 'echo $?' EXIT; exec echo c; }; export -f f; bash -c f`,
		`f() { python3 -c 'print(1)' | head -1; echo $?; }; bash -c "$(declare -f f); f"`,
		`sleep 600 & jobs -p | xargs -r kill; wait`,
		`sleep 600 & jobs -p | xargs -r kill -9; wait`,
		`sleep 600 & builtin kill $!; sleep 600 & command kill $!; sleep 600 & sh -c "kill $!"; wait`,
		`sleep 600 & kill %sleep; wait; sleep 600 | sleep 600 & kill %%; wait`,
		`sleep 600 & until grep -q sleep /proc/$!/comm; do :; done; kill $!`,
		`while read l; do timeout -s KILL .1 sleep 5 || echo "slow $l"; done; sleep .1`,
		`timeout -k .05 .05 sh -c 'trap "" TERM; sleep 5' || echo slow; sleep .1`,
		`head -1 <(python3 -c 'for i in range(10**6): print(i)'); wait; cat`,
		`python3 -c 'for i in range(10**6): print(i)' | head -1 & wait`,
		`trap 'echo signal' USR1; (sleep .2; kill -USR1 $$; exec sleep 600) & wait; echo $?; kill $!`,
		`(trap 'echo bye $?' EXIT; true & exit 4); trap 'echo end' 0; (true & wait); false; cat <(echo $?)`,
		`(exit 3) & builtin wait $! || echo $?`,
		`set -eu -o posix; true & wait $!; true & disown || :; true & wait; IFS=_1; true & (false || exec echo $?)`,
		`(sleep .1; exit 3) & if ! wait -n; then echo handled; fi`,
		`(sleep .1; exit 3) & wait -n || echo handled`,
		`(sleep .1; exit 3) & true && wait -n || echo handled`,
		`(sleep .1; exit 3) & wait -n; if [[ $? != 0 ]]; then echo handled; fi`,
		`sleep 600 & jobs -p | xargs kill -s KILL; wait`,
		`exec 3< <(sleep 600); trap 'kill -9 $!' EXIT`,
		`read -r x < <(echo a; sleep .1; exit 3); wait $! || echo $?; cat <(</dev/stdin)`,
		`true & echo a | { cat; } | while read -r x; do echo $x & done | cat <<END && (( 1 )) | (cat)` + "\nb\nEND",
		`for i in {1..200}; do sleep 1 & for ((j = i/2; j; j--)); do :; done; kill $!; wait $! && echo missed; done; :`,
		`kill -l 9; kill 2>/dev/null || echo usage`,
	} {
		shell := exec.Command("bash", "-c", text)
		shell.Stdin = strings.NewReader("a\n")
		want, err := shell.Output()
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		for !errors.Is(err, syscall.ECHILD) { // This process has adopted that shell's orphans.
			_, err = syscall.Wait4(-1, nil, 0, nil)
		}
		t.Run(text, func(t *testing.T) {
			job := &testJob{mapper: text + "\ncat >/dev/null", mapOnly: true}
			expectWarning(t, job.expect(t, string(want), "a"), "")
		})
	}
}

func TestOnlyItsScriptMayKillAnOrphan(t *testing.T) {
	script := func(text string) *testJob { return &testJob{argv: []string{"bash", "-c", text}, mapOnly: true} }
	const started = "until grep -q sleep /proc/$!/comm; do :; done; "
	for _, helper := range []string{"sleep 600 & ", "sleep 600 >/dev/null & "} {
		for _, stop := range []string{"kill $!", "kill -9 $!"} {
			script(helper+started+"cat; "+stop).expect(t, "a\n", "a")
		}
	}
	script("cat; ("+afterCommand+"sleep 0.2; kill $BASHPID) &").expectFailure(t, "SIGTERM", true, "a")
	const daemon = "pid=$(sh -c 'sleep 600 >&- & echo $!'); kill -9 $pid; while [ -e /proc/$pid ]; do :; done; cat"
	script(daemon).expectFailure(t, "SIGKILL", true, "a")
	expectWarning(t, (&testJob{mapper: daemon}).expect(t, "a\n", "a"), "")
}

func TestAProcessThatHoldsNoOutputIsKilled(t *testing.T) {
	const keepAlive = "while sleep 0.1; do echo reporter:status:alive >&2; done >/dev/null & "
	// With this limit, a wait for any of them would outlast the test.
	patient := map[string]string{"mrmini.background.timeout": "1h"}
	job := &testJob{settings: patient}
	job.mapper = keepAlive + "(sleep 600 >&- &); setsid sleep 600 >/dev/null & exec > >(cat); cat"
	expectWarning(t, job.expect(t, "a\n", "a"), "left processes behind")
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
	_, err = direct.Run(map[string]string{"/in": "quick"})
	if err == nil || engine.FromRecord(err) || !strings.Contains(err.Error(), "code 3") {
		t.Errorf("without that record, got %v, want the same failure with no record to blame", err)
	}
}
