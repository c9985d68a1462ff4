package tasktracker_test

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/tasktracker"
)

var errHangUp = errors.New("the JobTracker hangs up")

func TestNewStreamTellsEverything(t *testing.T) {
	b := newBench(t)
	old := b.start()
	wait, open := b.gate()
	old.acknowledge(old.succeeds(old.launch(0, "true")))
	old.succeeds(old.launch(1, "true"))
	old.launch(2, wait) // It arrives just before the stream's end.
	old.end <- errHangUp
	b.accept().end <- errors.New("the name is taken")

	s := b.accept()
	before, now := old.registration, s.registration
	if now.Name != "tracker-1" || now.Address != b.tracker.Addr() || now.MapSlots != 4 ||
		now.Incarnation != before.Incarnation || now.Stream <= before.Stream {
		t.Errorf("after %v came %v", before, now)
	}
	checkSet(t, "outputs", now.Outputs, mapID(0), mapID(1))
	checkSet(t, "jobs", now.Jobs, jobID)
	checkSet(t, "attempts", slices.Collect(maps.Keys(s.reports)), mapID(1), mapID(2))
	s.succeeds(mapID(1))
	s.order(&pb.Order{})
	check(t, b.tracker.WaitRegistered(t.Context()))
	open()
	s.succeeds(mapID(2))
}

func TestSilentJobTrackerIsRedialled(t *testing.T) {
	b := newBench(t, "mrmini.heartbeat.interval=10ms", "mapred.tasktracker.expiry.interval=500ms")
	tracker, err := tasktracker.Start(b.config)
	check(t, err)
	defer func() { check(t, tracker.Stop()) }()
	for streams := 0; streams < 2; {
		// On a busy machine a stream can be given up before its first heartbeat.
		if receive(t, receive(t, b.streams, "a stream").heartbeats, "a heartbeat").GetRegistration() != nil {
			streams++
		}
	}
}

func TestTheJobTrackerCanAskForMoreHeartbeats(t *testing.T) {
	s := newBench(t).start()
	s.order(&pb.Order{Kind: &pb.Order_HeartbeatNanos{HeartbeatNanos: int64(time.Millisecond)}})
	for range 20 {
		s.next()
	}
}

func TestRestartOffersFinishedOutputAlone(t *testing.T) {
	b := newBench(t)
	old := b.start()
	for index := range 3 {
		old.succeeds(old.launch(index, "true"))
	}
	old.running(old.launch(3, forever))
	check(t, b.tracker.Stop())
	for heartbeat := range old.heartbeats {
		if slices.ContainsFunc(heartbeat.Attempts, func(r *pb.AttemptReport) bool { return r.Result != nil }) {
			t.Errorf("a stopping tracker sent %v", heartbeat)
		}
	}
	// This is what a power cut may leave.
	check(t, os.Truncate(b.root+"/"+output("a", 2), 10))
	check(t, os.Link(b.root+"/"+output("a", 0), b.root+"/"+output("a", 4)+".partial"))
	check(t, os.MkdirAll(b.root+"/"+output("b", 4)+".scratch/spill", 0o700))
	check(t, os.Mkdir(b.root+"/a/jobs/not-ours", 0o700))

	s := b.start()
	if s.registration.Incarnation == old.registration.Incarnation || len(s.reports) > 0 || !b.serves(mapID(1)) {
		t.Errorf("got %v, and the output is served: %v", s.latest, b.serves(mapID(1)))
	}
	checkSet(t, "outputs", s.registration.Outputs, mapID(0), mapID(1))
	checkSet(t, "jobs", s.registration.Jobs, jobID)
	b.waitFiles("*/jobs/*/*", output("a", 0), output("b", 1))
	s.purge()
	b.waitFiles("*/jobs/*", "a/jobs/not-ours")
}

func TestHealthScript(t *testing.T) {
	verdict := t.TempDir() + "/verdict"
	s := newBench(t, "mapred.healthChecker.script.path=cat", "mapred.healthChecker.script.args="+verdict, "mapred.healthChecker.interval=10ms").start()
	check(t, os.WriteFile(verdict, []byte("ERROR too \xff hot\n"), 0o600))
	s.until(func() bool { return s.latest.Unhealthy == `ERROR too \xff hot` })
	check(t, os.Remove(verdict))
	s.until(func() bool { return s.latest.Unhealthy == "" })
}

func TestStartRefusals(t *testing.T) {
	b := newBench(t)
	b.start()
	for want, change := range map[string]func(*tasktracker.Config){
		"another tracker uses it": func(*tasktracker.Config) {},
		"printable name":          func(c *tasktracker.Config) { c.Name = "a\nb" },
		"-1 map slots":            func(c *tasktracker.Config) { c.MapSlots = -1 },
		"cluster's key":           func(c *tasktracker.Config) { c.KeyFile = "absent" },
		"set mapred.local.dir":    func(c *tasktracker.Config) { c.Settings = nil },
		"mrmini.local.dir.policy": func(c *tasktracker.Config) { c.Settings = map[string]string{"mrmini.local.dir.policy": "x"} },
		"address already in use": func(c *tasktracker.Config) {
			c.Settings, c.Listen = map[string]string{"mapred.local.dir": t.TempDir()}, b.tracker.Addr()
		},
	} {
		changed := b.config
		change(&changed)
		if _, err := tasktracker.Start(changed); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestMetrics(t *testing.T) {
	b, registry := newBench(t), prometheus.NewPedanticRegistry()
	b.config.Metrics = registry
	s := b.start()
	s.succeeds(s.launch(0, "true"))
	s.ends(s.launch(1, "false"), pb.State_FAILED)
	s.running(s.launch(2, forever))
	families, err := registry.Gather()
	check(t, err)
	got := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.Metric {
			got[family.GetName()] += metric.GetGauge().GetValue() + metric.GetCounter().GetValue()
		}
	}
	for name, want := range map[string]float64{
		"connected": 1, "healthy": 1, "slots": 6, "attempts_running": 1, "attempts_total": 2, "map_outputs": 1, "local_dir_usable": 2,
	} {
		if got := got["mrmini_tasktracker_"+name]; got != want {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}
