package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mrmini/mrmini/internal/base/diskspace"
	"github.com/mrmini/mrmini/internal/testutil/s3test"
)

// A brittleJob has four one-line maps, which run one at a time and note their lines. Until it is
// mended the last one fails, or waits if the job is to be killed.
type brittleJob struct {
	*sandbox
	home, out, id string
	args          []string
	said          string // by the run that did not succeed
}

const brittleOutput = "0\n1\n2\n3\n"

// oneAtATime makes it certain which tasks have finished when one fails.
var oneAtATime = []string{
	"-D", "mapreduce.job.running.map.limit=1", "-D", "mapreduce.job.running.reduce.limit=1", "-D", "mrmini.explain.limit=0",
	"-D", "mapred.map.tasks.speculative.execution=false", "-D", "mapred.reduce.tasks.speculative.execution=false",
}

// newBrittleJob takes an empty output for a local one.
func (s *sandbox) newBrittleJob(output string, flags ...string) *brittleJob {
	home, err := os.MkdirTemp(s.dir, "job")
	check(s.t, err)
	for n := range 4 {
		s.write(fmt.Sprint(home, "/in/", n), fmt.Sprintln(n))
	}
	s.write(home+"/map.sh", fmt.Sprintf("read -r n; echo $n >> '%s/ran'\n"+
		"until [ $n != 3 ] || [ -e '%[1]s/mended' ]; do [ -e '%[1]s/waits' ] || exit 3; sleep 0.02; done; echo $n\n", home))
	if output == "" {
		output = home + "/out"
	}
	return &brittleJob{sandbox: s, home: home, out: output, args: slices.Concat([]string{
		"run", "--mapper", "sh " + filepath.Base(home) + "/map.sh", "--input", home + "/in", "--output", output,
		"--split-size", "2", "--tries", "1",
	}, oneAtATime, flags)}
}

func (f *brittleJob) with(flags ...string) []string { return slices.Concat(f.args, flags) }

func (f *brittleJob) lastID() string {
	jobs := f.jobs()
	return jobs[len(jobs)-1].ID
}

func (f *brittleJob) fail() *brittleJob {
	f.t.Helper()
	f.said, f.id = f.expect(1, f.args...).stderr, f.lastID()
	return f.mend()
}

func (f *brittleJob) startToLastMap() *background {
	f.t.Helper()
	f.write(f.home+"/waits", "")
	run := f.start(f.args...)
	run.waitStderr("Started")
	f.id = f.lastID()
	f.waitJob(f.id, "three maps are done", func(job jobStatus) bool { return job.Maps.Done == 3 })
	return run
}

func (f *brittleJob) kill() *brittleJob {
	f.t.Helper()
	run := f.startToLastMap()
	f.run("job", "kill", f.id)
	f.said = run.wait().stderr
	return f.mend()
}

func (f *brittleJob) mend() *brittleJob {
	f.write(f.home+"/mended", "")
	return f
}

// followAdvice runs the command with --resume that a summary has printed, and returns its stderr.
func (s *sandbox) followAdvice(summary string) string {
	s.t.Helper()
	for line := range strings.Lines(summary) {
		if at := strings.Index(line, mrminiPath); at >= 0 && strings.Contains(line, "--resume") {
			got := s.launch(s.command("bash", "-c", line[at:])).wait()
			if got.code != 0 {
				s.t.Fatalf("%s ended with %v", line[at:], got)
			}
			return got.stderr
		}
	}
	s.t.Fatalf("no command resumes the job:\n%s", summary)
	return ""
}

// resumes follows the advice, which must run no finished map again.
func (f *brittleJob) resumes() {
	f.t.Helper()
	checkContains(f.t, f.said, "the work of 3 of 4 maps", "job rm "+f.id)
	checkContains(f.t, f.followAdvice(f.said), "Resuming "+f.id, "with 3 of 4 maps")
	f.checkRuns(1)
	f.waitEnd(f.id, "SUCCEEDED")
}

// startsAfresh wants the job, with some flags, to run all maps again for a reason.
func (f *brittleJob) startsAfresh(why string, flags ...string) {
	f.t.Helper()
	checkContains(f.t, f.expect(0, f.with(flags...)...).stderr, "Starting afresh", why)
	f.checkRuns(2)
}

