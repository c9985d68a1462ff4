package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A halfRun is an embedded job of six one-line maps, which is held up after
// three of them. Each map notes its line in the file "ran" as it starts.
type halfRun struct {
	*sandbox
	args []string
	id   string
}

func newHalfRun(t *testing.T, flags ...string) *halfRun {
	s := newSandbox(t)
	s.env = append(s.env, "GOMAXPROCS=2")
	for n := range 6 {
		s.write(fmt.Sprint("in/", n), fmt.Sprintln(n))
	}
	s.write("map.sh", fmt.Sprintf("read -r n; echo $n >> '%s'; [ $n -lt 3 ] || %s; printf 'key\\t%%s\\n' $n\n", s.path("ran"), s.untilOpen()))
	return &halfRun{sandbox: s, args: append([]string{"run", "--mapper", "sh 'map.sh'", "--input", "in", "--output", "out", "--split-size", "2"}, flags...)}
}

const halfRunOutput = "key\t0\nkey\t1\nkey\t2\nkey\t3\nkey\t4\nkey\t5\n"

func (h *halfRun) startToHalfWay() *background {
	h.t.Helper()
	run := h.start(h.args...)
	run.waitStderr("Started")
	jobs := h.jobs()
	h.id = jobs[len(jobs)-1].ID
	h.waitJob(h.id, "three maps are done", func(job jobStatus) bool { return job.Maps.Done == 3 })
	return run
}

// interrupt starts the run, and signals it half-way.
func (h *halfRun) interrupt(signal os.Signal) outcome {
	h.t.Helper()
	run := h.startToHalfWay()
	run.signal(signal)
	got := run.wait()
	h.checkNoProcesses()
	return got
}

// finish lets the run go to its end, and returns its stderr.
func (h *halfRun) finish(flags ...string) string {
	h.t.Helper()
	h.write("open", "")
	return h.expect(0, append(slices.Clip(h.args), flags...)...).stderr
}

// checkEarlyMapsRan checks the output, and how often the first three maps ran.
func (h *halfRun) checkEarlyMapsRan(times int) {
	h.t.Helper()
	checkText(h.t, "the output", h.output("out"), halfRunOutput)
	for _, n := range []string{"0", "1", "2"} {
		if got := strings.Count(h.read("ran"), n); got != times {
			h.t.Errorf("map %s ran %d times, want %d", n, got, times)
		}
	}
	h.checkTidy()
}

func TestResumeAfterAKillRunsNoFinishedMapTwice(t *testing.T) {
	t.Parallel()
	h := newHalfRun(t)
	h.interrupt(syscall.SIGKILL)
	if h.exists("out") {
		t.Fatal("half a run has an output")
	}

	// Neither looking at the job nor a refused command may spoil it.
	for _, job := range []jobStatus{h.jobs()[0], h.job(h.id)} {
		checkContains(t, job.Waiting, "--resume")
	}
	checkContains(t, h.expect(1, "job", "wait", h.id).stderr, "--resume")
	checkContains(t, h.expect(1, "job", "events", h.id, "--follow").stdout, "attempt-succeeded")
	checkText(t, "the replay", h.run("job", "replay", h.job(h.id).Attempts[0].ID), "key\t0\n")
	h.write("ran", "0\n1\n2\n")
	checkContains(t, h.run(append(slices.Clip(h.args), "--resume", "--dry-run")...), "Would resume "+h.id)
	h.expect(1, append(slices.Clip(h.args), "--input", "mistyped")...)
	h.write("out", "in the way")
	checkContains(t, h.expect(1, append(slices.Clip(h.args), "--resume")...).stderr, "exists")
	check(t, os.Remove(h.path("out")))

	checkContains(t, h.finish("--resume"), "Resuming "+h.id, "3 of 6 maps")
	h.checkEarlyMapsRan(1)
}

