package scheduler_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/jobtracker/internal/journal"
	"github.com/mrmini/mrmini/jobtracker/internal/scheduler"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const stamp = 1

// A world is the scheduler's surroundings in a transcript: a journal, a clock,
// and obedient trackers whose attempts end when the story says so.
type world struct {
	t         *testing.T
	now       time.Time
	settings  config.Settings
	journal   *journal.Journal
	scheduler *scheduler.Scheduler

	trackers   []*fakeTracker
	lastStream scheduler.Stream
	launches   map[string]*pb.Launch
	launchedOn map[string]*fakeTracker
	submits    int
	holdWork   bool

	lines   []string
	heading string // printed before the next line, if there is one
}

type fakeTracker struct {
	registration *pb.Registration
	stream       scheduler.Stream
	frozen       bool
	unhealthy    string
	inbox        []*pb.Order

	running map[string]*pb.Progress
	busy    map[string]bool
	unacked map[string]*pb.Result
	outputs map[string]bool
	jobs    map[string]bool
}

func newWorld(t *testing.T) *world {
	j := must(journal.Open(filepath.Join(t.TempDir(), "journal"), time.UnixMicro(stamp)))
	t.Cleanup(func() { j.Close() })
	return &world{t: t, now: time.Unix(1e9, 0), journal: j, launches: map[string]*pb.Launch{}, launchedOn: map[string]*fakeTracker{}}
}

func (w *world) start(settings config.Settings, elected bool) {
	history := must(w.journal.History())
	history.Elected = elected
	w.settings, w.scheduler = settings, must(scheduler.New(w.now, settings, scheduler.Hosts{}, history))
	for _, t := range w.trackers {
		t.stream, t.inbox = 0, nil
	}
}

func (w *world) wait(d time.Duration) {
	const heartbeat = 500 * time.Millisecond
	for waited := time.Duration(0); waited < d; {
		waited += w.scheduler.TickInterval()
		w.now = w.now.Add(w.scheduler.TickInterval())
		w.scheduler.Advance(w.now)
		w.heading = fmt.Sprintf("after %v:", waited)
		if waited%heartbeat == 0 {
			for _, t := range w.trackers {
				w.beat(t)
			}
		}
		w.scheduler.Tick()
		w.settle()
	}
	w.heading = ""
}

// settle ends turns until nothing more happens.
func (w *world) settle() {
	for more := true; more; {
		effects := w.scheduler.Flush()
		if err := w.journal.Write(must(journal.Encode(effects))); err != nil {
			w.t.Fatal(err)
		}
		more = len(effects.Work) > 0
		w.printEvents(effects.Records)
		for _, t := range w.trackers {
			w.deliver(t, effects)
			more = w.obey(t) || more
		}
		for _, work := range effects.Work {
			w.perform(work)
		}
	}
}

func (w *world) printEvents(records []scheduler.Record) {
	for _, record := range records {
		if e, ok := record.Message.(*pb.Event); ok && e.Kind != "attempt-started" && e.Kind != "attempt-succeeded" {
			prefix := ""
			if record.Job.Number > 1 {
				prefix = fmt.Sprint(record.Job.Number, "/")
			}
			if e.Kind == "search-started" && !e.Notice {
				e.Text += " (routine)"
			}
			w.print("%s%s: %s", prefix, e.Kind, e.Text)
		}
	}
}

func (w *world) perform(work scheduler.Work) {
	if work.Step == scheduler.Publish {
		var names []string
		for _, winner := range work.Winners {
			names = append(names, winner.Id)
		}
		w.print("publish %s", strings.Join(names, " "))
	} else if w.holdWork {
		w.print("%s", work.Step)
	}
	if !w.holdWork {
		w.scheduler.WorkDone(work.Job, nil)
	}
}

func (w *world) deliver(t *fakeTracker, effects scheduler.Effects) {
	for _, order := range effects.Orders[t.stream] {
		t.inbox = append(t.inbox, order)
		switch kind := order.Kind.(type) {
		case *pb.Order_Launch:
			w.launches[kind.Launch.Attempt], w.launchedOn[kind.Launch.Attempt] = kind.Launch, t
			w.print("%s <- launch %s", t.registration.Name, describeLaunch(kind.Launch))
		case *pb.Order_Kill:
			w.print("%s <- kill %s%s", t.registration.Name, kind.Kill.Attempt, map[bool]string{true: ", with SIGTERM first"}[kind.Kill.TimedOut])
		case *pb.Order_Discard:
			w.print("%s <- discard %s", t.registration.Name, kind.Discard)
		case *pb.Order_Purge:
			w.print("%s <- purge %s", t.registration.Name, kind.Purge)
		}
	}
	if slices.Contains(effects.Hangups, t.stream) {
		t.stream, t.inbox = 0, nil
	}
}

func describeLaunch(launch *pb.Launch) string {
	text := launch.Attempt
	if launch.CheckOnly {
		text += ", a check"
	}
	if s := launch.Suspects; s != nil {
		text += strings.TrimSuffix(fmt.Sprintf(", with suspects %d %s", s.Items, s.Files), " []")
		if launch.FailedBefore {
			text += ", after a failure"
		}
	}
	if launch.LastAttempt {
		text += ", the last attempt"
	}
	return text
}