// checkRuns checks how often the first three maps ran, and that only the output is left.
func (f *brittleJob) checkRuns(times int) {
	f.t.Helper()
	checkText(f.t, "the maps that ran", strings.ReplaceAll(f.read(f.home+"/ran"), "3\n", ""), strings.Repeat("0\n1\n2\n", times))
	if !strings.HasPrefix(f.out, "s3://") {
		checkText(f.t, "the output", f.output(f.out), brittleOutput)
	}
	f.waitFreed()
}

// work returns the job's local staging directory and its map output.
func (f *brittleJob) work() []string {
	paths, _ := filepath.Glob(f.home + "/.mrmini-*")
	for path := range filesUnder(f.state) {
		if strings.Contains(path, "/jobs/"+f.id+"/attempt_") {
			paths = append(paths, path)
		}
	}
	return paths
}

func (f *brittleJob) waitFreed() {
	f.t.Helper()
	if !eventually(f.t.Context(), func() bool { return f.work() == nil }) {
		f.t.Fatalf("%q is left", f.work())
	}
}

func (f *brittleJob) checkKept() *brittleJob {
	f.t.Helper()
	if f.work() == nil || f.keptUntil().IsZero() {
		f.t.Fatalf("%s keeps %q until %v", f.id, f.work(), f.keptUntil())
	}
	return f
}

func (f *brittleJob) keptUntil() time.Time {
	var job struct {
		Until time.Time `json:"resumable_until"`
	}
	decodeJSON(f.t, f.expectJSON("job", "status", f.id), &job)
	return job.Until
}

func TestAdviceResumesAFailedOrKilledJob(t *testing.T) {
	t.Parallel()
	embeddedAndOnCluster(t, func(s *sandbox) {
		s.newBrittleJob("", "--reducers", "0", "--").fail().resumes()
		s.newBrittleJob("", "--reducer", "cat").kill().resumes()
	})
}

func TestSlowAdviceResumesOtherJobs(t *testing.T) {
	t.Parallel()
	embeddedAndOnCluster(t, func(s *sandbox) {
		s.newBrittleJob("", "--reducers", "0").kill().resumes()
		s.newBrittleJob("", "--reducer", "cat").fail().resumes()
	})
}

func TestAJobThatFailedInAReduceKeepsTheOthers(t *testing.T) {
	t.Parallel()
	embeddedAndOnCluster(t, func(s *sandbox) {
		s.write("in", "a\nb\n") // one for each reducer
		note := fmt.Sprintf(">> '%s'", s.path("ran"))
		failed := s.expect(1, append([]string{
			"run", "--mapper", "echo map " + note + "; cat", "--reducers", "2", "--tries", "1", "--input", "in", "--output", "out",
			"--reducer", fmt.Sprintf("read -r key; echo $key %s; [ $key = a ] || [ -e '%s' ] && echo $key", note, s.path("mended")),
		}, oneAtATime...)...)
		s.write("mended", "")
		checkContains(s.t, s.followAdvice(failed.stderr), "1 of 1 map and 1 of 2 reduces done")
		checkText(s.t, "what ran", s.read("ran"), "map\na\nb\nb\n")
		checkText(s.t, "the output", s.output("out"), "a\nb\n")
	})
}

