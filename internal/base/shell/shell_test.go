package shell

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestWordsAgreeWithBash(t *testing.T) {
	for _, line := range []string{
		`python3 map.py`,
		"  a\tb  ",
		`'my map.py' "it's" my\ file`,
		`a'b c'"d e"f`,
		`"\w\+ \" \\ \$" '\n\'`,
		"caf\xe9 '\xff\uFFFD\xfe'",
		`--words=stop.txt 'a|b;c>d'`,
	} {
		out, err := exec.Command("bash", "-c", `printf '%s\0' `+line).Output()
		if err != nil {
			t.Fatal(err)
		}
		want := strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")
		if got := mustParse(t, line).commands()[0]; !slices.Equal(got, want) {
			t.Errorf("%q has the words %q, want %q", line, got, want)
		}
	}
}

func mustParse(t *testing.T, source string) *Text {
	t.Helper()
	text, err := Parse(source)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestCallsAreFoundWhereverTheyMayRun(t *testing.T) {
	for source, want := range map[string]string{
		`kill -9 $!`:                  "[[-9 $!]]",
		`jobs -p | xargs /bin/kill`:   "[[]]",
		`trap 'kill "$pid"' EXIT`:     "[[$pid]]",
		`sh -c "true && kill %1"`:     "[[%1]]",
		`echo skill killer # kill it`: "[]",
	} {
		if got := fmt.Sprint(mustParse(t, source).Calls("kill")); got != want {
			t.Errorf("%s: got the calls %s, want %s", source, got, want)
		}
	}
}

func TestBuiltinsAreFoundOnlyWhereBashRunsThem(t *testing.T) {
	for source, want := range map[string]string{
		`kill $(jobs -p)`:             "[[-p]]",
		`builtin jobs -r; eval jobs`:  "[[-r] []]",
		`trap 'kill $(jobs -p)' EXIT`: "[[-p]]",
		`grep jobs /data/jobs`:        "[]",
		`echo "jobs done"`:            "[]",
	} {
		if got := fmt.Sprint(mustParse(t, source).Builtins("jobs")); got != want {
			t.Errorf("%s: got the calls %s, want %s", source, got, want)
		}
	}
}

func FuzzAnyTextCanBeRead(f *testing.F) {
	f.Add(`a "b\" 'c'" >d\`)
	f.Add("a `b \\`c\\` \xff` <<E\n$x\nE")
	f.Fuzz(func(t *testing.T, source string) {
		Words(source)
		text, err := Parse(source)
		if err != nil {
			return
		}
		text.Calls("kill")
		text.Builtins("wait")
		if got := text.Edit(nil).Source; got != source {
			t.Errorf("%q became %q", source, got)
		}
	})
}
