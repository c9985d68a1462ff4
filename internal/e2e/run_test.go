package e2e

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const lookupJob = "./internal/e2e/testdata/lookup"

// filesUnder returns the size of each file, and 0 for each directory, under root.
func filesUnder(root string) map[string]int64 {
	files := map[string]int64{}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil {
			files[path] = 0
			if info, err := entry.Info(); err == nil && !entry.IsDir() {
				files[path] = info.Size()
			}
		}
		return nil
	})
	return files
}

func (s *sandbox) jobs(flags ...string) (jobs []jobStatus) {
	s.t.Helper()
	s.runJSON(&jobs, append([]string{"job", "list"}, flags...)...)
	return jobs
}

// checkTidy fails the test if embedded runs have left any file of an attempt but
// its log, or anything hidden beside their outputs.
func (s *sandbox) checkTidy() {
	s.t.Helper()
	for path := range filesUnder(s.state) {
		if strings.Contains(path, "attempt_") && !strings.Contains(path, "/logs/") {
			s.t.Errorf("%s is left", path)
		}
	}
	for _, name := range s.list(".") {
		if name[0] == '.' || name[0] == '_' {
			s.t.Errorf("%s is left beside the output", name)
		}
	}
}

// untilOpen returns shell that waits until the sandbox has a file called "open".
func (s *sandbox) untilOpen() string {
	return fmt.Sprintf("until [ -e '%s' ]; do sleep 0.02; done", s.path("open"))
}

func TestRunNeedsNoSetUp(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	text := sampleText(1, 200_000)
	s.write("in", text)
	got := s.expect(0, "run", "wordcount", "--input", "in", "--output", "out", "-D", "io.sort.mv=1")

	checkText(t, "the output", s.output("out"), sequentialWordCount(text))
	if first, _, _ := strings.Cut(got.stderr, "\n"); !strings.Contains(first, "embedded") || got.stdout != "" {
		t.Errorf("want the first line of stderr to say that the job is embedded, and no stdout; got %v", got)
	}
	checkContains(t, strings.ReplaceAll(got.stderr, ",", ""), "did you mean io.sort.mb?", "SUCCEEDED in",
		fmt.Sprintf("input     %d records", strings.Count(text, "\n")),
		fmt.Sprintf("output    %d records in %s", strings.Count(s.output("out"), "\n"), s.path("out")))
	if want := []string{"_SUCCESS", "part-00000"}; !slices.Equal(s.list("out"), want) {
		t.Errorf("the output holds %q, want %q", s.list("out"), want)
	}
	s.checkTidy()

	jobs := s.jobs()
	if len(jobs) != 1 || jobs[0].Name != "wordcount" || jobs[0].State != "SUCCEEDED" {
		t.Fatalf("job list gave %+v", jobs)
	}
	if job := s.job(jobs[0].ID); job.Maps.Done != 1 || job.Reduces.Done != 1 || len(job.Attempts) != 2 {
		t.Errorf("after the run, job status gave %+v", job)
	}
	s.waitEvent(jobs[0].ID, "job-succeeded")
}

func TestBuiltinJobsMatchPlainPrograms(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	texts := []string{sampleText(2, 60_000), sampleText(3, 40_000)}
	paths := []string{s.write("in/a", texts[0]), s.write("in/b", texts[1])}
	text := texts[0] + texts[1]
	run := func(job string, flags ...string) string {
		s.run(append([]string{"run", job, "--input", "in", "--output", job, "--split-size", "32KiB", "--reducers", "3"}, flags...)...)
		return s.output(job)
	}

	run("wordcount")
	s.checkWordCount("wordcount", text)

	checkText(t, "sort's output", run("sort"), sortLines(text))
	for i, part := range s.parts("sort") {
		if len(part) < len(text)/6 {
			t.Errorf("part %d of 3 has only %d of %d bytes", i, len(part), len(text))
		}
	}

	var matches strings.Builder
	for line := range strings.Lines(text) {
		if strings.HasSuffix(line, "w1\n") {
			matches.WriteString(line)
		}
	}
	checkText(t, "grep's output", run("grep", "-D", "pattern=w1$", "--reducers", "0"), matches.String())

	holders := map[string]string{}
	for i, text := range texts {
		for _, word := range slices.Compact(slices.Sorted(strings.FieldsSeq(text))) {
			holders[word] += "\t" + paths[i]
		}
	}
	var index strings.Builder
	for word, files := range holders {
		index.WriteString(word + files + "\n")
	}
	checkText(t, "index's output", sortLines(run("index")), sortLines(index.String()))
}

