package e2e

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/mrmini/mrmini/internal/testutil/s3test"
)

// A fault is a way to break the cluster.
type fault struct {
	name     string // "-N" stands for the victim's number
	onStore  bool   // only a job on hdfs:/// feels it
	onS3     bool   // only a job on S3 does
	replaces bool   // it ends a daemon's process
	mayStay  bool   // a job must end although it is never healed
	atEnd    bool   // it waits for the job to publish, and so comes last
	// inflict returns what undoes it, or nil if there is nothing to break yet.
	inflict func(*chaos, strike) (heal func())
}

// reaches reports whether a job on that storage feels the fault.
func (f fault) reaches(inStore, onS3 bool) bool { return (inStore || !f.onStore) && (onS3 || !f.onS3) }

const fillFault = "fill a disk"

func chaosFaults(masters int) []fault {
	faults := []fault{
		{name: "kill a worker", mayStay: true, inflict: (*chaos).killWorker},
		{name: "corrupt blocks of datanode-N", onStore: true, mayStay: true, inflict: (*chaos).corruptBlocks},
		{name: "corrupt map output of tracker-N", mayStay: true, inflict: (*chaos).corruptMapOutput},
		{name: "remove a local dir of tracker-N", mayStay: true, inflict: (*chaos).removeLocalDir},
		{name: "harm requests to S3", onS3: true, mayStay: true, inflict: (*chaos).harmS3Requests},
		{name: "take S3 down", onS3: true, inflict: (*chaos).takeS3Down},
		{name: fillFault, mayStay: true, inflict: (*chaos).fillDisk},
		{
			name: "kill namenode while publishing", onStore: true, replaces: true, atEnd: true,
			inflict: (*chaos).killNameNodeAtEnd,
		},
	}
	daemons := []string{"tracker-N", "datanode-N"}
	if masters == 1 {
		daemons = append(daemons, "jobtracker", "namenode")
		faults = append(faults, fault{name: "restore the journal", replaces: true, inflict: (*chaos).backUpJournal})
	} else {
		faults = slices.Concat(faults, leaderFaults(), groupFaults())
	}
	for _, daemon := range daemons {
		for _, verb := range []string{"kill", "pause", "restart"} {
			faults = append(faults, fault{
				name: verb + " " + daemon, onStore: strings.Contains(daemon, "node"),
				replaces: verb != "pause", mayStay: strings.HasSuffix(daemon, "-N"),
				inflict: func(c *chaos, s strike) func() {
					return c.signalDaemon(verb, strings.Replace(daemon, "-N", fmt.Sprint("-", s.node), 1))
				},
			})
		}
	}
	return faults
}

// leaderFaults strike the leaders of three masters.
func leaderFaults() (faults []fault) {
	for _, kind := range []string{"jobtracker", "namenode"} {
		for _, verb := range []string{"kill", "pause", "wipe"} {
			faults = append(faults, fault{
				name: verb + " the leading " + kind, onStore: kind == "namenode", replaces: verb != "pause", mayStay: true,
				inflict: func(c *chaos, _ strike) func() { return c.strikeLeader(verb, kind) },
			})
		}
	}
	return faults
}

// strikeLeader keeps the leader away at least until another has taken over.
func (c *chaos) strikeLeader(verb, kind string) func() {
	leader := c.victim(kind)
	heal := c.signalDaemon(strings.Replace(verb, "wipe", "kill", 1), leader.Name)
	if verb == "wipe" {
		check(c.t, os.RemoveAll(leader.Dirs[0]))
	}
	return c.healOnce(kind, heal)
}

// healOnce returns a heal that the next fault of a kind of master may call first.
func (c *chaos) healOnce(kind string, heal func()) func() {
	c.healMaster[kind] = sync.OnceFunc(func() {
		c.leader(kind)
		heal()
	})
	return c.healMaster[kind]
}

// victim returns the master that serves. It first heals the last one of its kind that
// was struck, since three survive the loss of only one.
func (c *chaos) victim(kind string) daemonStatus {
	if heal := c.healMaster[kind]; heal != nil {
		heal()
	}
	return c.leader(kind)
}

// harmS3Requests gives one request in eight a passing fault.
func (c *chaos) harmS3Requests(s strike) func() {
	seed := s.random.Uint64()
	c.bucket.SetRule(func(n int, _ *http.Request) s3test.Fault {
		random := rand.New(rand.NewPCG(seed, uint64(n)))
		if random.IntN(8) > 0 {
			return s3test.None
		}
		return s3test.PassingFaults[random.IntN(len(s3test.PassingFaults))]
	})
	return func() { c.bucket.SetRule(nil) }
}

func (c *chaos) takeS3Down(strike) func() {
	c.bucket.SetRule(s3test.Always(s3test.Reset))
	return func() { c.bucket.SetRule(nil) }
}

func nothingToHeal() {}

// signalDaemon runs "cluster VERB NAME". An earlier fault of the job may have
// killed or paused the daemon already.
func (c *chaos) signalDaemon(verb, name string) func() {
	if got := c.try("cluster", verb, name); got.code != 0 && !strings.Contains(got.stderr, "is not running") {
		c.t.Fatalf("cluster %s %s: %v", verb, name, got)
	}
	return func() {
		if c.daemon(name).Running {
			c.resume(name)
		} else {
			c.restart(name)
		}
	}
}

// backUpJournal copies the journal, and returns what puts the copy back once the
// job has gone further. A job that has begun to publish does not survive that, so
// its journal is left alone.
func (c *chaos) backUpJournal(s strike) func() {
	journal := filepath.Join(c.dirsOf("jobtracker")[0], "journal.db")
	c.kill("jobtracker")
	backup, running := c.read(journal), c.isStaging(s)
	c.restart("jobtracker")
	if !running {
		return nil
	}
	return func() {
		c.kill("jobtracker")
		if c.isStaging(s) {
			c.write(journal, backup)
			c.seen["(journal restored)"]++
		}
		c.restart("jobtracker")
	}
}

