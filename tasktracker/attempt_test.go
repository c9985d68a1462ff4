package tasktracker_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const jobFiles = "*/jobs/*/attempt_*"

func output(dir string, index int) string { return dir + "/jobs/" + jobID + "/" + mapID(index) }

func withFiles(files ...*pb.ShippedFile) func(*pb.JobSpec) {
	return func(spec *pb.JobSpec) { spec.Files = files }
}

func (b *bench) withBinary(content string) func(*pb.JobSpec) {
	program := &pb.Program{Kind: &pb.Program_Binary{Binary: b.ship("job", 0, []byte(content))}}
	return func(spec *pb.JobSpec) { spec.Program = program }
}

func TestLifeOfMapOutput(t *testing.T) {
	b := newBench(t)
	s := b.start()
	wait, open := b.gate()
	first := s.running(s.launch(0, wait))
	if b.serves(first) || b.find(output("*", 0)) != nil {
		t.Error("a running map's output has its final name")
	}
	open()
	if !b.serves(s.succeeds(first)) {
		t.Error("a successful map's output is not served")
	}
	s.succeeds(s.launch(1, `touch "$SCRATCH/spill"`))
	s.ends(s.launch(2, "false"), pb.State_FAILED)
	b.waitFiles(jobFiles, output("a", 0), output("b", 1))

	s.order(&pb.Order{Kind: &pb.Order_Discard{Discard: first}})
	b.waitFiles(jobFiles, output("b", 1))

	running := s.running(s.launch(3, "mkdir -p locked/in; chmod 0 locked; "+forever))
	s.purge()
	s.ends(running, pb.State_KILLED)
	for index := range 4 {
		s.acknowledge(mapID(index))
	}
	check(t, b.tracker.WaitIdle(t.Context()))
	checkSet(t, "what is left", b.find("*/jobs/*"))
	checkSet(t, "lost outputs", s.lost)
	if !b.serves(s.succeeds(s.launch(4, "true"))) {
		t.Error("a job cannot come back after a purge")
	}
}

func TestACheckSucceedsWithoutOutput(t *testing.T) {
	s := newBench(t).start()
	s.order(&pb.Order{Kind: &pb.Order_Launch{Launch: &pb.Launch{
		Attempt: mapID(0), Job: &pb.Job{Id: jobID, Spec: &pb.JobSpec{Name: "true"}, Reduces: 1},
		CheckOnly: true, Suspects: &pb.Suspects{Items: []int64{7}},
	}}})
	if result := s.ends(mapID(0), pb.State_SUCCEEDED); !result.CheckedOnly || len(result.Suspects.GetItems()) != 1 {
		t.Errorf("got %v, want the worker's result", result)
	}
}

func TestHowAttemptsEnd(t *testing.T) {
	greeting := fmt.Sprint("mrmini worker protocol ", rpc.Protocol)
	b := newBench(t)
	s := b.start()
	for i, c := range []struct {
		script string
		change func(*pb.JobSpec)
		state  pb.State
		scope  pb.Failure_Scope
		texts  []string
	}{
		{"printf 'last \\377words'; exit 3", withFiles(), pb.State_FAILED, 0, []string{"exit status 3", "last \xffwords"}},
		{"kill -9 $PPID; sleep 600", withFiles(), pb.State_FAILED, 0, []string{"SIGKILL", "OOM killer"}},
		{"", b.withBinary("#!/bin/sh\necho no config; exit 4"), pb.State_FAILED, 0, []string{"code 4 before it called worker.Main", "no config"}},
		{"", b.withBinary("#!/bin/sh\necho " + greeting + " >&3"), pb.State_FAILED, 0, []string{"code 0 without a result"}},
		{"", b.withBinary("#!/bin/sh\nprintf '" + greeting + "\\n\\1\\377' >&3"), pb.State_FAILED, 0, []string{"unreadable report"}},
		{"", b.withBinary("#!/bin/sh\nprintf '" + greeting + "\\n\\2\\22\\0' >&3"), pb.State_FAILED, 0, []string{"malformed result"}},
		{"", b.withBinary("#!/bin/sh\necho mrmini worker protocol 99 >&3"), pb.State_FAILED, pb.Failure_JOB, []string{"protocol 99", "rebuild"}},
		{"", b.withBinary("built for another system"), pb.State_FAILED, pb.Failure_JOB, []string{"cannot be executed"}},
		{"", withFiles(b.ship("lib", pb.ShippedFile_ZIP, []byte("no zip"))), pb.State_FAILED, pb.Failure_JOB, []string{`"lib" cannot be unpacked`}},
		{"", withFiles(b.ship("../x", 0, []byte("x"))), pb.State_FAILED, pb.Failure_JOB, []string{"not a name inside"}},
		{"", withFiles(&pb.ShippedFile{Name: []byte("gone"), Sha256: strings.Repeat("0", 64)}), pb.State_LOST, 0, []string{`fetch shipped file "gone"`}},
		{`rm -r "$PWD"`, withFiles(), pb.State_LOST, 0, []string{"working directory is gone"}},
	} {
		if got := s.ends(s.launch(i, c.script, c.change), c.state, c.texts...).Failure; got.Scope != c.scope {
			t.Errorf("got %v, want scope %v", got, c.scope)
		}
	}
	b.waitFiles("*/jobs/*/*")
}

