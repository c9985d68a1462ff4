package placeholder

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/mrmini/mrmini/internal/base/shell"
)

// nasty holds all that a shell could take for more than a name.
const nasty = "/-a  b\t'c' \"d\" $(touch run) `touch run`; touch run\n* ? [e] {f,g} ~ \\ \\n $HOME %s !! & | < > # \xff"

func mustParse(t *testing.T, line string) *Command {
	t.Helper()
	command, err := Parse(shell.Argv(line))
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	return command
}

func TestBashTakesEachPlaceholderAsOneWord(t *testing.T) {
	const in, out = nasty + ".in", nasty + ".out"
	// The command "show" prints each of its arguments in brackets.
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/script", []byte(`printf '[%s]' "$@"`), 0o644); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]string{
		`show {in} {out}`:                              "[IN][OUT]",
		`show "{in}" '{out}' $'{in}'`:                  "[IN][OUT][IN]",
		`show a={in}.b "a{out}b" 'a{in}b' $'\x41{in}'`: "[a=IN.b][aOUTb][aINb][AIN]",
		`show {in}{out} {in}{,.b}`:                     "[INOUT][IN][IN.b]",
		`p=-i; show $p{in} "$p{in}" "${p}{in}"`:        "[-iIN][-iIN][-iIN]",
		`f={in}; show "$f" "${none:-{out}}"`:           "[IN][OUT]",
		"show \"$(show {in})\" \"`show {out}`\"":       "[[IN]][[OUT]]",
		`for f in {in} "{out}"; do show "$f"; done`:    "[IN][OUT]",
		`in=x; show ${in} \{in} {input}`:               "[x][{in}][{input}]",
		`cat <<< {in}`:                                 "IN\n",
		`echo "<{in}>" | cat`:                          "<IN>\n",
		"cat <<E\n'{in}' $(show {out})\nE":             "'IN' [OUT]\n",
		`sh -c 'show {in} "{out}"'`:                    "[IN][OUT]",
		`sh -c "show {in} '{out}'"`:                    "[IN][OUT]",
		`env /bin/sh -ec 'show {in}'`:                  "[IN]",
		`bash -o pipefail -c -e -- 'show {in}'`:        "[IN]",
		`sh -c "sh -c 'show {in}'"`:                    "[IN]",
		`sh -c 'show "$@"' sh {in} -c {out}`:           "[IN][-c][OUT]",
		`sh script -c {in} -src {out}`:                 "[-c][IN][-src][OUT]",
		`eval show {in} "'{out}'"`:                     "[IN][OUT]",
		`eval "show {in}"; command eval show {out}`:    "[IN][OUT]",
		`trap 'show {out}' EXIT`:                       "[OUT]",
	} {
		argv := mustParse(t, strings.ReplaceAll(line, "show", "sh script")).Argv
		bash := exec.Command(argv[0], argv[1:]...)
		bash.Dir, bash.Env = dir, append(os.Environ(), InVariable+"="+in, OutVariable+"="+out)
		got, err := bash.CombinedOutput()
		if want = strings.NewReplacer("IN", in, "OUT", out).Replace(want); string(got) != want || err != nil {
			t.Errorf("%s, as %s, printed %q, want %q: %v", line, argv[len(argv)-1], got, want, err)
		}
		if os.Remove(dir+"/run") == nil {
			t.Errorf("%s ran a name", line)
		}
	}
}

func TestNamesAreRefusedOnlyWhereTheyCouldBeCode(t *testing.T) {
	for line, isRefused := range map[string]bool{
		`tool --from={in} {in}[0] "{in}"`:              false,
		`echo "{in} has $(wc -l < {in})"`:              false,
		`printf '%s\n' {in} | tr a b`:                  false,
		`sh -c 'tool {in}; tool "{in}"'`:               false,
		`python3 -c 'import sys' {in}`:                 false,
		`python3 -c "open('{out}')" {in}`:              false,
		`python3 -c "open('{in}')"`:                    true,
		`sh -c "python3 -c \"open('{in}')\""`:          true,
		`awk '{ print "{in}" }'`:                       true,
		`sed 's|^|{in}|'`:                              true,
		`ssh host cat {in}`:                            true,
		`ssh host sh -c 'cat {in}'`:                    true,
		"python3 <<E\nopen('{in}')\nE":                 true,
		`sh <<< "cat {in}"`:                            true,
		`echo cat {in} | sh`:                           true,
		`printf 'cat %s' {in} | sh`:                    true,
		`echo -n {in} | md5sum`:                        false,
		`echo "cat {in}" | sh`:                         true,
		`{ echo "plot '{in}'"; echo quit; } | gnuplot`: true,
	} {
		command := mustParse(t, line)
		if err := command.CheckNames(nasty, "plain"); err != nil != isRefused {
			t.Errorf("%s: got %v, want a refusal: %t", line, err, isRefused)
		}
		if err := command.CheckNames("/my files/café-1.txt", "plain"); err != nil {
			t.Errorf("%s: %v", line, err)
		}
	}
	if mustParse(t, `python3 -c "open('{out}')"`).CheckNames("/plain", "it's") == nil {
		t.Error("the name of an output may end a string")
	}
}

func TestWhichPlaceholdersACommandHas(t *testing.T) {
	for line, want := range map[string][2]bool{
		`cat`:                           {false, false},
		`cat # not {in} or {out}`:       {false, false},
		`echo ${in} \{out}`:             {false, false},
		`tr $MRMINI_INK $MRMINI_OUT_2`:  {false, false},
		`tr $MY_MRMINI_IN $XMRMINI_OUT`: {false, false},
		`cat {in}`:                      {true, false},
		`cat > {out}`:                   {false, true},
		`cp "$MRMINI_IN" "$MRMINI_OUT"`: {true, true},
	} {
		if c := mustParse(t, line); [2]bool{c.HasIn, c.HasOut} != want {
			t.Errorf("%s has {in}: %t, and {out}: %t", line, c.HasIn, c.HasOut)
		}
	}
}

func TestAPlaceholderThatCannotBeQuotedIsRefused(t *testing.T) {
	for _, line := range []string{`cat '{in}`, `sh -c "cat '{in}"`, "cat <<'E'\n{in}\nE", "cat <<\\E\n{in}\nE"} {
		if command, err := Parse(shell.Argv(line)); err == nil {
			t.Errorf("%s became %q", line, command.Argv)
		}
	}
}
