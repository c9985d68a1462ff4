package render

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/mrmini/mrmini/internal/base/printable"
)

func TestNumber(t *testing.T) {
	for n, want := range map[int]string{0: "0", 999: "999", 1000: "1,000", -123456: "-123,456", 1234567: "1,234,567"} {
		if got := printable.Number(n); got != want {
			t.Errorf("printable.Number(%d) = %s, want %s", n, got, want)
		}
	}
}

func TestBashReadsACommandLineAsItsWords(t *testing.T) {
	words := []string{"plain", "", "a b", "it's", "$(id)", "~", "{a,b}", "caf\u00e9", "\x1b[2Jb", "\xff'\\f"}
	for c := 1; c < 256; c++ {
		words = append(words, string([]byte{byte(c)}), string([]byte{'a', byte(c), 'b'}))
	}
	line := CommandLine(words...)
	if printable.Line(line) != line {
		t.Errorf("%q is not safe for a terminal", line)
	}
	got, err := exec.Command("bash", "-c", `printf '%s\0' `+line).Output()
	if want := strings.Join(words, "\x00") + "\x00"; err != nil || string(got) != want {
		t.Errorf("bash read %q, %v, want %q", got, err, want)
	}
}

func TestACommandLineSurvivesHistoryExpansion(t *testing.T) {
	bash := exec.Command("bash", "-s")
	bash.Stdin = strings.NewReader("set -H -o history\n" + CommandLine("echo", "awk '!seen[$0]++'", "a!b") + "\n")
	if got, err := bash.CombinedOutput(); err != nil || string(got) != "awk '!seen[$0]++' a!b\n" {
		t.Errorf("bash printed %q, %v", got, err)
	}
}

func TestGuardEscapesOnlyForATerminal(t *testing.T) {
	const text = "caf\u00e9 \u4e16\t\x1b[2J\xff\n\xe4"
	for escape, want := range map[bool]string{false: text, true: "caf\u00e9 \u4e16\t\\x1b[2J\\xff\n\\xe4"} {
		for cut := range len(text) {
			var got strings.Builder
			g := &guard{out: &got, escape: escape}
			_, _ = g.Write([]byte(text[:cut]))
			_, _ = g.Write([]byte(text[cut:]))
			if g.Close(); got.String() != want {
				t.Errorf("cut at %d: got %q, want %q", cut, &got, want)
			}
		}
	}
}
