package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// These tests are of what surrounds a job's program: its files, its TMPDIR, its stderr
// and the processes that it starts.

func TestAGoJobHasItsFilesAndAShortTMPDIRAtSubmitToo(t *testing.T) {
	t.Parallel()
	program := buildJob(t, "./internal/e2e/testdata/shipped")
	c := startCluster(t, "--trackers", "1", "--datanodes", "1")
	c.write("in", "a\nb\n")
	c.write("f", "1")
	c.write("z", "2")
	c.run("fs", "put", c.write("remote", "3"), "/remote")
	if got := c.launch(c.command("tar", "-czf", "lib.tgz", "f")).wait(); got.code != 0 {
		t.Fatal(got)
	}
	long := c.path(strings.Repeat("d", 120))
	check(t, os.Mkdir(long, 0o700))
	c.env = append(c.env, "TMPDIR="+long)
	c.runJob(program, "--archive", "lib.tgz#lib", "--file", "z#sub/dir/y", "--file", "hdfs:///remote#r",
		"-D", "read=lib/f,sub/dir/y,r", "--reducers", "2", "--input", "in", "--output", "out")
	checkText(t, "the output", c.output("out"), "123a\t1\n123b\t1\n")
	if left := c.list(long); len(left) > 0 {
		t.Errorf("the run at submit left %v", left)
	}
}

func TestStderrOfWinnersIsReported(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 1)
	c.write("in", "a\nb\n")
	const mapper = `read -r line; echo "no $line in ${mapred_task_id##*_}" >&2; [[ $mapred_task_id != *_0 ]]`
	got := c.expect(0, "run", "--quiet", "--json", "--mapper", mapper, "-D", "mrmini.input.format=n-line",
		"--input", "in", "--output", "out")
	var job struct {
		ID     string
		Stderr struct {
			Commands int
			Samples  []struct{ Attempt, Text string }
		}
	}
	decodeJSON(t, got.stdout, &job)
	if job.Stderr.Commands != 2 || len(job.Stderr.Samples) != 2 {
		t.Errorf("got %+v, want two commands and a sample of each", job.Stderr)
	}
	c.restart("jobtracker")
	for _, text := range []string{got.stderr, c.run("job", "status", job.ID), c.expect(0, "job", "wait", job.ID).stderr} {
		checkContains(t, text, "2 commands wrote on stderr", c.path("in")+": no a in 1\n", ": no b in 1\n")
	}
}

func TestAnAttemptThatIsKilledLeavesNothing(t *testing.T) {
	t.Parallel()
	for _, victim := range []string{"worker", "run", "Ctrl-C"} {
		t.Run(victim, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			mapper := fmt.Sprintf(`setsid -f sleep 600; echo $PPID "$TMPDIR" >%s; timeout 600 sleep 600`, s.path("facts"))
			run := s.start("run", "--mapper", mapper, "--input", s.write("in", "a\n"), "--output", "out",
				"-D", "mapred.map.max.attempts=1")
			waitUntil(t, "both sleep", func() bool {
				lines := slices.Collect(maps.Values(s.processes()))
				return len(slices.DeleteFunc(lines, func(line string) bool { return line != "sleep 600" })) == 2
			})
			worker, tempDir, _ := strings.Cut(strings.TrimSpace(s.read("facts")), " ")
			if place, _ := filepath.EvalSymlinks(tempDir); len(tempDir) > 40 || !strings.HasPrefix(place, s.state) {
				t.Errorf("TMPDIR is %s, at %s; want a short path to the run's local directory", tempDir, place)
			}
			switch victim {
			case "worker":
				pid, err := strconv.Atoi(worker)
				check(t, err)
				check(t, syscall.Kill(pid, syscall.SIGKILL))
			case "run":
				run.signal(syscall.SIGKILL)
			default:
				run.signal(syscall.SIGINT)
			}
			run.wait()
			s.checkNoProcesses()
			waitUntil(t, "the way to TMPDIR is gone", func() bool {
				_, err := os.Lstat(filepath.Dir(filepath.Dir(tempDir)))
				return err != nil
			})
		})
	}
}
