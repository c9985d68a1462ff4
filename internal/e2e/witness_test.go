package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// witnessScript is the mapper and the reducer of a witness. A hook is shell code
// that runs before the script passes its input on. It can use:
//
//	$task      m0, m1, ..., r0, ...
//	$try       the attempt's number, from 0
//	$tracker   the name of its tracker
//	hold GATE  wait until the test opens that gate
const witnessScript = `#!/bin/bash
IFS=_ read -r _ _ _ kind index try <<<"$mapreduce_task_attempt_id"
task=$kind$((10#$index))
[[ $PWD =~ /(tracker-[0-9]+)/ ]] && tracker=${BASH_REMATCH[1]}
hold() { until [ -e "${0%%/*}/$1" ]; do sleep 0.05; done; }
echo "$task $try $tracker" >>"${0%%/*}/runs"
%s
exec cat
`

// A witness is a job whose tasks record their own runs, and wait at gates. So a
// test can strike at an exact point, and count what ran without asking mrmini.
type witness struct {
	*testCluster
	home    string // of its script, gates and record
	input   string
	args    []string // of "mrmini run"
	out, id string
}

const (
	recordsPerMap = 20
	recordSize    = len("00000\n")
)

// Flags for witnesses.
var (
	// defaults undoes what newWitness changes.
	defaults = []string{"-D", "mapred.map.tasks.speculative.execution=true", "-D", "mapred.reduce.tasks.speculative.execution=true", "-D", "mrmini.explain.limit=15s"}
	// lateReducers keeps all map output needed until the last map is done.
	lateReducers = []string{"-D", "mapred.reduce.slowstart.completed.maps=1"}
)

// startSmallCluster starts trackers with one slot of each kind, and no hdfsmini.
func startSmallCluster(t testing.TB, trackers int, flags ...string) *testCluster {
	t.Helper()
	return newSandbox(t).startSmallCluster(trackers, flags...)
}

func (s *sandbox) startSmallCluster(trackers int, flags ...string) *testCluster {
	s.t.Helper()
	shape := []string{"--trackers", fmt.Sprint(trackers), "--datanodes", "0", "--map-slots", "1", "--reduce-slots", "1"}
	return s.startCluster(append(shape, flags...)...)
}

// newWitness prepares a job with one reducer. Speculation and the search for a
// bad record are off, since both run tasks again. Later flags win.
func (c *testCluster) newWitness(maps int, hook string, flags ...string) *witness {
	c.t.Helper()
	home, err := os.MkdirTemp(c.dir, "witness")
	check(c.t, err)
	var input strings.Builder
	for i := range maps * recordsPerMap {
		fmt.Fprintf(&input, "%05d\n", i)
	}
	w := &witness{testCluster: c, home: home, input: input.String(), out: home + "/out"}
	c.write(home+"/runs", "")
	script := "'" + c.write(home+"/witness", fmt.Sprintf(witnessScript, hook)) + "'"
	w.args = append([]string{
		"--mapper", script, "--reducer", script, "--input", c.write(home+"/in", w.input), "--output", w.out,
		"--split-size", fmt.Sprint(recordsPerMap * recordSize), "-D", "mrmini.explain.limit=0",
		"-D", "mapred.map.tasks.speculative.execution=false", "-D", "mapred.reduce.tasks.speculative.execution=false",
	}, flags...)
	return w
}

func (c *testCluster) submitWitness(maps int, hook string, flags ...string) *witness {
	c.t.Helper()
	w := c.newWitness(maps, hook, flags...)
	w.id = c.submit(w.args...)
	return w
}

// holdMapsFrom is a hook in which the maps from an index on wait at gate "maps".
func holdMapsFrom(index int) string {
	return fmt.Sprintf(`if [[ $kind = m ]] && ((${task#m} >= %d)); then hold maps; fi`, index)
}

func (w *witness) open(gate string) { w.write(filepath.Join(w.home, gate), "") }

// A taskRun is one start of a witness's script.
type taskRun struct {
	task    string
	try     int
	tracker string
}

// runs returns, in order of starting, the runs of the tasks that match a glob.
func (w *witness) runs(tasks string) (runs []taskRun) {
	for line := range strings.Lines(w.read(w.home + "/runs")) {
		var run taskRun
		_, err := fmt.Sscanf(line, "%s %d %s\n", &run.task, &run.try, &run.tracker)
		if matches, _ := filepath.Match(tasks, run.task); err == nil && matches {
			runs = append(runs, run)
		}
	}
	return runs
}