func TestSlowKeptWorkOutlastsTheJobTrackerOnEveryStore(t *testing.T) {
	t.Parallel()
	s := newSandbox(t).withBucket(s3test.Start(t))
	embedded := s.newBrittleJob(s.bucket.Path("out"), "--reducers", "0").fail()
	embedded.resumes()
	onS3 := map[string]string{"_SUCCESS": "", "part-00000": "0\n", "part-00001": "1\n", "part-00002": "2\n", "part-00003": "3\n"}
	s.checkBucket(onS3)
	s.removeOutput()

	c := s.startCluster("--trackers", "1", "--datanodes", "1")
	jobs := []*brittleJob{
		s.newBrittleJob("", "--reducer", "cat").fail(),
		s.newBrittleJob("hdfs:///kept/out", "--reducers", "0").kill(),
		s.newBrittleJob(s.bucket.Path("out"), "--reducers", "0").fail(),
	}
	freed := []*brittleJob{
		s.newBrittleJob("hdfs:///kept/freed", "--reducers", "0").fail(),
		s.newBrittleJob(s.bucket.Path("freed"), "--reducers", "0").fail(),
	}
	c.kill("jobtracker")
	c.restart("jobtracker")
	c.waitTracker("tracker-1", "healthy")
	for _, job := range jobs {
		job.resumes()
	}
	checkContains(t, s.fsRun("ls /kept"), ".mrmini-"+freed[0].id)
	for _, job := range freed {
		s.run("job", "rm", job.id)
	}
	s.checkBucket(onS3)
	if left := s.fsRun("ls /kept"); strings.Contains(left, ".mrmini-") {
		t.Errorf("hdfsmini still holds:\n%s", left)
	}
}

func TestAResumedJobKeepsToItsNewBudget(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	for n := range 4 {
		s.write(fmt.Sprint("in/", n), fmt.Sprintf("%d\nbad\n", n))
	}
	run := func(code int, budget string) string {
		s.write("ran", "")
		return s.expect(code, append([]string{
			"run", "--mapper", fmt.Sprintf(`echo "${map_input_file##*/}" >> '%s'; awk '/bad/ { exit 3 } { print }'`, s.path("ran")),
			"--format", "lines", "--reducers", "0", "--split-size", "6", "--input", "in", "--output", "out", "--resume",
			"--skip-bad-records", budget,
		}, oneAtATime...)...).stderr
	}
	checkContains(t, run(1, "2"), "3 bad records so far, past its budget of 2")
	checkContains(t, run(1, "1"), "3 bad records so far, past its budget of 1", "the work of 3 of 4 maps")
	checkText(t, "what ran within a lower budget", s.read("ran"), "")
	checkContains(t, run(0, "4"), "Resuming", "4 bad records")
	checkText(t, "the finished maps that ran", strings.ReplaceAll(s.read("ran"), "3\n", ""), "")
	checkText(t, "the output", s.output("out"), brittleOutput)
	checkText(t, "the skipped records", s.read("out/_skipped/records"), strings.Repeat("bad\n", 4))
}

func TestSlowAFailedJobThatHasChangedStartsAfresh(t *testing.T) {
	t.Parallel()
	embeddedAndOnCluster(t, func(s *sandbox) {
		f := s.newBrittleJob("", "--reducer", "cat").fail()
		s.write(f.home+"/map.sh", s.read(f.home+"/map.sh")+"# edited\n")
		f.startsAfresh("map.sh has changed", "--resume")

		f = s.newBrittleJob("", "--reducers", "0").fail()
		check(s.t, os.Chtimes(f.home+"/in/1", time.Time{}, time.Now().Add(time.Hour)))
		f.startsAfresh("since "+f.id+" failed, the input "+f.home+"/in/1 has changed", "--resume")

		f = s.newBrittleJob("", "--reducers", "0").fail()
		check(s.t, os.RemoveAll(f.home+"/.mrmini-"+f.id))
		f.startsAfresh("nothing is left of the work of "+f.id, "--resume")
	})
}

func TestKeptWorkIsFreedOnRequestAndByANewJob(t *testing.T) {
	t.Parallel()
	embeddedAndOnCluster(t, func(s *sandbox) {
		f := s.newBrittleJob("", "--reducer", "cat").fail().checkKept()
		if left := time.Until(f.keptUntil()); left < 167*time.Hour || left > 168*time.Hour {
			s.t.Errorf("the work is kept for %v, want a week", left)
		}
		s.run("job", "rm", f.id)
		f.waitFreed()

		f = s.newBrittleJob("", "--reducer", "cat").fail().checkKept()
		f.startsAfresh("the failed " + f.id + " is discarded, since --resume was not given")
	})
}

