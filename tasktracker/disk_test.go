package tasktracker_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const oftenChecked = "mapred.disk.healthChecker.interval=10ms"

func (b *bench) unplug(dir int) { check(b.t, os.Rename(b.dirs[dir], b.dirs[dir]+".away")) }
func (b *bench) plugIn(dir int) { check(b.t, os.Rename(b.dirs[dir]+".away", b.dirs[dir])) }

func (s *stream) waitProblem(dir int, text string) {
	s.t.Helper()
	s.until(func() bool {
		problem := s.latest.Dirs[dir].Problem
		return strings.Contains(problem, text) && (problem == "") == (text == "")
	})
}

func (b *bench) waitLog(attempt, want string) {
	b.t.Helper()
	var got string
	var err error
	if !eventually(func() bool { got, err = b.readLog(attempt); return got == want }) {
		b.t.Fatalf("the log is %q (%v), want %q", got, err, want)
	}
}

func TestDirectoryFailsAndReturns(t *testing.T) {
	b := newBench(t, oftenChecked)
	s := b.start()
	wait, open := b.gate()
	s.acknowledge(s.succeeds(s.launch(0, "true"))) // in a
	s.succeeds(s.launch(1, "true"))                // in b
	s.succeeds(s.launch(2, "true"))                // in a
	s.running(s.launch(3, wait))                   // in b
	s.running(s.launch(4, wait))                   // in a

	b.unplug(0)
	s.ends(mapID(4), pb.State_LOST, b.dirs[0], "has failed")
	s.until(func() bool { return len(s.lost) > 0 })
	checkSet(t, "lost outputs", s.lost, mapID(0), mapID(2))
	s.waitProblem(0, "vanished")
	if s.latest.Unhealthy != "" || b.serves(mapID(0)) || !b.serves(mapID(1)) {
		t.Errorf("got %v; served: %v and %v", s.latest, b.serves(mapID(0)), b.serves(mapID(1)))
	}
	open()
	s.succeeds(mapID(3))
	s.succeeds(s.launch(5, "true"))
	s.succeeds(s.launch(6, "true"))

	s.end <- errHangUp
	s = b.accept()
	checkSet(t, "outputs", s.registration.Outputs, mapID(1), mapID(3), mapID(5), mapID(6))
	checkSet(t, "losses that follow a repeated result", s.lost, mapID(2))

	b.unplug(1)
	s.until(func() bool { return strings.Contains(s.latest.Unhealthy, "no local directory is usable") })
	s.ends(s.launch(7, "true"), pb.State_LOST, "no local directory is usable")
	b.plugIn(0)
	s.until(func() bool { return s.latest.Unhealthy == "" })
	s.succeeds(s.launch(8, "true"))
	b.waitFiles("a/jobs/*/attempt_*", output("a", 8))
}

func TestFailureIsNotBlamedOnTheTaskWhenADirectoryWent(t *testing.T) {
	b := newBench(t, "mapred.disk.healthChecker.interval=1h")
	s := b.start()
	s.ends(s.launch(0, "rm -r "+b.dirs[1]+`; touch "$SCRATCH/spill"`), pb.State_LOST, b.dirs[1], "exit status 1")
	s.waitProblem(1, "vanished")
	s.ends(s.launch(1, "false"), pb.State_FAILED)
}

func TestHangingDirectory(t *testing.T) {
	t.Parallel()
	b := newBench(t, oftenChecked, "mrmini.local.dir.timeout=2s")
	s := b.start()
	s.succeeds(s.launch(0, "true"))
	// Opening a FIFO for writing hangs until it has a reader.
	probe := b.dirs[0] + "/tracker.probe"
	fifo := b.root + "/fifo"
	check(t, syscall.Mkfifo(fifo, 0o600))
	eventually(func() bool {
		_ = os.Link(fifo, probe) // It fails while a probe is under way.
		select {
		case heartbeat := <-s.heartbeats:
			s.latest, s.lost = heartbeat, append(s.lost, heartbeat.LostOutputs...)
		default:
		}
		return len(s.lost) > 0
	})
	s.waitProblem(0, "has not answered for 2s")
	s.succeeds(s.launch(1, "true"))
	s.purge()
	b.waitFiles("b/jobs/*")

	reader, err := os.OpenFile(fifo, os.O_RDWR, 0)
	check(t, err)
	defer reader.Close()
	s.waitProblem(0, "")
	checkSet(t, "what is left", b.find("*/jobs/*"))
}

func TestFullDirectoriesStillServe(t *testing.T) {
	b := newBench(t)
	s := b.start()
	s.succeeds(s.launch(0, "true"))
	b.config.Settings["mapred.local.dir.minspacestart"] = "1000000GiB"
	s = b.restart()
	if !strings.Contains(s.latest.Unhealthy, "mapred.local.dir.minspacestart") || s.latest.Dirs[0].FreeBytes == 0 || !b.serves(mapID(0)) {
		t.Errorf("got %v, and the output is served: %v", s.latest, b.serves(mapID(0)))
	}
	s.purge()
	b.waitFiles("*/jobs/*")
}

func TestLogs(t *testing.T) {
	b := newBench(t, "mapred.userlog.limit.kb=1")
	s := b.start()
	s.succeeds(s.launch(0, "echo out; echo err >/dev/stderr"))
	s.launch(1, "yes a | head -c 512; head -c 5000000 /dev/zero; yes z | head -c 512; "+forever)
	flood := strings.Repeat("a\n", 256) + "\n[... 5000000 bytes left out ...]\n" + strings.Repeat("z\n", 256)
	b.waitLog(mapID(1), flood)
	checkSet(t, "logs", b.find("*/logs/*/*"), "a/logs/"+jobID+"/"+mapID(0), "b/logs/"+jobID+"/"+mapID(1))

	b.restart().purge()
	check(t, b.tracker.WaitIdle(t.Context()))
	b.waitLog(mapID(0), "out\nerr\n")
	b.waitLog(mapID(1), flood)
	for attempt, want := range map[string]codes.Code{mapID(2): codes.NotFound, "../../key": codes.InvalidArgument} {
		if _, err := b.readLog(attempt); status.Code(err) != want {
			t.Errorf("%s: got %v, want %v", attempt, err, want)
		}
	}
}

func TestLogsExpire(t *testing.T) {
	b := newBench(t)
	s := b.start()
	retain := func(time string) func(*pb.JobSpec) {
		return func(spec *pb.JobSpec) { spec.Settings = map[string][]byte{"mapred.userlog.retain.hours": []byte(time)} }
	}
	s.succeeds(s.launch(0, "echo kept while the job runs", retain("0")))
	b.waitLog(mapID(0), "kept while the job runs\n")
	s.purge()
	b.waitFiles("*/logs/*")

	// The job's own retention outlasts a restart.
	s.acknowledge(mapID(0))
	s.acknowledge(s.succeeds(s.launch(1, "true", retain("500ms"))))
	s.purge()
	check(t, b.tracker.WaitIdle(t.Context()))
	b.restart()
	b.waitFiles("*/logs/*")
}
