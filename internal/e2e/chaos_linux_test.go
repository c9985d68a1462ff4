package e2e

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mrmini/mrmini/internal/testutil/proptest"
	"github.com/mrmini/mrmini/internal/testutil/s3test"
)

var (
	chaosJobs    = flag.Int("chaos.jobs", 10, "jobs that TestChaos runs")
	chaosMasters = flag.Int("chaos.masters", 1, "masters of each kind in TestChaos's cluster: 1 or 3")
	chaosSeed    = flag.Uint64("chaos.seed", 0, "seed of TestChaos's jobs and faults (default 1 with -short, else fresh)")
)

const (
	chaosNodes    = 3
	smallDiskSize = "1g"
	// faultsPerJob is less than a task's attempts, since a fault may use one.
	faultsPerJob = 3
)

// TestChaos runs jobs on a real cluster while a seeded schedule breaks it. The
// seed fixes the jobs, the faults, their victims and the point in each job at
// which they strike; the timing of processes is the machine's.
//
// It stays inside what mrmini survives: in each job one node is spared, so a
// replica of every block remains. A lone master comes back with its disk, and of
// three only one is away at a time.
func TestChaos(t *testing.T) {
	t.Parallel()
	jobs, masters := *chaosJobs, *chaosMasters
	seed := *chaosSeed
	if seed == 0 {
		seed = proptest.Seed()
	}
	t.Logf("to repeat this schedule: make chaos SEED=%d JOBS=%d MASTERS=%d", seed, jobs, masters)
	c := startChaos(t, seed, masters)
	fresh := c.usage().forAnyRole()

	// No daemon is replaced in the last quarter, so that a slow leak adds up.
	number := 0
	for ; number < jobs; number++ {
		c.round(number, func(f fault) bool { return !f.replaces || number < jobs*3/4 })
		c.checkSettled(fresh)
	}
	// A small job can end before its fault strikes, so further ones run until each has.
	// The detector makes a job several times slower, and gets none.
	ran := number
	unseen := func(f fault) bool { return !raceDetector() && c.struck[f.name] == 0 }
	for ; slices.ContainsFunc(c.faults, unseen); number++ {
		if number > jobs+100 {
			t.Fatalf("some faults never struck a running job: %v", c.struck)
		}
		if slices.ContainsFunc(c.faults, func(f fault) bool { return unseen(f) && f.reaches(storageOfJob(number)) }) {
			c.round(number, unseen)
			c.checkSettled(fresh)
			ran++
		}
	}
	t.Logf("%d jobs wrote the bytes of a sequential run\n\nfaults that struck a running job:\n%s\nevents:\n%s\n%s",
		ran, chaosTally(c.struck), chaosTally(c.seen), fresh.compare(c.usage()))
}

// chaos is a cluster under faults.
type chaos struct {
	*testCluster
	bucket     *s3test.Bucket
	seed       uint64
	masters    int // of each kind
	faults     []fault
	daemons    []daemonStatus    // as they first started
	healMaster map[string]func() // by kind; undoes the last fault of one of three
	smallDisk  string            // holds a local directory of each tracker

	planned, struck map[string]int // by fault
	seen            map[string]int // by kind of event
}

func startChaos(t *testing.T, seed uint64, masters int) *chaos {
	s := newSandbox(t)
	disks := t.TempDir()
	c := &chaos{
		seed: seed, masters: masters, faults: chaosFaults(masters), healMaster: map[string]func(){},
		smallDisk: filepath.Join(disks, "small"),
		planned:   map[string]int{}, struck: map[string]int{}, seen: map[string]int{},
	}
	c.bucket = s.withBucket(s3test.Start(t)).bucket
	if err := mountSmallDisk(t, c.smallDisk); err != nil {
		t.Logf("no disk is filled, since only root may mount a small one: %v", err)
		c.faults = slices.DeleteFunc(c.faults, func(f fault) bool { return f.name == fillFault })
	}
	flags := []string{"--trackers", fmt.Sprint(chaosNodes), "--datanodes", fmt.Sprint(chaosNodes), "--map-slots", "1"}
	flags = append(flags, "--masters", fmt.Sprint(masters))
	for _, setting := range []string{
		"mapred.local.dir=" + filepath.Join(disks, "large") + "," + c.smallDisk,
		"mapred.local.dir.minspacestart=1MiB",
		"dfs.block.size=128KiB",
		// Shorter timers let a short fault run into them.
		"mrmini.heartbeat.interval=100ms",
		"mapred.tasktracker.expiry.interval=1500ms",
		"mrmini.datanode.expiry.interval=1500ms",
		"mrmini.shuffle.stall=1s",
	} {
		flags = append(flags, "-D", setting)
	}
	c.testCluster = s.startCluster(flags...)
	c.daemons = c.status().Processes
	return c
}

