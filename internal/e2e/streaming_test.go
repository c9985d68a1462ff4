package e2e

import (
	"archive/zip"
	"compress/gzip"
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

func TestStreamingExitCodes(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("in", "a\n")
	for _, test := range []struct {
		code int
		want string
		args []string
	}{
		{1, "exited with code 7", []string{"-mapper", "sh -c 'exit 7'"}},
		{1, "-libjars", []string{"-libjars", "a.jar"}},
		{1, "org.example.Mapper", []string{"-mapper", "org.example.Mapper"}},
		{2, "absent", []string{"-input", "absent"}},
		{2, "absent", []string{"-file", "absent"}},
		{3, "io.sort.mb", []string{"-D", "io.sort.mb=much"}},
		{5, "nowhere", []string{"--cluster", "nowhere"}},
	} {
		checkContains(t, s.expect(test.code, streamingArgs(test.args...)...).stderr, test.want)
		if s.exists("out") {
			t.Fatalf("%q left an output", test.args)
		}
	}
	s.run(streamingArgs()...)
	checkContains(t, s.expect(4, streamingArgs()...).stderr, "exists")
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

func TestStreamingSetsTheVariablesOfHadoopsKeys(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.env = append(s.env, "INHERITED=base")
	s.write("in", "line\n")
	s.write("show.sh", "#!/bin/sh\ncat\necho \"$1 A=$A B=$B C=$C D=$D\"\n")
	got := s.expect(0, streamingArgs("-files", "show.sh", "-mapper", "show.sh map", "-reducer", "show.sh reduce",
		"-D", "mapred.child.env=A=any,B=any", "-D", "mapreduce.map.env=A=list,B=list,stray",
		"-D", "mapreduce.map.env.B=x,y", "-D", "mapreduce.reduce.env.C=$INHERITED:more",
		"-D", "mapreduce.map.env.D=key", "-cmdenv", "D=option")...)
	checkText(t, "the output", s.output("out"),
		"line\t\nmap A=list B=x,y C= D=option\t\nreduce A=any B=any C=base:more D=option\t\n")
	checkContains(t, got.stderr, `"stray" in a list of variables`)

	got = s.expect(1, "run", "wordcount", "--input", "in", "--output", "counts", "-D", "mapreduce.map.env.A=1")
	checkContains(t, got.stderr, "no variables for a Go job")
}

func TestStreamingCompressesAndLeavesOutEmptyParts(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("in", "a\t1\n") // Hadoop's hash of "a" is 128.
	s.run(streamingArgs("-numReduceTasks", "3", "-lazyOutput", "-D", "mapred.output.compress=true",
		"-D", "mapred.output.compression.codec=org.apache.hadoop.io.compress.GzipCodec")...)
	if got, want := s.list("out"), []string{"_SUCCESS", "part-00002.gz"}; !slices.Equal(got, want) {
		t.Fatalf("got the files %q, want %q", got, want)
	}
	part, err := gzip.NewReader(strings.NewReader(s.output("out")))
	check(t, err)
	text, err := io.ReadAll(part)
	check(t, err)
	checkText(t, "the part", string(text), "a\t1\n")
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
