package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/mrmini/mrmini/internal/base/durable"
	"github.com/mrmini/mrmini/internal/rpc"
)

var masterRoles = []role{jobTracker, nameNode}

// addressOf returns the address of a kind of master, which may be a list or empty.
func (c *Cluster) addressOf(kind role) string {
	if kind == jobTracker {
		return c.JobTracker
	}
	return c.NameNode
}

// masterName returns the name of a kind's ith master, of so many.
func masterName(kind role, i, count int) string {
	if count == 1 {
		return string(kind)
	}
	return fmt.Sprint(kind, "-", i+1)
}

// asleep returns the addresses of the local masters that are down or paused.
func (c *Cluster) asleep(kind role) (addresses []string) {
	if c.Local == nil {
		return nil
	}
	for _, d := range c.daemons() {
		if d.role == kind && !c.isAwake(d) && !c.statusOf(d).Unknown {
			addresses = append(addresses, d.address)
		}
	}
	return addresses
}

func (c *Cluster) isAwake(d daemon) bool {
	status := c.statusOf(d)
	return status.Running && !status.Paused
}

func (c *Cluster) running() []daemon {
	return only(c.daemons(), func(d daemon) bool { return c.statusOf(d).Running })
}

// hasMajority reports whether enough of a kind's masters are awake to serve.
func (c *Cluster) hasMajority(kind role) bool {
	count := c.Local.masters()
	return c.addressOf(kind) != "" && count-len(c.asleep(kind)) > count/2
}

// resolve returns the daemon that a user means by a name. Among several masters, a bare
// "jobtracker" or "namenode" is the leader. One that was paused leads no more, so to resume
// it is the master that is paused, if one is.
func (c *Cluster) resolve(ctx context.Context, action Action, name string) (daemon, error) {
	masters := only(c.daemons(), func(d daemon) bool { return d.is(masterRoles...) && d.role == role(name) })
	if len(masters) <= 1 {
		return c.daemon(name)
	}
	if action == Resume {
		c.look(ctx)
		if paused := only(masters, func(d daemon) bool { return c.statusOf(d).Paused }); len(paused) > 0 {
			return paused[0], nil
		}
	}
	key, err := rpc.LoadKey(c.KeyFile())
	if err != nil {
		return daemon{}, err
	}
	watch, err := key.WatchMasters(c.addressOf(role(name)))
	if err != nil {
		return daemon{}, err
	}
	defer watch.Close()
	leader, err := watch.AwaitLeader(ctx)
	if err != nil {
		return daemon{}, fmt.Errorf("no %s leads, so name one, such as %s: %w", name, masters[0].name, err)
	}
	return masters[leader], nil
}

// dashboardAddress returns where a dashboard listens. Each of several JobTrackers
// has one, and all show the same.
func (c *Cluster) dashboardAddress() string {
	addresses := rpc.SplitAddresses(c.Dashboard)
	if c.Local != nil && len(addresses) > 1 {
		if awake := only(c.daemons(), func(d daemon) bool { return d.role == jobTracker && c.isAwake(d) }); len(awake) > 0 {
			return awake[0].dashboard
		}
	}
	return addresses[0]
}

// describeMasters sets the masters' addresses of a local cluster.
func (c *Cluster) describeMasters() {
	addresses := map[role][]string{}
	var dashboards []string
	for _, d := range c.daemons() {
		addresses[d.role] = append(addresses[d.role], d.address)
		if d.dashboard != "" {
			dashboards = append(dashboards, d.dashboard)
		}
	}
	c.JobTracker = strings.Join(addresses[jobTracker], ",")
	c.NameNode = strings.Join(addresses[nameNode], ",")
	c.Dashboard = strings.Join(dashboards, ",")
}

// handOnData gives the first of several masters the directory of the one that was
// alone. It founds the group with that, and fills the others.
func (c *Cluster) handOnData() error {
	if c.Local.masters() == 1 {
		return nil
	}
	for _, kind := range masterRoles {
		err := os.Rename(c.DataDir(string(kind)), c.DataDir(masterName(kind, 0, c.Local.masters())))
		if err == nil {
			err = durable.SyncDir(c.DataDir())
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
