package cluster

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/netaddr"
	"github.com/mrmini/mrmini/internal/config"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFindPrefersTheFlagThenTheEnvironment(t *testing.T) {
	for _, test := range []struct {
		flag, variable, state, want string
		named                       bool
	}{
		{"flag", "variable", "/state", "flag", true},
		{"", "variable", "/state", "variable", true},
		{"", "", "/state", "/state/mrmini/cluster", false},
		{"", "", "", "/home/me/.local/state/mrmini/cluster", false},
	} {
		t.Setenv("HOME", "/home/me")
		t.Setenv("MRMINI_CLUSTER", test.variable)
		t.Setenv("XDG_STATE_HOME", test.state)
		if got, named := Find(test.flag); got != test.want || named != test.named {
			t.Errorf("%+v: got %q, %v", test, got, named)
		}
	}
}

func TestInitWritesAPrivateDirectoryOnce(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	written, err := Init(dir, Cluster{JobTracker: "master:1", Dashboard: "master:2", Settings: config.Settings{"io.sort.mb": "8"}})
	check(t, err)
	if _, err := Init(dir, Cluster{JobTracker: "other:1"}); err == nil {
		t.Error("a second Init replaced the cluster")
	}
	read, err := Load(dir)
	check(t, err)
	if !reflect.DeepEqual(read, written) {
		t.Errorf("read %+v, wrote %+v", read, written)
	}
	for _, path := range []string{dir, read.KeyFile(), filepath.Join(dir, descriptionFile)} {
		info, err := os.Stat(path)
		check(t, err)
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
	}
	if err := Stop(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "on their hosts") {
		t.Errorf("Stop: got %v, want a refusal", err)
	}
}

func TestLoadExplainsABadDirectory(t *testing.T) {
	dir := t.TempDir()
	if _, err := Load(dir); !errors.Is(err, ErrNotFound) {
		t.Errorf("got %v, want ErrNotFound", err)
	}
	for content, want := range map[string]string{
		`{"format": 1`:  "damaged",
		`{"format": 4}`: "format 4",
		`{"format": 3, "local": {"masters": 3, "hosts": [{"login": "a", "number": 1}]}}`: "damaged",
		`{"format": 1, "settings": {"io.sort.mb": "lots"}}`:                              "io.sort.mb",
		`{"format": 1, "local": {"trackers": -1}}`:                                       "damaged",
		`{"format": 1, "local": {"trackers": 1000000000}}`:                               "damaged",
	} {
		check(t, os.WriteFile(filepath.Join(dir, descriptionFile), []byte(content), 0o600))
		if _, err := Load(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q in it", content, err, want)
		}
	}
}

func TestListenersHaveOwnPortsThatGrowthKeeps(t *testing.T) {
	before := map[string]string{}
	for nodes := 1; nodes <= 20; nodes++ {
		c := &Cluster{Local: &Local{Shape: Shape{Trackers: nodes, DataNodes: nodes}, FirstPort: lowestPort}}
		owners := map[string]string{c.daemons()[0].dashboard: "dashboard"}
		for _, d := range c.daemons() {
			for _, address := range []string{d.address, d.metrics} {
				_, text, _ := net.SplitHostPort(address)
				port, _ := strconv.Atoi(text)
				if owners[address] != "" || port%blockSize == 0 || port >= lowestPort+portsFor(c.Local.listeners()) {
					t.Fatalf("%d nodes: %s has %s, which is shared, a guard or out of range", nodes, d.name, address)
				}
				owners[address] = d.name
			}
		}
		for address, owner := range before {
			if owners[address] != owner {
				t.Fatalf("%d nodes: %s went from %s to %s", nodes, address, owner, owners[address])
			}
		}
		before = owners
	}
}

func TestARangeIsTakenByItsGuardOrByAnyDaemon(t *testing.T) {
	const listeners = 40
	first, guards, err := reserveAny(netaddr.Loopback, 0, listeners, nil)
	check(t, err)
	defer guards.release()
	if first < lowestPort || first+portsFor(listeners) > 32768 {
		t.Errorf("the range begins at %d", first)
	}
	if _, err := reserve(netaddr.Loopback, first+blockSize, 1); err == nil {
		t.Error("the second block of a reserved range was reserved again")
	}

	last, err := net.Listen("tcp", net.JoinHostPort(netaddr.Loopback, site{firstPort: first}.port(listeners-1)))
	check(t, err)
	defer last.Close()
	guards.release()
	if _, err := reserve(netaddr.Loopback, first, listeners); err == nil {
		t.Error("a range was reserved although a daemon listens in it")
	}
}

// Go lowers GOMAXPROCS to a container's CPU limit, and leaves NumCPU as it is.
func TestDefaultSlotsFollowTheCPULimit(t *testing.T) {
	defer runtime.SetDefaultGOMAXPROCS()
	for cores, want := range map[int]int{1: 2, 12: 4, 31: 11} {
		runtime.GOMAXPROCS(cores)
		if got := DefaultShape(); got.MapSlots != want || got.ReduceSlots != want {
			t.Errorf("with %d cores, got %+v, want %d slots of each kind", cores, got, want)
		}
	}
}