func TestRunAUsersOwnJob(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("in", strings.Repeat("d\nx\nb\nc\ny\na\n", 100))
	s.write("wanted", "a b c d")
	flags := []string{buildJob(t, lookupJob), "--input", "in", "--reducers", "2"}

	got := s.expect(1, append([]string{"run", "--output", "out"}, flags...)...)
	checkContains(t, got.stderr, "cannot run", "open wanted")

	job := s.runJob(append(flags, "--file", "wanted", "--file", "./wanted", "--output", "out")...)
	want := []string{strings.Repeat("a\n", 100) + strings.Repeat("b\n", 100), strings.Repeat("c\n", 100) + strings.Repeat("d\n", 100)}
	if !slices.Equal(s.parts("out"), want) || job.Name != "lookup" {
		t.Errorf("the job %q wrote %q", job.Name, s.parts("out"))
	}
}

func TestRunRefusesBadInputAndChangesNothing(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("in", "a\n")
	s.write("taken/mine", "precious")
	s.write("tree/sub/file", "a\n")
	s.write("no-job", "#!/bin/sh\necho 'usage: no-job FILE' >&2\n")
	s.write("old-job", "#!/bin/sh\necho 'mrmini worker protocol 999' >&3\n")
	check(t, os.Truncate(s.write("huge", ""), 1<<30+1))
	check(t, os.Symlink("nowhere", s.path("dangling")))
	before := filesUnder(s.dir)

	for _, test := range []struct {
		args string // --input in and --output out are added if they are not here
		code int
		want []string
	}{
		{"wordcount --input missing", 1, []string{s.path("missing")}},
		{"wordcount --input in --input *.gz", 1, []string{"*.gz"}},
		{"wordcount --input tree", 1, []string{"--recursive"}},
		{"wordcount --input gs://bucket/key", 1, []string{"gs://"}},
		{"wordcount --input hdfs:///in", 1, []string{"cluster start"}},
		{"wordcount --output taken", 1, []string{s.path("taken"), "exists"}},
		{"wordcount --output taken --resume", 1, []string{s.path("taken"), "exists"}},
		{"wordcount --output dangling", 1, []string{"exists"}},
		{"wordcount --output in/out", 1, []string{"not a directory"}},
		{"wordcount -D io.sort.mb=lots", 2, []string{"io.sort.mb", "lots"}},
		{"wordcount -D mapred.mapper.class=My", 2, []string{"mapred.mapper.class"}},
		{"wordcount --reducers 10001", 2, []string{"--reducers", "10000"}},
		{"wordcount --compress rar", 2, []string{"--compress", "gzip"}},
		{"wordcount --input huge --split-size 1", 1, []string{"1000000"}},
		{"wordcount --detach", 2, []string{"cluster start"}},
		{"wordcount --cluster nowhere", 1, []string{"nowhere"}},
		{"wordcount --mapper cat", 2, []string{"either"}},
		{"wordcount in2", 2, []string{"its own --input"}},
		{"wordcont", 2, []string{"wordcount"}},
		{"grep", 1, []string{"-D pattern="}},
		{"./missing", 1, []string{"missing"}},
		{"./in", 1, []string{"cannot run ./in", "--mapper"}},
		{"./no-job", 1, []string{"worker.Main", "usage: no-job FILE"}},
		{"./old-job", 1, []string{"999", "rebuild"}},
		{"--mapper cat --file missing", 1, []string{"missing"}},
		{"--mapper cat --file huge", 1, []string{"huge", "1 GiB"}},
		{"--mapper cat --cmdenv novalue", 2, []string{"NAME=value"}},
		{"--mapper cat -D mapred.local.dir=in/dir", 1, []string{"mapred.local.dir", "in/dir"}},
	} {
		args := test.args
		for flag, value := range map[string]string{" --input ": "in", " --output ": "out"} {
			if !strings.Contains(args, flag) {
				args += flag + value
			}
		}
		got := s.expect(test.code, strings.Fields("run "+args)...)
		checkContains(t, strings.ReplaceAll(got.stderr, ",", ""), test.want...)
		if after := filesUnder(s.dir); !maps.Equal(after, before) {
			t.Fatalf("run %s changed the files from %v to %v", args, before, after)
		}
		if left, _ := filepath.Glob(filepath.Join(s.state, "*/*/*")); len(left) > 0 {
			t.Fatalf("run %s left %q", args, left)
		}
	}
}

