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

	bolt "go.etcd.io/bbolt"
	"google.golang.org/grpc"

	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A busy machine may make an attempt look slow and get it a backup, so this test runs alone.
func TestJobTrackerKilledHalfWayRedoesNothing(t *testing.T) {
	c := startSmallCluster(t, 3)
	w := c.newWitness(12, holdMapsFrom(6), defaults...)
	waiting := c.start(slices.Concat([]string{"run", "--json"}, w.args)...)
	w.waitRuns("m*", 9) // Six are done, and one waits in each slot.

	c.kill("jobtracker")
	w.open("maps")
	waitUntil(t, "the running maps finish without a JobTracker", func() bool { return len(c.localFiles(mapOutputs)) == 9 })
	waiting.waitStderr("the JobTracker does not answer")
	c.restart("jobtracker")

	got := waiting.wait()
	if got.code != 0 {
		t.Fatalf("the waiting run ended with %v", got)
	}
	var job jobStatus
	decodeJSON(t, got.stdout, &job)
	w.id = job.ID
	w.succeeds()
	w.checkMapRuns()
	w.checkCounter("TOTAL_LAUNCHED_REDUCES", 1)
	w.checkEvents("jobtracker-restarted", "job-succeeded")
	w.waitClean()
}

func TestSlowJobTrackerKilledAgainAndAgain(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 3)
	w := c.submitWitness(60, "", "--reducers", "6")
	for runs := 1; runs <= 66; runs += 5 {
		w.waitRuns("*", runs)
		c.kill("jobtracker")
		c.restart("jobtracker")
	}
	w.succeeds()
	w.checkMapRuns()
	if got := w.runs("r*"); len(got) != 6 {
		t.Errorf("the reducers ran %v, want once each", got)
	}
	w.waitClean()
}

// It runs alone, so that the kill has a good chance to come in time.
func TestSlowJobTrackerKilledWhilePublishing(t *testing.T) {
	const parts = 150
	c := startSmallCluster(t, 2)
	w := c.submitWitness(parts, holdMapsFrom(parts-1), "--reducers", "0")
	w.waitMapsDone(parts - 1)
	pid, first := c.daemon("jobtracker").PID, filepath.Join(w.home, ".mrmini-"+w.id, "result", "part-00000")
	w.open("maps")
	// Publishing takes milliseconds, so this does not sleep. If it comes too
	// late all the same, the same must hold.
	for deadline := time.Now().Add(patience); !c.exists(first) && !c.exists(w.out) && time.Now().Before(deadline); {
		continue
	}
	check(t, syscall.Kill(pid, syscall.SIGKILL))
	if c.exists(w.out) && len(c.list(w.out)) != parts+1 {
		t.Errorf("the output appeared with %d files", len(c.list(w.out)))
	}
	c.restart("jobtracker")
	w.succeeds()
	w.checkMapRuns()
	w.waitClean()
}

func TestJobTrackerMakesOneJobOfARepeatedSubmit(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 1)
	key, err := rpc.LoadKey(c.keyFile())
	check(t, err)
	request := &pb.SubmitRequest{Token: "one token", Spec: &pb.JobSpec{
		Inputs: [][]byte{[]byte(c.write("in", "a b a\n"))}, Output: []byte(c.path("out")),
		Program: &pb.Program{Kind: &pb.Program_Builtin{Builtin: "wordcount"}},
	}}
	submit := func() string {
		conn, err := key.Dial(c.daemon("jobtracker").Address)
		check(t, err)
		defer conn.Close()
		job, err := pb.NewJobTrackerClient(conn).SubmitJob(t.Context(), request, grpc.WaitForReady(true))
		check(t, err)
		return job.Id
	}
	c.pause("tracker-1")
	ids := []string{submit(), submit()}
	c.restart("jobtracker")
	ids = append(ids, submit())
	c.resume("tracker-1")
	c.waitEnd(ids[0], "SUCCEEDED")
	if ids = append(ids, submit()); len(slices.Compact(slices.Clone(ids))) != 1 {
		t.Errorf("got the jobs %q, want one", ids)
	}
	checkText(t, "the output", c.output("out"), "a\t2\nb\t1\n")
}

func TestJobTrackerWithRecoveryOffKillsRunningJobs(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 2, "-D", "mapred.jobtracker.restart.recover=false")
	w := c.submitWitness(6, holdMapsFrom(2))
	w.waitRuns("m*", 4)
	c.kill("jobtracker")
	c.restart("jobtracker")
	checkContains(t, c.waitEnd(w.id, "KILLED").Error, "mapred.jobtracker.restart.recover")
	w.free()
	if c.exists(w.out) {
		t.Error("a killed job has output")
	}
}

func TestJobTrackerKeepsABoundedHistory(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 1, "-D", "mrmini.history.jobs=2")
	var ids []string
	for range 3 {
		w := c.submitWitness(2, `echo reporter:counter:Witness,Runs,1 >&2`)
		w.succeeds()
		ids = append(ids, w.id)
	}
	history := func() string {
		return c.run("job", "status", ids[1], "--json") + c.run("job", "events", ids[1], "--json")
	}
	before := history()
	checkContains(t, before, `"Runs": 3`, "attempt-succeeded", "tracker-1")
	c.kill("jobtracker")
	c.restart("jobtracker")
	checkText(t, "the history after a restart", history(), before)
	waitUntil(t, "the oldest job has expired", func() bool { return !strings.Contains(c.run("job", "list"), ids[0]) })
	checkContains(t, c.run("job", "list"), ids[1], ids[2])
}

func TestJobTrackerRefusesAJournalThatItCannotUse(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 1)
	c.submitWitness(2, "").succeeds()
	dir := c.daemon("jobtracker").Dirs[0]
	journal := filepath.Join(dir, "journal.db")
	refusal := func() string {
		return c.expect(1, "jobtracker", "--dir", dir, "--listen", "127.0.0.1:0", "--dashboard-listen", "127.0.0.1:0").stderr
	}
	checkContains(t, refusal(), journal, "another JobTracker")

	c.kill("jobtracker")
	whole := c.read(journal)
	for _, damaged := range []string{"", whole[:len(whole)/4], strings.ReplaceAll(whole, "tracker-1", "tracker-X")} {
		c.write(journal, damaged)
		checkContains(t, refusal(), journal, "is damaged")
	}

	c.write(journal, whole)
	db, err := bolt.Open(journal, 0o600, nil)
	check(t, err)
	check(t, db.Update(func(tx *bolt.Tx) error { return tx.Bucket([]byte("format")).Put([]byte("JobTracker"), []byte("99")) }))
	check(t, db.Close())
	checkContains(t, refusal(), "format version 99", "newer mrmini")

	check(t, os.Remove(journal))
	c.restart("jobtracker")
	c.submitWitness(2, "").succeeds()
}

func TestSlowJobTrackerFrozenPastExpiryLosesNoTracker(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 3, "-D", "mapred.tasktracker.expiry.interval=4s")
	w := c.submitWitness(9, holdMapsFrom(3))
	w.waitRuns("m*", 6)
	c.pause("jobtracker")
	for i := range 3 {
		log := c.daemon(fmt.Sprint("tracker-", i+1)).Log
		waitUntil(t, "a tracker gives up its stream", func() bool { return strings.Contains(c.read(log), "has been silent") })
	}
	c.resume("jobtracker")
	w.open("maps")
	w.succeeds()
	w.checkMapRuns()
	w.checkEvents("jobtracker-resumed")
	if events := c.events(w.id, "tracker-lost", "attempt-lost"); len(events) > 0 {
		t.Errorf("got %+v", events)
	}
}
