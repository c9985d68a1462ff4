package e2e

import (
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

func TestMissingAndCorruptMapOutputIsMadeAgain(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 2)
	w := c.submitWitness(5, holdMapsFrom(4), append([]string{"--reducers", "2"}, lateReducers...)...)
	w.waitMapsDone(4)
	output := func(index string) string { return c.localFiles("jobs/*/attempt_*_m_00000" + index + "_0")[0] }
	check(t, os.Remove(output("0")))
	check(t, os.Truncate(output("1"), 20))
	flipped := []byte(c.read(output("2")))
	flipped[20] ^= 1
	c.write(output("2"), string(flipped))
	w.open("maps")
	w.succeeds()
	w.checkMapRuns("m0", "m1", "m2")
	w.checkCounter("REMADE_MAPS", 3)
	w.checkCounter("NUM_FAILED_REDUCES", 0)
	checkContains(t, c.run("job", "events", w.id), "found it missing", "found it corrupt")
	w.waitClean()
}

func TestCompressedMapOutputGivesTheSameOutput(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 2)
	text := sampleText(1, 4<<20)
	c.write("in", text)
	shuffled := map[bool]int64{}
	for _, compress := range []bool{false, true} {
		output := fmt.Sprint("out-", compress)
		job := c.runJob("sort", "--input", "in", "--output", output, "--reducers", "2", "--split-size", "2MiB",
			"-D", "io.sort.mb=1", "-D", fmt.Sprint("mapreduce.map.output.compress=", compress))
		checkText(t, output, c.output(output), sortLines(text))
		shuffled[compress] = job.counter("REDUCE_SHUFFLE_BYTES")
	}
	if shuffled[true] >= shuffled[false] {
		t.Errorf("the shuffle moved %d bytes compressed, and %d plain", shuffled[true], shuffled[false])
	}
}

// It runs alone, since a sound fetch must not stall for a second.
func TestOutputBehindAHungShuffleIsMadeAgain(t *testing.T) {
	c := startSmallCluster(t, 1)
	relay := c.startTrackerBehindRelay("tracker-2")
	w := c.submitWitness(4, holdMapsFrom(0), append([]string{"-D", "mrmini.shuffle.stall=1s"}, lateReducers...)...)
	w.waitRuns("m*", 2)
	relay.flowing.Lock()
	defer relay.flowing.Unlock()
	w.open("maps")
	w.succeeds()
	w.checkMapRuns(tasksOn(w.runs("m*"), "tracker-2")...)
	checkContains(t, c.waitEvent(w.id, "output-lost").Text, "cannot fetch", "tracker-2")
	w.checkCounter("TOTAL_LAUNCHED_REDUCES", 1)
}

func TestSlowReducerThatReachesNobodyMoves(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 2, "--map-slots", "0")
	relays := []*shuffleRelay{c.startTrackerBehindRelay("tracker-3"), c.startTrackerBehindRelay("tracker-4")}
	w := c.submitWitness(2, holdMapsFrom(0), lateReducers...)
	w.waitRuns("m*", 2)
	for _, relay := range relays {
		relay.flowing.Lock()
	}
	w.open("maps")
	lost := c.waitEvent(w.id, "attempt-lost", func(e jobEvent) bool { return strings.Contains(e.Text, "cannot reach any other tracker") })
	for _, relay := range relays {
		relay.flowing.Unlock()
	}
	w.succeeds()
	if slices.Contains(trackersOf(w.runs("r0")), lost.Tracker) {
		t.Errorf("the reducer stayed on %s", lost.Tracker)
	}
}

// A shuffleRelay stands at a tracker's advertised address. While flowing is
// locked it passes nothing on, although the tracker's heartbeats go on.
type shuffleRelay struct {
	flowing sync.RWMutex
}

// startTrackerBehindRelay adds a tracker with one map slot and no other.
func (c *testCluster) startTrackerBehindRelay(name string) *shuffleRelay {
	c.t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(c.t, err)
	c.t.Cleanup(func() { listener.Close() })
	tracker := c.start("tasktracker", "--name", name, "--host", name, "--advertise", listener.Addr().String(),
		"--map-slots", "1", "--reduce-slots", "0", "-D", "mapred.local.dir="+c.path(name+"/local"))
	tracker.waitStderr("map_slots")
	address := regexp.MustCompile(`tracker started: address=(\S+)`).FindStringSubmatch(tracker.stderr.String())[1]

	relay := &shuffleRelay{}
	go func() {
		for peer, err := listener.Accept(); err == nil; peer, err = listener.Accept() {
			if tracker, err := net.Dial("tcp", address); err == nil {
				go relay.pass(peer, tracker)
				go relay.pass(tracker, peer)
			}
		}
	}()
	c.waitTracker(name, "healthy")
	return relay
}

func (r *shuffleRelay) pass(to io.WriteCloser, from io.Reader) {
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
		r.flowing.RLock()
		_, _ = to.Write(buffer[:n]) // If it fails, the other direction ends both.
		r.flowing.RUnlock()
	}
}