func TestAnEmbeddedRunIsReachedFromAnotherTerminal(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("in", "a\n")
	check(t, os.Symlink(".", s.path("link")))
	args := []string{"run", "--mapper", "echo hello >&2; " + s.untilOpen() + "; cat", "--input", "in", "--output"}
	start := func(output string) (*background, string) {
		run := s.start(append(args, output)...)
		run.waitStderr("Started")
		jobs := s.jobs()
		return run, jobs[len(jobs)-1].ID
	}

	doomed, job := start("doomed")
	attempt := s.waitEvent(job, "attempt-started").Attempt
	waitUntil(t, "the running attempt's log shows", func() bool { return strings.Contains(s.try("job", "logs", attempt).stdout, "hello") })
	checkContains(t, s.expect(1, append(args, "link/doomed")...).stderr, "another run is writing "+s.path("doomed"))
	s.run("job", "kill", job)
	if got := doomed.wait(); got.code != 1 || !strings.Contains(got.stderr, "KILLED") || s.exists("doomed") {
		t.Errorf("the killed run ended with %v", got)
	}

	run, job := start("out")
	follow, wait := s.start("job", "events", job, "--follow"), s.start("job", "wait", job)
	waitUntil(t, "the events are followed", func() bool { return strings.Contains(follow.stdout.String(), "attempt-started") })
	s.write("open", "")
	for _, command := range []*background{run, wait, follow} {
		if got := command.wait(); got.code != 0 {
			t.Errorf("%q ended with %v", command.cmd.Args, got)
		}
	}
	checkText(t, "the followed events", follow.stdout.String(), s.run("job", "events", job))
	s.checkTidy()
}

func TestRunOnACluster(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--trackers", "1", "--datanodes", "0", "-D", "mapred.reduce.tasks=2")
	c.write("in", "b\na\n")
	args := []string{"run", "--mapper", c.untilOpen() + "; cat", "--input", "in", "--output"}

	// Ctrl-C leaves the job running, with its claim on the output.
	left := c.start(append(args, "left")...)
	left.waitStderr("Started")
	left.signal(os.Interrupt)
	got, job := left.wait(), c.jobs()[0].ID
	checkContains(t, got.stderr, "Running on the cluster in "+c.clusterDir, "mrmini job wait "+job, "mrmini job kill "+job)
	checkContains(t, c.expect(1, append(args, "left")...).stderr, job)

	detached := c.submit(append(args[1:], "detached")...)
	c.run("job", "kill", detached)
	c.expect(1, "job", "wait", detached)

	// A run that waits outlasts the JobTracker, and one that begins does not try to.
	waiting := c.start(append(args, "waited")...)
	waiting.waitStderr("Started")
	c.kill("jobtracker")
	waiting.waitStderr("the JobTracker does not answer")
	checkContains(t, c.expect(1, append(args, "refused")...).stderr, c.clusterDir+" is down", "cluster start")
	c.write("open", "")
	embedded := c.runJob(append(args[1:], "embedded", "--local")...)
	c.waitEnd(embedded.ID, "SUCCEEDED")
	c.restart("jobtracker")
	if got := waiting.wait(); got.code != 0 || !strings.Contains(got.stderr, "the JobTracker is back") {
		t.Errorf("the waiting run ended with %v", got)
	}

	c.waitEnd(job, "SUCCEEDED")
	checkText(t, "the output", sortLines(c.output("left")), "a\nb\n")
	if len(c.parts("waited")) != 2 || len(c.parts("embedded")) != 1 {
		t.Error("the cluster's number of reducers should be the default of its jobs alone")
	}
	if want := []string{"embedded", "in", "left", "open", "waited"}; !slices.Equal(c.list("."), want) {
		t.Errorf("the directory holds %q, want %q", c.list("."), want)
	}
	if len(c.jobs()) != 3 || len(c.jobs("--local")) != 1 {
		t.Errorf("the cluster lists %+v, and --local %+v", c.jobs(), c.jobs("--local"))
	}
}

func TestRunAndReplayOnHDFS(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--trackers", "1", "--datanodes", "1")
	text := sampleText(4, 20_000)
	c.run("fs", "put", c.write("in", text), "/in")
	args := []string{"run", "sort", "--input", "hdfs:///in", "--reducers", "2", "--output", "hdfs:///out"}
	job := c.runJob(args[1:]...)
	checkText(t, "the output", c.output("hdfs:///out"), sortLines(text))
	checkText(t, "the replay", c.run("job", "replay", job.Attempts[0].ID), text)
	checkContains(t, c.expect(1, args...).stderr, "hdfs:///out exists")
	c.kill("namenode")
	checkContains(t, c.expect(1, args...).stderr, "the NameNode is down")
}
