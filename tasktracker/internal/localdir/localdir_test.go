package localdir

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/id"
)

// openSet opens the directories a, b and c, which only the test checks.
func openSet(t *testing.T, policy string) *Set {
	root := t.TempDir()
	set, err := Open(config.Settings{
		config.LocalDirs.Name:             root + "/a," + root + "/b," + root + "/c",
		config.LocalDirPolicy.Name:        policy,
		config.LocalDirMinSpace.Name:      "0",
		config.LocalDirCheckInterval.Name: "1h",
	}, hclog.NewNullLogger(), func() {})
	check(t, err)
	t.Cleanup(set.Close)
	return set
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func lease(t *testing.T, set *Set, kind id.Kind, bytes int64) *Lease {
	t.Helper()
	lease, err := set.Lease(kind, bytes)
	check(t, err)
	return lease
}

func checkHomes(t *testing.T, set *Set, want string, sizes ...int64) {
	t.Helper()
	var got string
	for _, size := range sizes {
		got += filepath.Base(lease(t, set, id.Map, size).Home.Path)
		lease(t, set, id.Reduce, 0).Release()
	}
	if got != want {
		t.Errorf("maps got the homes %s, want %s", got, want)
	}
}

func TestRoundRobin(t *testing.T) {
	set := openSet(t, "round-robin")
	checkHomes(t, set, "abca", 100, 1, 1, 1)
	check(t, os.RemoveAll(set.disks[1].path))
	set.disks[1].check()
	checkHomes(t, set, "caca", 1, 1, 1, 1)
	check(t, os.Mkdir(set.disks[1].path, 0o700))
	set.disks[1].check()
	checkHomes(t, set, "bca", 1, 1, 1)
}

func TestLeastUsed(t *testing.T) {
	set := openSet(t, "least-used")
	for i, dir := range set.Working() {
		dir.Account([]int64{100, 10, 20}[i])
	}
	checkHomes(t, set, "bcbca", 45, 50, 60, 50, 1) // a, b and c then hold 101, 115 and 120
	set.Working()[2].Account(-100)
	checkHomes(t, set, "c", 1)
	check(t, os.RemoveAll(set.disks[2].path))
	set.disks[2].check()
	checkHomes(t, set, "ab", 20, 1)
	check(t, os.Mkdir(set.disks[2].path, 0o700))
	set.disks[2].check()
	checkHomes(t, set, "ccb", 110, 110, 1)
}

func TestFullDirectoryIsReadButNotWritten(t *testing.T) {
	set := openSet(t, "round-robin")
	running := lease(t, set, id.Map, 0)
	check(t, running.Trouble())

	set.works(running.Dirs[1], 0)
	checkHomes(t, set, "cac", 1, 1, 1)
	if got := len(set.Working()); got != 3 {
		t.Errorf("%d directories can be read, want 3", got)
	}
	if dirs, _ := set.Status(); !strings.Contains(dirs[1].Problem, "full") {
		t.Errorf("got the problem %q", dirs[1].Problem)
	}
	// Trouble's own check finds space again, but the attempt may have run out of it.
	if err := running.Trouble(); err == nil || !strings.Contains(err.Error(), "/b has filled up") {
		t.Errorf("got the trouble %v", err)
	}
	check(t, lease(t, set, id.Map, 0).Trouble())
}

func TestDirectoryComesBackEmpty(t *testing.T) {
	set := openSet(t, "round-robin")
	dir := set.Working()[0]
	ours, foreign := dir.Job(id.Job{Stamp: 1, Number: 1}), filepath.Join(dir.Path, jobsName, "foreign")
	check(t, Mkdir(ours))
	check(t, Mkdir(foreign))
	check(t, os.Rename(dir.Path, dir.Path+".away"))
	_ = dir.check()
	check(t, os.Rename(dir.Path+".away", dir.Path))
	dir.disk.check()

	if dir.Err() == nil || len(set.Working()) != 3 {
		t.Errorf("the old Dir has the error %v, and %d work", dir.Err(), len(set.Working()))
	}
	if _, err := os.Stat(ours); err == nil {
		t.Error("the job's files are still there")
	}
	_, err := os.Stat(foreign)
	check(t, err)
}
