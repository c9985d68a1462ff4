package scheduler_test

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/commit"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/jobtracker/internal/scheduler"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// TestTranscripts plays each story in testdata against the scheduler and a real
// journal. `go test -rewrite` writes the answers anew; check them by reading.
//
// Attempts go by short names: m2.1 is the second attempt of map 2, and 2/r0.0
// belongs to the second job. An answer lists events, and orders as "tracker <- order".
func TestTranscripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		w := newWorld(t)
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			command := commands[d.Cmd]
			if command == nil {
				d.Fatalf(t, "unknown command %q", d.Cmd)
			}
			if w.scheduler != nil {
				w.scheduler.Advance(w.now)
			}
			command(w, line{t, d})
			w.settle()
			return w.transcript()
		})
	})
}

var commands = map[string]func(*world, line){
	// The JobTracker. Settings are given below the command.
	"start":   func(w *world, l line) { w.start(l.settings(), false) },
	"restart": func(w *world, l line) { w.start(l.settings().Over(w.settings), false) },
	"elect":   func(w *world, _ line) { w.start(w.settings, true) },
	"pause":   func(w *world, l line) { w.now = w.now.Add(l.duration()) },
	"wait":    func(w *world, l line) { w.wait(l.duration()) },
	"hosts": func(w *world, l line) {
		w.scheduler.SetHosts(scheduler.Hosts{Allow: l.list("allow"), Deny: l.list("deny")})
	},

	// Jobs. After hold, each slow step waits for a work-done or a held-up.
	"submit": submit,
	"kill":   func(w *world, l line) { w.scheduler.Kill(w.job(l.number("job", 1))) },
	"resume": resume,
	"free":   func(w *world, l line) { w.scheduler.Free(w.job(l.number("job", 1)), "a user asked") },
	"hold":   func(w *world, _ line) { w.holdWork = true },
	"work-done": func(w *world, l line) {
		var failure error
		if l.d.Input != "" {
			failure = errors.New(l.d.Input)
		}
		w.scheduler.WorkDone(w.job(l.number("job", 1)), failure)
	},
	"held-up": func(w *world, l line) {
		cause := errors.New(l.d.Input)
		if l.text("disk") == "full" {
			cause = errkind.Mark(scheduler.ErrDiskFull, cause)
		}
		w.scheduler.WorkWaitsForStorage(w.job(l.number("job", 1)), cause)
	},
	"status":   status,
	"trackers": trackers,
	"slots": func(w *world, _ line) {
		for _, t := range w.scheduler.Trackers() {
			w.print("%s: %d of %d map slots are busy", t.Name, t.RunningMaps, t.MapSlots)
		}
	},

	// Trackers.
	"boot": onTrackers(func(w *world, l line, t *fakeTracker) {
		if l.d.HasArg("host") {
			t.registration.Host = "host-" + l.text("host")
		}
		w.boot(t, l.number("maps", 1), l.number("reduces", 1), !l.d.HasArg("wiped"))
	}),
	"disconnect": onTrackers(func(w *world, _ line, t *fakeTracker) { w.disconnect(t) }),
	"connect":    onTrackers(func(w *world, _ line, t *fakeTracker) { w.connect(t) }),
	"freeze":     onTrackers(func(_ *world, _ line, t *fakeTracker) { t.frozen = true }),
	"thaw":       onTrackers(func(w *world, _ line, t *fakeTracker) { w.thaw(t) }),
	"health": onTrackers(func(w *world, l line, t *fakeTracker) {
		t.unhealthy = l.d.Input
		w.beat(t)
	}),
	"has-files": onTrackers(func(w *world, l line, t *fakeTracker) { t.jobs[w.job(l.number("job", 1)).String()] = true }),
	"disk-fills": onTrackers(func(w *world, _ line, t *fakeTracker) {
		w.send(t, &pb.Heartbeat{Dirs: []*pb.LocalDir{{Path: "/local", Problem: "it is full", Full: true}}})
	}),

	// Hosts, by the names of their trackers.
	"drain":   setDraining(true),
	"undrain": setDraining(false),
	"forget": onTrackers(func(w *world, _ line, t *fakeTracker) {
		if err := w.scheduler.Forget(t.registration.Host); err != nil {
			w.print("refused: %v", err)
		}
	}),
	"nodes": nodes,

	// Attempts.
	"succeed": onAttempts(succeed),
	"fail": onAttempts(func(w *world, l line, t *fakeTracker, name string) {
		scope := pb.Failure_Scope(pb.Failure_Scope_value[l.text("scope")])
		failure := &pb.Failure{Message: "exit status 1", Scope: scope}
		if l.text("program") == "missing" {
			failure.Message, failure.Kind, failure.Hint = "exit status 127", pb.Failure_CANNOT_RUN, "install it"
		}
		w.finish(t, name, &pb.Result{State: pb.State_FAILED, Failure: failure, Skipped: skippedBy(l, name), Suspects: suspects(l)})
	}),
	"agree": onAttempts(func(w *world, _ line, t *fakeTracker, name string) {
		w.finish(t, name, &pb.Result{State: pb.State_SUCCEEDED, CheckedOnly: true, Suspects: w.launches[name].Suspects})
	}),
	"lose": onAttempts(func(w *world, l line, t *fakeTracker, name string) {
		failure := &pb.Failure{Message: cmp.Or(l.d.Input, "input/output error")}
		if l.text("disk") == "full" {
			failure.Kind = pb.Failure_DISK_FULL
		}
		w.finish(t, name, &pb.Result{State: pb.State_LOST, Failure: failure})
	}),
	"progress": onAttempts(progress),
	"disk-loses": onAttempts(func(w *world, _ line, t *fakeTracker, name string) {
		delete(t.outputs, name)
		w.send(t, &pb.Heartbeat{LostOutputs: []string{name}})
	}),
}

