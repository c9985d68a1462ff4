package client

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
		t.Fatal(err)
	}
}

func TestShellWordsAgreeWithBash(t *testing.T) {
	for _, line := range []string{
		`python3 map.py`,
		"  a\tb  ",
		`'my map.py' "it's" my\ file`,
		`a'b c'"d e"f`,
		`"\w\+ \" \\ \$" '\n\'`,
		`--words=stop.txt 'a|b;c>d'`,
	} {
		out, err := exec.Command("bash", "-c", `printf '%s\0' `+line).Output()
		if err != nil {
			t.Fatal(err)
		}
		want := strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")
		if got := shellWords(line); !slices.Equal(got, want) {
			t.Errorf("shellWords(%q) = %q, want %q", line, got, want)
		}
	}
}

func FuzzShellWords(f *testing.F) {
	f.Add(`a "b\" 'c' >d\`)
	f.Fuzz(func(t *testing.T, line string) {
		if words := shellWords(line); slices.Contains(words, "") || len(strings.Join(words, "")) > len(line) {
			t.Errorf("shellWords(%q) = %q", line, words)
		}
	})
}

func TestShipNamedFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"map.py", "my map.py", "stop.txt", "log", "lib/parse.awk"} {
		write(t, name, "")
	}
	absolute, _ := filepath.Abs("map.py")
	for _, test := range []struct {
		line  string
		given []File
		want  []string
	}{
		{line: "python3 map.py", want: []string{"map.py"}},
		{line: "./map.py|python3 map.py", want: []string{"map.py"}},
		{line: "python3 'my map.py' --stop=stop.txt", want: []string{"my map.py", "stop.txt"}},
		{line: "awk -f lib/parse.awk 2>> log <stop.txt", want: []string{"lib/parse.awk", "stop.txt"}},
		{line: "python3 " + absolute + " missing.py lib ."},
		{line: "awk -f lib/parse.awk", given: []File{{Path: "./lib/"}}, want: []string{"lib"}},
	} {
		job := Job{Files: test.given}
		if err := job.ShipNamedFiles(test.line); err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, file := range job.Files {
			got = append(got, file.name())
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%q ships %q, want %q", test.line, got, test.want)
		}
	}

	t.Chdir("lib")
	if err := new(Job).ShipNamedFiles("python3 ../map.py"); !errors.Is(err, ErrInvalid) {
		t.Errorf("a file above the working directory gave %v, want a refusal", err)
	}
}