func TestCtrlCPrintsTheCommandThatResumes(t *testing.T) {
	t.Parallel()
	h := newHalfRun(t, "--name", "it's\t$mine", "-D", "mapred.local.dir=disk1,disk2")
	got := h.interrupt(os.Interrupt)
	lines := strings.Split(strings.TrimSpace(got.stderr), "\n")
	if got.code != 1 {
		t.Errorf("the interrupted run ended with %v", got)
	}
	h.write("open", "")
	if got := h.launch(h.command("bash", "-c", lines[len(lines)-1])).wait(); got.code != 0 || !strings.Contains(got.stderr, "Resuming "+h.id) {
		t.Fatalf("%s ended with %v", lines[len(lines)-1], got)
	}
	h.checkEarlyMapsRan(1)
}

func TestResumeKeepsFinishedReduces(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("in", "a\nb\n") // one for each reducer
	reducer := fmt.Sprintf("read -r key; echo $key >> '%s'; [ $key = a ] || %s; echo $key", s.path("ran"), s.untilOpen())
	args := []string{"run", "--reducer", reducer, "--reducers", "2", "--input", "in", "--output", "out", "--resume"}
	run := s.start(args...)
	run.waitStderr("Started")
	s.waitJob(s.jobs()[0].ID, "a reduce is done", func(job jobStatus) bool { return job.Reduces.Done == 1 })
	run.signal(syscall.SIGKILL)
	checkContains(t, run.wait().stderr, "Starting afresh: there is no unfinished job")

	s.write("open", "")
	checkContains(t, s.expect(0, args...).stderr, "1 of 2 reduces")
	if got := s.output("out"); got != "a\nb\n" || strings.Count(s.read("ran"), "a") != 1 {
		t.Errorf("the output is %q, after reducers ran on %q", got, s.read("ran"))
	}

	check(t, os.RemoveAll(s.path("out")))
	checkContains(t, s.expect(0, args...).stderr, "Starting afresh")
	checkText(t, "the second output", s.output("out"), "a\nb\n")
}

func TestAChangedRunStartsAfreshAndSaysWhy(t *testing.T) {
	t.Parallel()
	// Each case makes a change, and returns the flags to add and the reason to expect.
	for name, change := range map[string]func(*halfRun) (flags []string, why string){
		"input": func(h *halfRun) ([]string, string) {
			check(h.t, os.Chtimes(h.path("in/1"), time.Time{}, time.Now().Add(time.Hour)))
			return []string{"--resume"}, "the input " + h.path("in/1") + " has changed"
		},
		"script": func(h *halfRun) ([]string, string) {
			h.write("map.sh", h.read("map.sh")+"# edited\n")
			return []string{"--resume"}, "the shipped file map.sh has changed"
		},
		"setting": func(*halfRun) ([]string, string) {
			return []string{"--resume", "-D", "mapred.local.dir=disk"}, "the setting mapred.local.dir is new"
		},
		"no flag": func(*halfRun) ([]string, string) { return nil, "--resume was not given" },
	} {
		t.Run(name, func(t *testing.T) {
			h := newHalfRun(t)
			h.interrupt(syscall.SIGKILL)
			flags, why := change(h)
			checkContains(t, h.finish(flags...), "Starting afresh", why)
			h.checkEarlyMapsRan(2)
			h.waitEnd(h.id, "KILLED")
		})
	}
}

func TestAdviceForARunWithADoubtKeepsItsWork(t *testing.T) {
	t.Parallel()
	const trust = "mrmini.trust.unseen=true"
	h := newHalfRun(t, "--reducer", "eval cat")
	checkContains(t, h.interrupt(os.Interrupt).stderr, "uses eval", "--resume -D "+trust)
	checkContains(t, h.expect(0, "job", "status", h.id).stdout, trust)
	checkContains(t, h.finish("--resume", "-D", trust), "Resuming")
	h.checkEarlyMapsRan(1)
}