func onTrackers(do func(*world, line, *fakeTracker)) func(*world, line) {
	return func(w *world, l line) {
		for _, name := range l.words() {
			do(w, l, w.tracker(name))
			w.settle()
		}
	}
}

func onAttempts(do func(*world, line, *fakeTracker, string)) func(*world, line) {
	return func(w *world, l line) {
		for _, short := range l.words() {
			name := w.attempt(short)
			if w.launchedOn[name] == nil {
				l.d.Fatalf(l.t, "%s was never launched", short)
			}
			do(w, l, w.launchedOn[name], name)
			w.settle()
		}
	}
}

func submit(w *world, l line) {
	w.submits++
	output := fmt.Sprint("/out", w.submits)
	if l.d.HasArg("output") {
		output = l.text("output")
	}
	plan := &pb.Plan{Token: fmt.Sprint(l.number("token", w.submits)), ResumeKey: []byte(l.text("key")), Job: &pb.Job{
		Spec: &pb.JobSpec{Output: []byte(output), Settings: l.settings().Bytes()}, Reduces: int32(l.number("reduces", 0)),
	}}
	if l.d.HasArg("script") {
		script := &pb.Script{Mapper: &pb.Command{}, HadoopLines: l.text("script") == "streaming"}
		plan.Job.Spec.Program = &pb.Program{Kind: &pb.Program_Script{Script: script}}
	}
	for i := range l.number("maps", 1) {
		split := &pb.Split{Ranges: []*pb.FileRange{{Path: []byte("/in"), Length: 100}}}
		if sizes := l.list("sizes"); sizes != nil {
			split.Ranges[0].Length, _ = strconv.ParseInt(sizes[i], 10, 64)
		}
		if hosts := l.list("stored-on"); hosts != nil {
			split.Hosts = []string{"host-" + hosts[i]}
		}
		plan.Splits = append(plan.Splits, split)
	}
	if job, err := w.scheduler.Submit(plan, commit.StagingDir); err != nil {
		w.print("refused: %v", err)
	} else if l.d.HasArg("token") {
		w.print("it is %s", job)
	}
}

// resume gives a job the settings below the command, in place of its own.
func resume(w *world, l line) {
	past := must(w.journal.JobHistory(w.job(l.number("job", 1))))
	spec := &pb.JobSpec{Output: past.Plan.Job.Spec.Output, Settings: l.settings().Bytes()}
	if err := w.scheduler.Resume(past, past.Plan.Token+"+", spec); err != nil {
		w.print("refused: %v", err)
	}
}

// succeed reports a map with the given version of its output, or a reducer
// that has read the given version of each map. The default version is 1.
func succeed(w *world, l line, t *fakeTracker, name string) {
	result := &pb.Result{State: pb.State_SUCCEEDED, Counters: &pb.Counters{}}
	for _, text := range l.list("warnings") {
		result.Notices = append(result.Notices, &pb.Notice{Topic: text, Text: text})
	}
	for _, topic := range l.list("topics") {
		result.Notices = append(result.Notices, &pb.Notice{Topic: topic, Text: topic + " in " + name})
	}
	for _, file := range l.list("files") {
		result.Files = append(result.Files, &pb.StagedFile{Name: []byte(file)})
	}
	result.Counters.Add(pb.StandardCounter_MAP_SKIPPED_RECORDS, int64(l.number("skipped", 0)))
	result.Counters.Add(pb.StandardCounter_MAP_SKIPPED_FILES, int64(l.number("bad-files", 0)))
	result.Skipped, result.Suspects = skippedBy(l, name), suspects(l)
	for i := range l.number("counters", 0) {
		result.Counters.User = append(result.Counters.User, &pb.Counter{Group: name, Name: strconv.Itoa(i), Value: 1})
	}
	if attempt, _ := id.ParseAttempt(name); attempt.Task.Kind == id.Map {
		result.Digest = uint64(l.number("version", 1))
		t.outputs[name] = true
	} else {
		for i := range int(w.launches[name].Job.Maps) {
			version := 1
			if read := l.list("read"); read != nil {
				version, _ = strconv.Atoi(read[i])
			}
			result.Digest += pb.VersionTerm(i, uint64(version))
		}
	}
	w.finish(t, name, result)
}