// obey carries out a tracker's orders, and reports whether it has answered.
func (w *world) obey(t *fakeTracker) (answered bool) {
	for ; len(t.inbox) > 0 && !t.frozen; t.inbox = t.inbox[1:] {
		switch kind := t.inbox[0].Kind.(type) {
		case *pb.Order_Launch:
			t.running[kind.Launch.Attempt], t.jobs[kind.Launch.Job.Id] = &pb.Progress{}, true
		case *pb.Order_Kill:
			if t.running[kind.Kill.Attempt] != nil {
				w.finish(t, kind.Kill.Attempt, &pb.Result{State: pb.State_KILLED})
				answered = true
			}
		case *pb.Order_Acknowledge:
			delete(t.unacked, kind.Acknowledge)
		case *pb.Order_Discard:
			delete(t.outputs, kind.Discard)
		case *pb.Order_Purge:
			delete(t.jobs, kind.Purge)
			maps.DeleteFunc(t.outputs, func(name string, _ bool) bool { return must(id.ParseAttempt(name)).Task.Job.String() == kind.Purge })
		}
	}
	return answered
}

func (w *world) tracker(name string) *fakeTracker {
	for _, t := range w.trackers {
		if t.registration.Name == name {
			return t
		}
	}
	t := &fakeTracker{registration: &pb.Registration{Name: name, Host: "host-" + name, Address: name + ":1"}}
	w.trackers = append(w.trackers, t)
	return t
}

// boot starts a tracker's process, for the first time or again.
func (w *world) boot(t *fakeTracker, mapSlots, reduceSlots int, keepsFiles bool) {
	w.disconnect(t)
	t.registration.Incarnation++
	t.registration.MapSlots, t.registration.ReduceSlots = int32(mapSlots), int32(reduceSlots)
	t.frozen, t.unhealthy = false, ""
	t.running, t.busy, t.unacked = map[string]*pb.Progress{}, map[string]bool{}, map[string]*pb.Result{}
	if t.outputs == nil || !keepsFiles {
		t.outputs, t.jobs = map[string]bool{}, map[string]bool{}
	}
	w.connect(t)
}

func (w *world) disconnect(t *fakeTracker) {
	w.scheduler.Disconnect(t.stream)
	t.stream, t.inbox = 0, nil
}

func (w *world) connect(t *fakeTracker) {
	w.lastStream++
	t.stream, t.registration.Stream = w.lastStream, int64(w.lastStream)
	t.registration.Outputs, t.registration.Jobs = slices.Sorted(maps.Keys(t.outputs)), slices.Sorted(maps.Keys(t.jobs))
	w.send(t, &pb.Heartbeat{Registration: t.registration, Attempts: t.reports()})
}

func (w *world) thaw(t *fakeTracker) {
	t.frozen = false
	if t.stream == 0 {
		w.connect(t)
	} else {
		w.beat(t)
	}
}

func (w *world) finish(t *fakeTracker, name string, result *pb.Result) {
	if t.running[name] == nil {
		w.t.Fatalf("%s does not run", name)
	}
	delete(t.running, name)
	t.unacked[name] = result
	w.send(t, &pb.Heartbeat{Attempts: []*pb.AttemptReport{{Attempt: name, Result: result}}})
}

func (w *world) beat(t *fakeTracker) { w.send(t, &pb.Heartbeat{Attempts: t.reports()}) }

func (w *world) send(t *fakeTracker, beat *pb.Heartbeat) {
	if t.stream == 0 || t.frozen {
		return
	}
	beat.Unhealthy = t.unhealthy
	if err := w.scheduler.Heartbeat(t.stream, beat); err != nil {
		w.print("%s is refused: %v", t.registration.Name, err)
	}
}

func (t *fakeTracker) reports() (reports []*pb.AttemptReport) {
	for _, name := range slices.Sorted(maps.Keys(t.running)) {
		if p := t.running[name]; t.busy[name] {
			t.running[name] = &pb.Progress{Phase: p.Phase, Fraction: p.Fraction, Activity: p.Activity + 1}
		}
		reports = append(reports, &pb.AttemptReport{Attempt: name, Progress: t.running[name]})
	}
	for _, name := range slices.Sorted(maps.Keys(t.unacked)) {
		reports = append(reports, &pb.AttemptReport{Attempt: name, Result: t.unacked[name]})
	}
	return reports
}

func (w *world) job(number int) id.Job { return id.Job{Stamp: stamp, Number: number} }

func (w *world) attempt(short string) string {
	if !strings.Contains(short, "/") {
		short = "1/" + short
	}
	var job, index, number int
	var kind rune
	must(fmt.Sscanf(short, "%d/%c%d.%d", &job, &kind, &index, &number))
	return fmt.Sprintf("attempt_%d_%04d_%c_%06d_%d", stamp, job, kind, index, number)
}

var longAttempt = regexp.MustCompile(`attempt_1_0*(\d+)_([mr])_0*(\d+)_(\d+)`)

func (w *world) print(format string, args ...any) {
	if w.heading != "" {
		w.lines, w.heading = append(w.lines, w.heading), ""
	}
	text := longAttempt.ReplaceAllString(fmt.Sprintf(format, args...), "$1/$2$3.$4")
	w.lines = append(w.lines, strings.NewReplacer(" 1/m", " m", " 1/r", " r").Replace(text))
}

func (w *world) transcript() string {
	text := strings.Join(w.lines, "\n")
	w.lines = nil
	return text
}