func TestMissingWorkerCommandIsTheTrackersFault(t *testing.T) {
	b := newBench(t)
	b.config.Worker = []string{b.root + "/absent"}
	s := b.start()
	s.ends(s.launch(0, "true"), pb.State_LOST, "absent")
}

func TestKill(t *testing.T) {
	b := newBench(t)
	s := b.start()
	s.kill(s.running(s.launch(0, forever)), false)
	if tail := s.ends(mapID(0), pb.State_KILLED, "on request").Failure.LogTail; len(tail) > 0 {
		t.Errorf("a plain kill let the worker say %q", tail)
	}
	s.kill(s.running(s.launch(1, forever)), true)
	s.ends(mapID(1), pb.State_KILLED, "the worker was terminated")

	// Neither a download nor a program that never calls worker.Main is in the way.
	s.launch(2, "true", withFiles(b.ship("slow", 0, nil)))
	s.launch(3, "", b.withBinary("#!/bin/sh\necho started; sleep 600"))
	s.succeeds(s.launch(4, "true"))
	b.waitLog(mapID(3), "started\n")
	for index := 2; index <= 4; index++ {
		s.kill(mapID(index), true)
	}
	s.ends(mapID(2), pb.State_KILLED)
	s.ends(mapID(3), pb.State_KILLED)
	b.waitFiles(jobFiles, b.find(output("*", 4))[0])
}

func TestSilentWorkerNoLongerCountsAsWaiting(t *testing.T) {
	t.Parallel()
	s := newBench(t).start()
	attempt := s.running(s.launch(0, forever))
	s.until(func() bool { return !s.reports[attempt].Progress.Waiting })
	if report := s.reports[attempt]; report.Result != nil || report.Progress.Phase != pb.Progress_MAP {
		t.Errorf("got %v, want the rest of its progress kept", report)
	}
}

func TestIdleWorkerThatDiedIsReplaced(t *testing.T) {
	b := newBench(t)
	s := b.start()
	s.succeeds(s.launch(0, "echo $PPID >"+b.root+"/pid # stays"))
	pid, err := os.ReadFile(b.root + "/pid")
	check(t, err)
	isGone := func() bool {
		_, err := os.Stat("/proc/" + strings.TrimSpace(string(pid)))
		return err != nil
	}
	if !eventually(isGone) {
		t.Fatal("the worker has not ended")
	}
	s.succeeds(s.launch(1, "true"))
	s.succeeds(s.launch(2, "true")) // in the first one's directory
}

func TestRepeatedAndMalformedOrders(t *testing.T) {
	b := newBench(t)
	s := b.start()
	wait, open := b.gate()
	script := "echo ran >>" + b.root + "/runs; " + wait
	s.running(s.launch(0, script))
	s.launch(0, script)
	s.acknowledge(mapID(0))
	s.kill(mapID(7), false)
	s.acknowledge("../..")
	s.order(&pb.Order{})
	s.order(&pb.Order{Kind: &pb.Order_Launch{}})
	s.order(&pb.Order{Kind: &pb.Order_Discard{Discard: "../../key"}})
	s.order(&pb.Order{Kind: &pb.Order_Purge{Purge: ".."}})
	s.succeeds(s.launch(1, "true"))
	open()
	s.acknowledge(s.succeeds(mapID(0)))
	s.launch(0, script)
	s.succeeds(s.launch(2, "true"))
	if runs, err := os.ReadFile(b.root + "/runs"); string(runs) != "ran\n" {
		t.Errorf("got the runs %q (%v), want one", runs, err)
	}
}

func TestAttemptCannotSpoilFilesForTheNext(t *testing.T) {
	b := newBench(t)
	s := b.start()
	files := withFiles(b.ship("say", 0, []byte("#!/bin/sh\necho hello\n")))
	for i := range 12 {
		mischief := []string{"touch litter", "echo exit 1 >>say", "rm say"}[i/4]
		s.succeeds(s.launch(i, `[ "$(./say)" = hello ] && ./say && [ "$(ls)" = say ] && `+mischief, files))
	}
}

func BenchmarkAttempt(bm *testing.B) {
	s := newBench(bm).start()
	for i := 0; bm.Loop(); i++ {
		s.acknowledge(s.succeeds(s.launch(i, "")))
		delete(s.reports, mapID(i))
	}
}

func TestTMPDIRIsPrivateAndLeavesNothing(t *testing.T) {
	const litter = "*/jobs/*/workspace-*/tmp/litter"
	b := newBench(t)
	s := b.start()
	wait, open := b.gate()
	attempt := s.launch(0, `[ "$(stat -c %a "$TMPDIR")" = 700 ] && touch "$TMPDIR/litter" && `+wait)
	if !eventually(func() bool { return b.find(litter) != nil }) {
		t.Fatal("what the attempt puts in $TMPDIR is not in a local directory")
	}
	// A power cut would leave such a link.
	stale := "/tmp/mrmini." + rand.Text()
	check(t, os.Symlink(b.root+"/"+filepath.Dir(filepath.Dir(b.find(litter)[0])), stale))
	defer os.Remove(stale)
	open()
	s.succeeds(attempt)
	b.waitFiles(litter)

	b.restart()
	if _, err := os.Lstat(stale); err == nil {
		t.Errorf("%s is still there after a restart", stale)
	}
}