// suspects reads bad=(items), where a word is the name of a file.
func suspects(l line) *pb.Suspects {
	if !l.d.HasArg("bad") {
		return nil
	}
	found := &pb.Suspects{}
	for _, text := range l.list("bad") {
		if item, err := strconv.ParseInt(text, 10, 64); err == nil {
			found.Items = append(found.Items, item)
		} else {
			found.Files = append(found.Files, []byte(text))
		}
	}
	return found
}

func skippedBy(l line, attempt string) (skipped []*pb.BadRecord) {
	for range l.number("bad-files", 0) {
		skipped = append(skipped, &pb.BadRecord{Kind: "file", File: []byte(attempt)})
	}
	for i := range l.number("skipped", 0) {
		skipped = append(skipped, &pb.BadRecord{File: []byte(attempt), Line: int64(i + 1)})
	}
	return skipped
}

// progress sets what an attempt reports from now on. A busy one keeps making
// progress. Its fetch problems are given as KIND=(attempts).
func progress(w *world, l line, t *fakeTracker, name string) {
	p := &pb.Progress{
		Fraction: float32(l.number("percent", 0)) / 100, InputBytes: int64(l.number("bytes", 0)),
		Waiting: l.text("state") == "waiting", ReachedPeer: l.text("reached") == "peer",
	}
	p.Phase = pb.Progress_Phase(pb.Progress_Phase_value[l.text("phase")])
	for kind := range pb.FetchProblem_Kind(len(pb.FetchProblem_Kind_name)) {
		for _, short := range l.list(kind.String()) {
			p.FetchProblems = append(p.FetchProblems, &pb.FetchProblem{MapAttempt: w.attempt(short), Kind: kind})
		}
	}
	t.running[name], t.busy[name] = p, l.text("state") == "busy"
	w.beat(t)
}

func status(w *world, l line) {
	job := w.job(l.number("job", 1))
	s := w.scheduler.Status(job)
	if s == nil {
		s = must(w.journal.FinalStatus(job))
	}
	w.print("%s, maps %d/%d, reduces %d/%d", s.State, s.Maps.Done, s.Maps.Total, s.Reduces.Done, s.Reduces.Total)
	if s.ResumableUntilMs != 0 {
		w.print("resumable for %v", max(0, time.UnixMilli(s.ResumableUntilMs).Sub(w.now)))
	}
	if s.Waiting != "" {
		w.print("waiting: %s", s.Waiting)
	}
	if s.Error != "" {
		w.print("error: %s", s.Error)
	}
	if n := len(s.Skipped); n > 0 {
		first, last := s.Skipped[0], s.Skipped[n-1]
		w.print("%d skipped are listed, from line %d of %s to line %d of %s", n, first.Line, first.File, last.Line, last.File)
	}
	for _, dropped := range s.Dropped {
		w.print("dropped: %s: %s", dropped.Id, dropped.Reason)
	}
	for _, counter := range s.Counters {
		if counter.Group == pb.JobGroup && counter.Value != 0 && !strings.HasPrefix(counter.Name, "SLOTS") {
			w.print("%s=%d", counter.Name, counter.Value)
		}
	}
}

func trackers(w *world, _ line) {
	for _, t := range w.scheduler.Trackers() {
		w.print("%s", strings.TrimSuffix(fmt.Sprintf("%s %s: %s", t.Name, t.State, t.Reason), ": "))
	}
}

func setDraining(draining bool) func(*world, line) {
	return onTrackers(func(w *world, _ line, t *fakeTracker) {
		w.scheduler.SetDraining(t.registration.Host, draining)
	})
}

// nodes says what each draining tracker is needed for.
func nodes(w *world, _ line) {
	list := w.scheduler.Nodes()
	for _, node := range list.Daemons {
		if slices.Contains(list.Draining, node.Host) {
			w.print("%s: %s", node.Name, cmp.Or(strings.Join(node.NeededFor, "; "), "safe to stop"))
		}
	}
}

// A line is one command with its arguments.
type line struct {
	t *testing.T
	d *datadriven.TestData
}

func (l line) words() (words []string) {
	for _, arg := range l.d.CmdArgs {
		if len(arg.Vals) == 0 {
			words = append(words, arg.Key)
		}
	}
	return words
}

func (l line) list(key string) []string {
	arg, _ := l.d.Arg(key)
	return arg.Vals
}

func (l line) text(key string) string { return strings.Join(l.list(key), "") }

func (l line) number(key string, fallback int) int {
	l.d.MaybeScanArgs(l.t, key, &fallback)
	return fallback
}

func (l line) duration() time.Duration { return must(time.ParseDuration(l.words()[0])) }

func (l line) settings() config.Settings { return must(config.Parse(strings.Fields(l.d.Input))) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