// waitRuns waits until there are at least n such runs.
func (w *witness) waitRuns(tasks string, n int) []taskRun {
	w.t.Helper()
	if !eventually(w.t.Context(), func() bool { return len(w.runs(tasks)) >= n }) {
		w.t.Fatalf("%s never ran %d times: %v\n%s", tasks, n, w.runs("*"), w.run("job", "events", w.id))
	}
	return w.runs(tasks)
}

func (w *witness) waitMapsDone(n int) {
	w.t.Helper()
	w.waitJob(w.id, fmt.Sprint(n, " maps were done"), func(job jobStatus) bool { return job.Maps.Done >= n })
}

// tasksOn returns the distinct tasks that have run on a tracker.
func tasksOn(runs []taskRun, tracker string) (tasks []string) {
	for _, run := range runs {
		if run.tracker == tracker && !slices.Contains(tasks, run.task) {
			tasks = append(tasks, run.task)
		}
	}
	return tasks
}

func trackersOf(runs []taskRun) (trackers []string) {
	for _, run := range runs {
		trackers = append(trackers, run.tracker)
	}
	slices.Sort(trackers)
	return slices.Compact(trackers)
}

// succeeds waits for the job, whose output must hold each record exactly once.
func (w *witness) succeeds() jobStatus {
	w.t.Helper()
	job := w.waitEnd(w.id, "SUCCEEDED")
	checkText(w.t, "the output", sortLines(w.output(w.out)), w.input)
	return job
}

// checkMapRuns wants the named maps to have run twice, and all others once.
func (w *witness) checkMapRuns(twice ...string) {
	w.t.Helper()
	for i := range len(w.input) / recordSize / recordsPerMap {
		task, want := fmt.Sprint("m", i), 1
		if slices.Contains(twice, task) {
			want = 2
		}
		if got := w.runs(task); len(got) != want {
			w.t.Fatalf("%s has the runs %v, want %d\n%s", task, got, want, w.run("job", "events", w.id))
		}
	}
}

// checkEvents wants the job's events to include these kinds, in this order.
func (w *witness) checkEvents(kinds ...string) {
	w.t.Helper()
	missing := kinds
	for _, event := range w.events(w.id) {
		if len(missing) > 0 && event.Kind == missing[0] {
			missing = missing[1:]
		}
	}
	if len(missing) > 0 {
		w.t.Errorf("the events lack %s of %q:\n%s", missing[0], kinds, w.run("job", "events", w.id))
	}
}

func (w *witness) checkCounter(name string, want int) {
	w.t.Helper()
	if got := w.job(w.id).counter(name); got != int64(want) {
		w.t.Errorf("%s is %d, want %d\n%s", name, got, want, w.run("job", "events", w.id))
	}
}

// localFiles returns what matches a glob in any tracker's local directories.
func (c *testCluster) localFiles(pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(c.clusterDir, "data", "*", "local-*", pattern))
	check(c.t, err)
	return paths
}

// mapOutputs is the glob of finished map output in a local directory.
const mapOutputs = "jobs/*/attempt_*[0-9]"

// scriptsRunning counts the processes of the witness's script.
func (w *witness) scriptsRunning() (n int) {
	for _, commandLine := range w.processes() {
		if strings.Contains(commandLine, w.home+"/witness") {
			n++
		}
	}
	return n
}

// waitClean waits until nothing is left of the job but its output and logs.
func (w *witness) waitClean() {
	w.t.Helper()
	waitUntil(w.t, "its processes are gone", func() bool { return w.scriptsRunning() == 0 })
	waitUntil(w.t, "its intermediate files are gone", func() bool { return w.localFiles("jobs/"+w.id) == nil })
	if hidden, _ := filepath.Glob(w.home + "/.*"); hidden != nil {
		w.t.Errorf("%q is left beside the output", hidden)
	}
}

// free is waitClean for a job that has not succeeded. Its processes must go by themselves.
func (w *witness) free() {
	w.t.Helper()
	waitUntil(w.t, "its processes are gone", func() bool { return w.scriptsRunning() == 0 })
	w.run("job", "rm", w.id)
	w.waitClean()
}
