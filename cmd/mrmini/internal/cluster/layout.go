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

	"github.com/mrmini/mrmini/cmd/mrmini/internal/netaddr"
	"github.com/mrmini/mrmini/internal/base/errkind"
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
	// Restart says that a daemon that dies is started again.
	Restart bool `json:"restart,omitempty"`

	// Hosts, if there are any, each have a tracker and a datanode, whatever the Shape says. The first have the masters.
	Hosts []Host `json:"hosts,omitempty"`
	// Forgotten hosts keep their numbers and their files. One with a master is also among the Hosts, until another takes that over.
	Forgotten []Host `json:"forgotten,omitempty"`
	SSH       string `json:"ssh,omitempty"` // the command that reached them, unless that was ssh
	// Here is the number of the host whose directory this is, or 0 in the launcher's.
	Here int `json:"here,omitempty"`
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

// slotPerCore stands for a number of slots, and leaves that to each tracker.
const slotPerCore = -1

// hostsShape is that of a new cluster on hosts.
var hostsShape = Shape{Masters: 1, LocalDirs: 2, MapSlots: slotPerCore, ReduceSlots: slotPerCore}

func (l *Local) valid() bool {
	numbers := []int{l.Trackers, l.DataNodes, l.LocalDirs, l.MapSlots, l.ReduceSlots}
	return slices.Min(numbers[:3]) >= 0 && slices.Min(numbers) >= slotPerCore && slices.Max(numbers) <= MaxPerShape &&
		(l.masters() == 1 || l.masters() == rpc.SeveralMasters) && (l.Hosts == nil || l.masters() <= len(l.Hosts))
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
// the nodes' come after them. A host has those of one pair of masters and one node.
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

// A site is where a pair of masters, or a node, listens.
type site struct {
	host          int    // the number of a Host, or 0 on one machine
	number        int    // of the node
	label         string // of its host
	ip            string
	firstPort     int
	firstListener int
}

// site returns the ith one. On one machine its listeners begin at first, and on a host at firstOnHost.
func (l *Local) site(i, first, firstOnHost int) site {
	if l.Hosts == nil {
		return site{0, i + 1, fmt.Sprint("node-", i+1), netaddr.Loopback, l.FirstPort, first}
	}
	host := l.Hosts[i]
	return site{host.Number, host.Number, host.name(), host.Address, host.FirstPort, firstOnHost}
}

func (s site) port(listener int) string {
	return strconv.Itoa(portOf(s.firstPort, s.firstListener+listener))
}

// A daemon is one process of a cluster.
type daemon struct {
	site
	name    string
	role    role
	address string
	metrics string // on loopback, since they need no token
	// dirs are absolute, or relative to the cluster's directory, in which every
	// daemon runs. So that directory's name may hold a comma.
	dirs  []string
	flags []string // those particular to its role

	dashboard string // a JobTracker's
}

// daemons returns the cluster's daemons, masters first.
func (c *Cluster) daemons() []daemon {
	var all []daemon
	add := func(name string, role role, at site, listener int, dirs []string, flags ...string) {
		all = append(all, daemon{
			site: at, name: name, role: role, dirs: dirs, flags: flags,
			address: net.JoinHostPort(at.ip, at.port(listener)), metrics: net.JoinHostPort(netaddr.Loopback, at.port(listener+1)),
		})
	}
	ownDir := func(name string) []string { return []string{filepath.Join(dataDir, name)} }
	l := c.Local
	trackers, dataNodes := l.Trackers, l.DataNodes
	if l.Hosts != nil {
		trackers, dataNodes = len(l.Hosts), len(l.Hosts)
	}

	for i := range l.masters() {
		name, at := masterName(jobTracker, i, l.masters()), l.site(i, i*listenersPerMaster, 0)
		dashboard := net.JoinHostPort(at.ip, at.port(dashboardListener))
		add(name, jobTracker, at, jobTrackerListener, ownDir(name), "--dir", c.DataDir(name), "--dashboard-listen", dashboard)
		all[i].dashboard = dashboard
	}
	for i := 0; i < l.masters() && dataNodes > 0; i++ {
		name, at := masterName(nameNode, i, l.masters()), l.site(i, i*listenersPerMaster, 0)
		add(name, nameNode, at, nameNodeListener, ownDir(name), "--dir", c.DataDir(name))
	}
	for i := range trackers {
		at := l.site(i, l.nodeListener(i), listenersPerMaster)
		name := fmt.Sprint("tracker-", at.number)
		dirs := c.localDirs(name)
		flags := []string{"--name", name, "--host", at.label, "-D", config.LocalDirs.Name + "=" + strings.Join(dirs, ",")}
		if l.MapSlots != slotPerCore {
			flags = append(flags, "--map-slots", strconv.Itoa(l.MapSlots))
		}
		if l.ReduceSlots != slotPerCore {
			flags = append(flags, "--reduce-slots", strconv.Itoa(l.ReduceSlots))
		}
		add(name, taskTracker, at, 0, dirs, flags...)
	}
	for i := range dataNodes {
		at := l.site(i, l.nodeListener(i), listenersPerMaster)
		name := fmt.Sprint("datanode-", at.number)
		add(name, dataNode, at, 2, ownDir(name), "--name", name, "--host", at.label, "--dir", c.DataDir(name))
	}
	return all
}

// isOwn reports whether a daemon runs from this directory.
func (c *Cluster) isOwn(d daemon) bool { return d.host == c.Local.Here }

func (d daemon) is(roles ...role) bool { return slices.Contains(roles, d.role) }

// only returns a new list, of the items for which a condition holds.
func only[T any](items []T, holds func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !holds(item) })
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
func (c *Cluster) DaemonNames() []string { return namesOf(c.daemons()) }

func namesOf(daemons []daemon) (names []string) {
	for _, d := range daemons {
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
	return daemon{}, errkind.Errorf(ErrUsage, "no daemon %q: the cluster has %s", name, strings.Join(c.DaemonNames(), ", "))
}

// logFile returns the path of a daemon's log or, for another host's, HOST:PATH.
func (c *Cluster) logFile(d daemon) string {
	if !c.isOwn(d) {
		return d.label + ":" + c.statusOf(d).Log
	}
	return filepath.Join(c.Dir, logDir, d.name+".log")
}

func (c *Cluster) pidFile(d daemon) string { return filepath.Join(c.Dir, pidDir, d.name) }
