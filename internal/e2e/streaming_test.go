package e2e

import (
	"archive/zip"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// streamingArgs is the command line of a job from "in" to "out".
func streamingArgs(args ...string) []string {
	return append([]string{"streaming", "-input", "in", "-output", "out"}, args...)
}

func TestStreamingGivesHadoopsAnswers(t *testing.T) {
	t.Parallel()
	cases, err := filepath.Glob(filepath.Join(moduleRoot, "internal/e2e/testdata/hadoop-cases/*/args"))
	if err != nil || len(cases) == 0 {
		t.Fatalf("found no cases: %v", err)
	}
	for _, argsFile := range cases {
		t.Run(filepath.Base(filepath.Dir(argsFile)), func(t *testing.T) {
			s := newSandbox(t)
			out := s.path("out")
			s.dir = filepath.Dir(argsFile)
			args := strings.Split(strings.TrimSuffix(s.read("args"), "\n"), "\n")
			s.run(append([]string{"streaming", "-output", out}, args...)...)

			parts := s.list("expected")
			if got, want := s.list(out), append([]string{"_SUCCESS"}, parts...); !slices.Equal(got, want) {
				t.Fatalf("got the files %q, want %q", got, want)
			}
			for _, part := range parts {
				checkText(t, part, s.read(filepath.Join(out, part)), s.read(filepath.Join("expected", part)))
			}
		})
	}
}

func TestStreamingShipsFilesAndArchives(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("in", "line\n")
	s.write("data/first.txt", "from a file\n")
	check(t, os.Chmod(s.write("code/map $(x).sh", "#!/bin/sh\ncat - words env/lib/second.txt\necho \"$GREETING\"\n"), 0o644))
	var packed strings.Builder
	archive := zip.NewWriter(&packed)
	entry, err := archive.Create("lib/second.txt")
	check(t, err)
	_, err = io.WriteString(entry, "from an archive\n")
	check(t, err)
	check(t, archive.Close())
	s.write("packed.zip", packed.String())

	s.run(streamingArgs("-mapper", "'code/map $(x).sh'", "-reducer", "NONE", "-cmdenv", "GREETING=hello  there",
		"-file", "code/map $(x).sh", "-files", "data/first.txt#words", "-archives", "packed.zip#env")...)
	checkText(t, "the output", s.output("out"), "line\t\nfrom a file\t\nfrom an archive\t\nhello  there\t\n")
}

func TestStreamingInHDFSMini(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--trackers", "1", "--datanodes", "1")
	c.run("fs", "put", c.write("local.txt", "b\na\n"), "/in")
	id := c.run(streamingArgs("-fs", "hdfs:///", "-background", "-mapper", `awk '{print $0, ENVIRON["map_input_file"]}'`)...)
	c.waitEnd(strings.TrimSpace(id), "SUCCEEDED")
	checkText(t, "the output", c.output("hdfs:///out"), "a hdfs:///in\t\nb hdfs:///in\t\n")
}

func TestSlowStreamingSecondarySortExample(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.env = append(s.env, "MRMINI="+mrminiPath)
	if got := s.launch(s.command(filepath.Join(moduleRoot, "examples/scripts/secondarysort/run.sh"), "out")).wait(); got.code != 0 {
		t.Fatal(got)
	}
	checkText(t, "the output", sortLines(s.output("out")), "ann\t/home\t/shoes\t/cart\t/pay\nbob\t/home\t/search\t/hats\ncy\t/help\n")
}