// mountSmallDisk makes dir a disk that can be filled. The mount is seen only by
// the test's thread and the processes that it starts, and ends with them.
func mountSmallDisk(t *testing.T, dir string) error {
	check(t, os.Mkdir(dir, 0o700))
	runtime.LockOSThread() // for good, so that no other test gets the thread
	if err := syscall.Unshare(syscall.CLONE_NEWNS); err != nil {
		return err
	}
	if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""); err != nil {
		return err
	}
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size="+smallDiskSize); err != nil {
		return err
	}
	t.Cleanup(func() { check(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	return nil
}

// A strike is a fault at its place in a job.
type strike struct {
	fault
	after  int           // attempts have succeeded
	node   int           // the victim, from 1
	spared int           // the node that no fault of this job touches
	hold   time.Duration // until it is healed
	stays  bool          // it is healed only after the job
	random *rand.Rand

	job      *chaosJob
	jobID    string
	follower *background // of its events
}

func (s strike) order() int {
	if s.atEnd {
		return math.MaxInt32
	}
	return s.after
}

// plan picks a job's faults: those used least so far, of the allowed ones.
func (c *chaos) plan(random *rand.Rand, job *chaosJob, allowed func(fault) bool) []strike {
	faults := slices.DeleteFunc(slices.Clone(c.faults), func(f fault) bool {
		return !allowed(f) || !f.reaches(job.inStore, job.onS3)
	})
	random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	slices.SortStableFunc(faults, func(a, b fault) int { return c.planned[a.name] - c.planned[b.name] })

	var strikes []strike
	nodes := job.nodes
	for _, f := range faults[:min(faultsPerJob, len(faults))] {
		c.planned[f.name]++
		s := strike{
			fault: f, after: random.IntN(chaosMaps), spared: nodes[0] + 1, node: nodes[1+random.IntN(chaosNodes-1)] + 1,
			hold: time.Duration(random.IntN(300)) * time.Millisecond, stays: f.mayStay && random.IntN(2) == 0,
			random: rand.New(rand.NewPCG(random.Uint64(), 0)),
		}
		if random.IntN(3) == 0 {
			s.after = chaosMaps - 2 + random.IntN(chaosReducers+2) // the shuffle and the end are short
		}
		if random.IntN(12) == 0 {
			s.hold = 2 * time.Second // past the expiry intervals
		}
		strikes = append(strikes, s)
	}
	slices.SortStableFunc(strikes, func(a, b strike) int { return a.order() - b.order() })
	return strikes
}

// round runs one job under its faults, heals them, and checks its output.
func (c *chaos) round(number int, allowed func(fault) bool) {
	began, random := time.Now(), rand.New(rand.NewPCG(c.seed, uint64(number)))
	job := c.prepareJob(number, random)
	strikes := c.plan(random, job, allowed)
	id := c.submit(job.args...)
	follower := c.start("job", "events", id, "--follow", "--json")

	var story []string
	var heals []func()
	defer func() {
		c.t.Logf("job %d, %s, %.1fs: %s", number, job.name, time.Since(began).Seconds(), strings.Join(story, ", "))
	}()
	for _, s := range strikes {
		s.job, s.jobID, s.follower = job, id, follower
		heal := c.inflict(s)
		if heal == nil {
			continue
		}
		job.hadFrozenNode = job.hadFrozenNode || s.name == "pause tracker-N"
		story = append(story, fmt.Sprintf("%s after %d", strings.ReplaceAll(s.name, "-N", fmt.Sprint("-", s.node)), s.after))
		if s.stays {
			story[len(story)-1] += " for good"
			heals = append(heals, heal)
			continue
		}
		time.Sleep(s.hold) // the fault's length; nothing is awaited
		heal()
	}
	if !eventually(c.t.Context(), follower.ended) {
		c.t.Fatalf("the job does not end:\n%s\n%s\n%s", c.run("job", "status", id), c.run("tracker", "list"), c.run("job", "events", id))
	}
	status := c.waitEnd(id, "SUCCEEDED")
	for _, heal := range heals {
		heal()
	}
	for _, event := range c.events(id) {
		c.seen[event.Kind]++
	}
	c.checkJob(job, status)
}

// inflict waits for a strike's moment. It returns nil if the job ends first.
func (c *chaos) inflict(s strike) (heal func()) {
	follower := s.follower
	for deadline := time.Now().Add(patience); !follower.ended() && time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if strings.Count(follower.stdout.String(), `"attempt-succeeded"`) < s.after {
			continue
		}
		if heal = s.inflict(c, s); heal != nil {
			if !strings.Contains(follower.stdout.String(), `"job-succeeded"`) {
				c.struck[s.name]++
			}
			break
		}
	}
	return heal
}

func chaosTally(counts map[string]int) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(&text, "%7d  %s\n", counts[name], name)
	}
	return text.String()
}
