package jobspec

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
		t.Fatal(err)
	}
}

func TestShipNamedFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"map.py", "my map.py", "stop.txt", "log", "caf\xe9", "lib/parse.awk"} {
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
		{line: "L=stop.txt grep -f 'caf\xe9' \"$(cat map.py)\"", want: []string{"stop.txt", "caf\xe9", "map.py"}},
		{line: "echo $((echo a; echo b) | cat - stop.txt)", want: []string{"stop.txt"}}, // Only bash can parse it.
		{line: "bash <<END\npython3 map.py\nEND", want: []string{"map.py"}},
		{line: "python3 " + absolute + " missing.py lib ."},
		{line: "awk -f lib/parse.awk", given: []File{{Path: "./lib/"}}, want: []string{"lib"}},
	} {
		job := Job{Files: test.given, Script: &pb.Script{Mapper: ShellCommand(test.line)}}
		if err := job.ShipNamedFiles(); err != nil {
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
	if err := (&Job{Script: &pb.Script{Mapper: ShellCommand("python3 ../map.py")}}).ShipNamedFiles(); !errors.Is(err, client.ErrInvalid) {
		t.Errorf("a file above the working directory gave %v, want a refusal", err)
	}
}
