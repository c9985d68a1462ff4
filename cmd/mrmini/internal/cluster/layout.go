package cluster

import (
	"fmt"
	"net"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/mrmini/mrmini/internal/config"
)

// Local describes the daemons that "cluster start" runs.
type Local struct {
	Shape
	// FirstPort begins the range of loopback ports on which they listen.
	FirstPort int `json:"first_port"`
}

// Shape is the size of a local cluster.
type Shape struct {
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
	return slices.Min(numbers) >= 0 && slices.Max(numbers) <= MaxPerShape
}

// DefaultShape returns the shape of a new cluster: the slots cover every core.
func DefaultShape() Shape {
	const nodes = 3
	slots := min(max(2, (runtime.NumCPU()+nodes-1)/nodes), MaxPerShape)
	return Shape{Trackers: nodes, DataNodes: nodes, LocalDirs: 2, MapSlots: slots, ReduceSlots: slots}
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
// a row: gRPC, then metrics.
const (
	dashboardListener  = 0
	jobTrackerListener = 1
	nameNodeListener   = 3
	firstNodeListener  = 5
	listenersPerNode   = 4
)

func (s Shape) listeners() int {
	return firstNodeListener + listenersPerNode*max(s.Trackers, s.DataNodes)
}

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
}

// daemons returns the cluster's daemons, masters first.
func (c *Cluster) daemons() []daemon {
	var all []daemon
	add := func(name string, role role, listener int, dirs []string, flags ...string) {
		all = append(all, daemon{name, role, c.Local.address(listener), c.Local.address(listener + 1), dirs, flags})
	}
	ownDir := func(name string) []string { return []string{filepath.Join(dataDir, name)} }

	add("jobtracker", jobTracker, jobTrackerListener, ownDir("jobtracker"))
	if c.Local.DataNodes > 0 {
		add("namenode", nameNode, nameNodeListener, ownDir("namenode"))
	}
	for i := range c.Local.Trackers {
		name := fmt.Sprint("tracker-", i+1)
		dirs := c.localDirs(name)
		add(name, taskTracker, firstNodeListener+i*listenersPerNode, dirs,
			"--name", name, "--host", fmt.Sprint("node-", i+1),
			"--map-slots", strconv.Itoa(c.Local.MapSlots), "--reduce-slots", strconv.Itoa(c.Local.ReduceSlots),
			"-D", config.LocalDirs.Name+"="+strings.Join(dirs, ","))
	}
	for i := range c.Local.DataNodes {
		name := fmt.Sprint("datanode-", i+1)
		add(name, dataNode, firstNodeListener+i*listenersPerNode+2, ownDir(name),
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

func (c *Cluster) logFile(d daemon) string { return filepath.Join(c.Dir, "logs", d.name+".log") }

func (c *Cluster) pidFile(d daemon) string { return filepath.Join(c.Dir, pidDir, d.name) }
