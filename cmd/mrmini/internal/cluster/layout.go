package cluster

import (
	"cmp"
	"fmt"
	"net"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/rpc"
)

// Local describes the daemons that "cluster start" runs.
type Local struct {
	Shape
	// FirstPort begins the range of loopback ports on which they listen.
	FirstPort int `json:"first_port"`
	// Home is the directory in which they last started. It may be absent.
	Home string `json:"home,omitempty"`
}

// Shape is the size of a local cluster.
type Shape struct {
	Masters     int `json:"masters,omitempty"` // of each kind: 1 or 3, and 0 means 1
	Trackers    int `json:"trackers"`
	DataNodes   int `json:"datanodes"` // with none there is no NameNode either
	LocalDirs   int `json:"local_dirs"`
	MapSlots    int `json:"map_slots"`
	ReduceSlots int `json:"reduce_slots"`
}

// MaxPerShape bounds each number in a Shape.
const MaxPerShape = 256

func (s Shape) valid() bool {
	numbers := []int{s.Trackers, s.DataNodes, s.LocalDirs, s.MapSlots, s.ReduceSlots}
	return slices.Min(numbers) >= 0 && slices.Max(numbers) <= MaxPerShape &&
		(s.masters() == 1 || s.masters() == rpc.SeveralMasters)
}

func (s Shape) masters() int { return cmp.Or(s.Masters, 1) }

// DefaultShape returns the shape of a new cluster: the slots cover every core
// that it may use, which in a container is the CPU limit.
func DefaultShape() Shape {
	const nodes = 3
	slots := min(max(2, (runtime.GOMAXPROCS(0)+nodes-1)/nodes), MaxPerShape)
	return Shape{Masters: 1, Trackers: nodes, DataNodes: nodes, LocalDirs: 2, MapSlots: slots, ReduceSlots: slots}
}

// A role is a kind of daemon, under the name of the command that runs it.
type role string

const (
	jobTracker  role = "jobtracker"
	nameNode    role = "namenode"
	taskTracker role = "tasktracker"
	dataNode    role = "datanode"
)

// Listeners are numbered so that adding nodes moves none. A daemon has two in
// a row: gRPC, then metrics. Each pair of masters has the first five over again, and
// the nodes' come after them.
const (
	dashboardListener  = 0
	jobTrackerListener = 1
	nameNodeListener   = 3
	listenersPerMaster = 5
	listenersPerNode   = 4
)

// nodeListener returns the first listener of the ith node.
func (s Shape) nodeListener(i int) int { return listenersPerMaster*s.masters() + listenersPerNode*i }

func (s Shape) listeners() int { return s.nodeListener(max(s.Trackers, s.DataNodes)) }

func (l *Local) address(listener int) string {
	return net.JoinHostPort(loopback, strconv.Itoa(portOf(l.FirstPort, listener)))
}

// A daemon is one process of a local cluster.
type daemon struct {
	name    string
	role    role
	address string
	metrics string
	// dirs are absolute, or relative to the cluster's directory, in which every
	// daemon runs. So that directory's name may hold a comma.
	dirs  []string
	flags []string // those particular to its role

	dashboard string // a JobTracker's
}

// daemons returns the cluster's daemons, masters first.
func (c *Cluster) daemons() []daemon {
	var all []daemon
	add := func(name string, role role, listener int, dirs []string, flags ...string) {
		all = append(all, daemon{
			name: name, role: role, address: c.Local.address(listener), metrics: c.Local.address(listener + 1),
			dirs: dirs, flags: flags,
		})
	}
	ownDir := func(name string) []string { return []string{filepath.Join(dataDir, name)} }

	for i := range c.Local.masters() {
		name, first := masterName(jobTracker, i, c.Local.masters()), i*listenersPerMaster
		dashboard := c.Local.address(first + dashboardListener)
		add(name, jobTracker, first+jobTrackerListener, ownDir(name),
			"--dir", c.DataDir(name), "--dashboard-listen", dashboard)
		all[i].dashboard = dashboard
	}
	if c.Local.DataNodes > 0 {
		for i := range c.Local.masters() {
			name := masterName(nameNode, i, c.Local.masters())
			add(name, nameNode, i*listenersPerMaster+nameNodeListener, ownDir(name), "--dir", c.DataDir(name))
		}
	}
	for i := range c.Local.Trackers {
		name := fmt.Sprint("tracker-", i+1)
		dirs := c.localDirs(name)
		add(name, taskTracker, c.Local.nodeListener(i), dirs,
			"--name", name, "--host", fmt.Sprint("node-", i+1),
			"--map-slots", strconv.Itoa(c.Local.MapSlots), "--reduce-slots", strconv.Itoa(c.Local.ReduceSlots),
			"-D", config.LocalDirs.Name+"="+strings.Join(dirs, ","))
	}
	for i := range c.Local.DataNodes {
		name := fmt.Sprint("datanode-", i+1)
		add(name, dataNode, c.Local.nodeListener(i)+2, ownDir(name),
			"--name", name, "--host", fmt.Sprint("node-", i+1), "--dir", c.DataDir(name))
	}
	return all
}

// localDirs gives a tracker a part of each directory in mapred.local.dir, or
// else directories in the cluster's.
func (c *Cluster) localDirs(tracker string) []string {
	var dirs []string
	for _, shared := range config.LocalDirs.Get(c.Settings) {
		dirs = append(dirs, filepath.Join(shared, tracker))
	}
	if dirs == nil {
		for i := range c.Local.LocalDirs {
			dirs = append(dirs, filepath.Join(dataDir, tracker, fmt.Sprint("local-", i+1)))
		}
	}
	return dirs
}

// DaemonNames returns the names of a local cluster's daemons.
func (c *Cluster) DaemonNames() []string {
	var names []string
	for _, d := range c.daemons() {
		names = append(names, d.name)
	}
	return names
}

// daemon finds a daemon by the name that a user gave.
func (c *Cluster) daemon(name string) (daemon, error) {
	for _, d := range c.daemons() {
		if d.name == name {
			return d, nil
		}
	}
	return daemon{}, fmt.Errorf("%w %q: the cluster has %s", ErrNoDaemon, name, strings.Join(c.DaemonNames(), ", "))
}

func (c *Cluster) logFile(d daemon) string { return filepath.Join(c.Dir, logDir, d.name+".log") }

func (c *Cluster) pidFile(d daemon) string { return filepath.Join(c.Dir, pidDir, d.name) }