func TestSomeJobsKeepNothing(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	for _, flags := range [][]string{{"-D", "mrmini.resume.retain=0"}, {"--output", "-"}} {
		f := s.newBrittleJob("", append(flags, "--reducer", "cat")...).fail()
		if strings.Contains(f.said, "--resume") || f.work() != nil || !f.keptUntil().IsZero() {
			t.Errorf("with %q, %q is left, and the job says:\n%s", flags, f.work(), f.said)
		}
	}
	f := s.newBrittleJob("", "-D", "mrmini.resume.retain=0")
	run := f.startToLastMap()
	run.signal(os.Interrupt)
	if said := run.wait().stderr + s.job(f.id).Waiting; strings.Contains(said, "--resume") {
		t.Errorf("an interrupted job promises work that it does not keep:\n%s", said)
	}
	s.run("run", "wordcount", "--input", f.home+"/in", "--output", "other")
	f.waitFreed()
}

func TestSlowKeptWorkExpires(t *testing.T) {
	t.Parallel()
	embeddedAndOnCluster(t, func(s *sandbox) {
		lasting := s.newBrittleJob("", "--reducer", "cat").fail()
		brief := s.newBrittleJob("", "--reducer", "cat", "-D", "mrmini.resume.retain=1s").fail()
		until := brief.keptUntil()
		waitUntil(s.t, "its time is up", func() bool { return time.Now().After(until) })
		s.run("run", "wordcount", "--input", brief.home+"/in", "--output", "other") // An embedded job has no daemon to do it.
		brief.waitFreed()
		lasting.checkKept()
	})
}

func TestARunThatIsShortOfRoomFreesKeptWork(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	f := s.newBrittleJob("", "--reducer", "cat").fail()
	s.run("run", "wordcount", "--input", f.home+"/in", "--output", "roomy")
	f.checkKept()

	free, err := diskspace.Free(s.dir)
	check(t, err)
	// The tracker has enough, but not twice that.
	got := s.expect(0, "run", "wordcount", "--input", f.home+"/in", "--output", "cramped",
		"-D", fmt.Sprint("mapred.local.dir.minspacestart=", free/10*7))
	checkContains(t, got.stderr, "a disk is nearly full, so the work that "+f.id+" kept for "+f.out+" was removed")
	f.waitFreed()
}

func TestSlowAFullTrackerFreesKeptWorkOnlyForARunningJob(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 1)
	f := c.newBrittleJob("", "--reducer", "cat").fail()
	c.kill("tracker-1")
	full := c.start("tasktracker", "--name", "full", "-D", "mapred.local.dir="+c.path("full"), "-D", "mapred.local.dir.minspacestart=1000000GiB")
	c.waitTracker("full", "blacklisted")
	f.checkKept()

	id := c.submit("wordcount", "--input", f.home+"/in", "--output", "counts")
	checkContains(t, c.waitEvent(id, "room-made").Text, f.id, f.out)
	full.signal(os.Kill)
	c.restart("tracker-1")
	c.waitEnd(id, "SUCCEEDED")
	f.waitFreed()
	f.startsAfresh(f.id, "--resume")
}

func TestADryRunTellsOfTheLastJobAndLeavesItsWork(t *testing.T) {
	t.Parallel()
	embeddedAndOnCluster(t, func(s *sandbox) {
		f := s.newBrittleJob("", "--reducers", "0")
		checkContains(s.t, s.run(f.with("--dry-run")...), "Would run 4 maps and 0 reduces on 4 input files", "map 3: "+f.home+"/in/3")
		if jobs, names := s.jobs(), s.list(f.home); len(jobs) > 0 || !slices.Equal(names, []string{"in", "map.sh"}) {
			s.t.Fatalf("after a dry run there are the jobs %v and the files %q", jobs, names)
		}
		run := f.startToLastMap()
		checkContains(s.t, s.expect(1, f.with("--dry-run")...).stderr, f.id+" is running, and will write "+f.out)
		s.run("job", "kill", f.id)
		f.said = run.wait().stderr

		checkContains(s.t, s.run(f.with("--dry-run")...), "Would start afresh: the killed "+f.id+" is discarded")
		checkContains(s.t, s.run(f.with("--dry-run", "--resume")...), "Would resume "+f.id, "3 of 4 maps")
		f.mend().resumes()
		checkContains(s.t, s.expect(1, f.with("--dry-run")...).stderr, "exists")
	})
}
