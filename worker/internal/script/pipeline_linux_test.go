package script

import (
	"os/exec"
	"testing"
)

// A user's shell has no pipefail, so plain bash gives the expected output.
func TestPipelinesPrintWhatTheyDoInAShell(t *testing.T) {
	for _, text := range []string{
		`seq 100000 | sort -nr | head -3`,
		`yes|cat|head -1 && echo more`,
		`set -eu; yes | head -1; echo more`,
		`while :; do echo y; done | head -2`,
		`x=$(yes | head -1) && echo "$x"`,
		`{ yes | cat; } | head -1`,
		`(yes|cat)|head -1`,
		`f() { yes | cat; }; f | head -1`,
		`f() { echo a | if true; then cat; fi; }; f`,
		`! yes | head -1 || echo negated`,
		`false; echo $? | cat`,
		`yes |& head -1`,
		`</dev/null A=é env | grep ^A=`,
		`echo 'a | b' "c | $(echo d | cat)" | cat`,
		"echo `echo \\`echo a\\` | cat` | cat",
		"cat <<END | # note\nbody | $(echo x | cat)\nEND\n tr a-z A-Z \\\n | cat",
		"f() { echo a | cat <<END\nbody\nEND\n}; f | cat",
		"echo a\\\n| cat",
		"echo a\r\necho b | cat",
		`case a in a|b) echo yes | cat;; esac`,
		`(( 1 | 2 )) | cat; [[ a =~ a|b ]] | cat; echo $((1 | 2))`,
		`sleep 600 & jobs -p | wc -l; kill $!; wait $! || :`,
		`shopt -s lastpipe; f() { echo a | read -r x; echo "got $x"; }; f`,
		`exec 3>&1; echo a >&3 | cat`,
	} {
		want, err := exec.Command("bash", "-c", text).Output()
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		t.Run(text, func(t *testing.T) { (&testJob{mapper: text, mapOnly: true}).expect(t, string(want), "a") })
	}
}

func TestCrashBeforeAnEarlyExitStillFails(t *testing.T) {
	const crash = `{ seq 100000; exit 3; }`
	for _, text := range []string{
		crash + ` | sort | head -1`,
		`{ ` + crash + ` | sort; } | head -1`,
		`f() { ` + crash + ` | sort; }; f | head -1`,
		`yes | { head -1; exit 3; }`,
		`set -e; { (exit 3); echo on; } | cat`,
		`set -e; f() { (exit 3); echo on; }; f | cat`,
	} {
		t.Run(text, func(t *testing.T) { (&testJob{mapper: text}).expectFailure(t, "code 3", true, "a") })
	}
}

func TestBrokenPipeErrorIsToldFromACrash(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("needs python3")
	}
	const endless = "while True: print(1)"
	for text, want := range map[string]string{
		"python3 -c '" + endless + "' | cat | head -1":    "1\n",
		"set -e; python3 -c 'print(2)' | head -1; echo 3": "2\n3\n",
	} {
		(&testJob{mapper: text, mapOnly: true}).expect(t, want, "a")
	}
	for program, want := range map[string]string{
		"print(1); 1/0":                          "ZeroDivisionError",
		"raise BrokenPipeError(\"of a socket\")": "of a socket",
		"try:\n " + endless + "\nfinally: 1/0":   "exited with code 1",
		"try: 1/0\nfinally:\n " + endless:        "exited with code 1",
	} {
		(&testJob{mapper: "python3 -c '" + program + "' | head -2"}).expectFailure(t, want, true, "a")
	}
}
