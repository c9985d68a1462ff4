package jobspec

import (
	"slices"
	"strings"
	"testing"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

func TestUnshippedFilesAreNamed(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"map.py":           "import sys, helper as h\nfrom pkg.sub import f\n# import unused\n",
		"helper.py":        "open('stop words')\nimport map\n",
		"pkg/sub.py":       "",
		"unused.py":        "",
		"stop words":       "",
		"src/nested.py":    "import near\nopen('data/table.csv')",
		"src/near.py":      "",
		"data/table.csv":   "",
		"run.sh":           `. "$(dirname "$0")/lib.sh"; echo data`,
		"lib.sh":           "",
		"main.js":          "require('./util')",
		"util.js":          "",
		"mentions-all.txt": "helper.py lib.sh",
	} {
		write(t, name, text)
	}
	for _, test := range []struct {
		line        string
		given, want []string
	}{
		{line: "python3 map.py", want: []string{"helper.py", "pkg", "'stop words'"}},
		{line: "python3 map.py", given: []string{"helper.py", "pkg", "stop words"}},
		{line: "python3 src/nested.py", want: []string{"src", "data"}},
		{line: "python3 src/nested.py", given: []string{"src"}, want: []string{"data"}},
		{line: "python3 nested.py", given: []string{"src/nested.py", "data"}, want: []string{"src/near.py"}},
		{line: "bash run.sh | node main.js", want: []string{"lib.sh", "util.js"}},
		{line: "grep -f mentions-all.txt"},
	} {
		job := Job{Script: &pb.Script{Mapper: ShellCommand(test.line)}}
		for _, path := range test.given {
			job.Files = append(job.Files, File{Path: path})
		}
		if err := job.ShipNamedFiles(); err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, warning := range job.unshippedFiles(nil) {
			_, advised, _ := strings.Cut(warning, "add --file ")
			got = append(got, advised)
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s with %q: got advice to ship %q, want %q", test.line, test.given, got, test.want)
		}
	}
}