// A reboot can lose or tear whatever was not synced.
func TestResumeRemakesMapOutputThatWasLost(t *testing.T) {
	t.Parallel()
	h := newHalfRun(t)
	h.interrupt(syscall.SIGKILL)
	for path, size := range filesUnder(h.state) {
		if strings.Contains(path, "/local/") && size > 0 {
			check(t, os.WriteFile(path, make([]byte, size), 0o600))
		}
	}
	checkContains(t, h.finish("--resume"), "Resuming")
	h.checkEarlyMapsRan(2)
}

func TestResumeStartsAfreshIfStagedOutputWasRemoved(t *testing.T) {
	t.Parallel()
	h := newHalfRun(t, "--reducers", "0", "--output", "results/out")
	h.interrupt(syscall.SIGKILL)
	check(t, os.RemoveAll(h.path("results")))
	checkContains(t, h.finish("--resume"), "Starting afresh")
	checkText(t, "the output", h.output("results/out"), halfRunOutput)
}

func TestAnInterruptedJobCanBeKilled(t *testing.T) {
	t.Parallel()
	h := newHalfRun(t)
	h.interrupt(os.Interrupt)
	h.run("job", "kill", h.id)
	h.waitEnd(h.id, "KILLED")
	h.run("job", "rm", h.id)
	h.checkTidy()
	checkContains(t, h.finish("--resume"), "Starting afresh")
	h.checkEarlyMapsRan(2)
}

func TestAbandonedStateExpires(t *testing.T) {
	t.Parallel()
	h := newHalfRun(t, "-D", "mapred.local.dir=disk")
	h.interrupt(syscall.SIGKILL)
	abandoned, _ := filepath.Glob(filepath.Join(h.state, "mrmini/embedded/*"))
	runAfter := func(age time.Duration, output string) {
		check(t, os.Chtimes(abandoned[0], time.Time{}, time.Now().Add(-age)))
		h.run("run", "wordcount", "--input", "in", "--output", output)
	}

	if runAfter(6*24*time.Hour, "sixth-day"); len(h.jobs()) != 2 {
		t.Fatalf("after six days the jobs are %+v, want both", h.jobs())
	}
	if runAfter(8*24*time.Hour, "eighth-day"); h.exists(abandoned[0]) || len(h.list("disk")) > 0 || len(h.jobs()) != 2 {
		t.Errorf("after eight days the jobs are %+v, and the local directory holds %q", h.jobs(), h.list("disk"))
	}
	h.checkTidy()
}

func TestARunWithoutADiskStopsAndCanBeResumed(t *testing.T) {
	t.Parallel()
	h := newHalfRun(t, "-D", "mapred.local.dir=disk")
	run := h.startToHalfWay()
	check(t, os.Rename(h.path("disk"), h.path("unplugged")))
	h.write("disk", "")
	got := run.wait()
	if checkContains(t, got.stderr, "tasks cannot run here", h.path("disk"), "--resume\n"); got.code != 1 {
		t.Errorf("the run ended with %v", got)
	}

	check(t, os.Remove(h.path("disk")))
	checkContains(t, h.finish("--resume"), "Resuming")
	checkText(t, "the output", h.output("out"), halfRunOutput)
}

func TestOneOfManyRunsForAnOutputGoesAhead(t *testing.T) {
	t.Parallel()
	h := newHalfRun(t)
	var runs []*background
	for range 4 {
		runs = append(runs, h.start(h.args...))
	}
	waitUntil(t, "all runs but one have ended", func() bool {
		return len(slices.DeleteFunc(slices.Clone(runs), (*background).ended)) <= 1
	})
	h.write("open", "")
	refused := 0
	for _, run := range runs {
		if got := run.wait(); got.code != 0 {
			checkContains(t, got.stderr, "another run is writing")
			refused++
		}
	}
	if refused != 3 {
		t.Errorf("%d of 4 runs were refused, want 3", refused)
	}
	h.checkEarlyMapsRan(1)
}