// isStaging reports whether a job has its staging directory, and has not begun to
// publish from it.
func (c *chaos) isStaging(s strike) bool {
	if s.job.onS3 {
		keys := fmt.Sprint(c.bucket.Keys(s.job.prefix))
		return strings.Contains(keys, s.jobID+"/running") && !strings.Contains(keys, "_mrmini_claim")
	}
	hidden := s.job.dir + "/.mrmini-" + s.jobID
	var names string
	if s.job.inStore {
		names = c.try("fs", "ls", hidden).stdout
	} else {
		names = fmt.Sprint(c.find([]string{c.path(hidden)}, "*"))
	}
	return strings.Contains(names, "/result") && !strings.Contains(names, "/winners-")
}

// killNameNodeAtEnd sends the signal itself, since publishing is over sooner than a
// command starts. It keeps a lone NameNode down until the job says that it waits. A
// failover is too short for the job to say so.
func (c *chaos) killNameNodeAtEnd(s strike) func() {
	victim := c.victim("namenode")
	told := func(kind string) bool { return strings.Contains(s.follower.stdout.String(), `"`+kind+`"`) }
	for deadline := time.Now().Add(patience); !told("job-publishing"); time.Sleep(100 * time.Microsecond) {
		if s.follower.ended() || time.Now().After(deadline) {
			return nil
		}
	}
	check(c.t, syscall.Kill(victim.PID, syscall.SIGKILL))
	if c.masters == 1 {
		waitUntil(c.t, "the job waits or ends", func() bool { return told("storage-wait") || s.follower.ended() })
	}
	return func() { c.restart(victim.Name) }
}

// dirsOf returns the directories of the daemons whose names have the prefix.
func (c *chaos) dirsOf(prefix ...any) (dirs []string) {
	for _, d := range c.daemons {
		if strings.HasPrefix(d.Name, fmt.Sprint(prefix...)) {
			dirs = append(dirs, d.Dirs...)
		}
	}
	return dirs
}

// find returns what matches a pattern in any of the directories.
func (c *chaos) find(dirs []string, pattern string) (paths []string) {
	for _, dir := range dirs {
		matches, err := fs.Glob(os.DirFS(dir), pattern)
		check(c.t, err)
		for _, match := range matches {
			paths = append(paths, filepath.Join(dir, match))
		}
	}
	return paths
}

// killWorker kills one process of an attempt: the worker, or a command of it.
func (c *chaos) killWorker(s strike) func() {
	workers := slices.DeleteFunc(slices.Sorted(maps.Keys(c.processes())), func(pid int) bool {
		cwd, _ := os.Readlink(fmt.Sprintf("/proc/%d/cwd", pid))
		return !strings.Contains(cwd, "/jobs/job_")
	})
	if len(workers) == 0 || syscall.Kill(workers[s.random.IntN(len(workers))], syscall.SIGKILL) != nil {
		return nil
	}
	return nothingToHeal
}

// corruptBlocks damages each of a datanode's replicas that the spared one has too.
func (c *chaos) corruptBlocks(s strike) func() {
	return corruptFiles(s.random, slices.DeleteFunc(c.find(c.dirsOf("datanode-", s.node), "blocks-*/blk_*"), func(path string) bool {
		return c.find(c.dirsOf("datanode-", s.spared), "blocks-*/"+filepath.Base(path)) == nil
	}))
}

func (c *chaos) corruptMapOutput(s strike) func() {
	return corruptFiles(s.random, c.find(c.dirsOf("tracker-", s.node), "jobs/*/attempt_*"))
}

// corruptFiles flips a bit in each finished file, or cuts it short. Unfinished
// ones have a suffix, and any may vanish meanwhile.
func corruptFiles(random *rand.Rand, paths []string) (heal func()) {
	for _, path := range paths {
		if filepath.Ext(path) == "" && corruptFile(random, path) == nil {
			heal = nothingToHeal
		}
	}
	return heal
}

func corruptFile(random *rand.Rand, path string) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	offset, damaged := random.Int64N(max(1, info.Size())), make([]byte, 1)
	if random.IntN(4) == 0 {
		return file.Truncate(offset)
	}
	if _, err := file.ReadAt(damaged, offset); err != nil {
		return err
	}
	damaged[0] ^= 1 << random.IntN(8)
	_, err = file.WriteAt(damaged, offset)
	return err
}

func (c *chaos) removeLocalDir(s strike) func() {
	dirs := c.dirsOf("tracker-", s.node)
	dir := dirs[s.random.IntN(len(dirs))]
	waitUntil(c.t, "the directory is gone, although tasks write to it", func() bool { return os.RemoveAll(dir) == nil })
	return func() { check(c.t, os.MkdirAll(dir, 0o700)) }
}

// fillDisk leaves no space in one of each tracker's two local directories. It
// shrinks their disk, which is quicker than writing to it.
func (c *chaos) fillDisk(strike) func() {
	resize := func(size any) error {
		return syscall.Mount("", c.smallDisk, "", syscall.MS_REMOUNT, fmt.Sprint("size=", size))
	}
	var disk syscall.Statfs_t
	check(c.t, syscall.Statfs(c.smallDisk, &disk))
	if resize(max(1, disk.Blocks-disk.Bfree)*uint64(disk.Frsize)) != nil {
		return nil // more has been written meanwhile
	}
	return func() { check(c.t, resize(smallDiskSize)) }
}
