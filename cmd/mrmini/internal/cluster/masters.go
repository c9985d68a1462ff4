package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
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

// hasMajority reports whether enough of a kind's masters are awake to serve.
func (c *Cluster) hasMajority(kind role) bool {
	count := c.Local.masters()
	return c.addressOf(kind) != "" && count-len(c.asleep(kind)) > count/2
}

// Resolve returns the daemon that a user means by a name. Among several masters, a
// bare "jobtracker" or "namenode" is the leader.
func (c *Cluster) Resolve(ctx context.Context, name string) (string, error) {
	kind := role(name)
	if c.Local == nil || !slices.Contains(masterRoles, kind) || !slices.Contains(c.DaemonNames(), name+"-1") {
		return name, nil
	}
	key, err := rpc.LoadKey(c.KeyFile())
	if err != nil {
		return "", err
	}
	masters, err := key.WatchMasters(c.addressOf(kind))
	if err != nil {
		return "", err
	}
	defer masters.Close()
	leader, err := masters.AwaitLeader(ctx)
	if err != nil {
		return "", fmt.Errorf("no %s leads, so name one, such as %s-1: %w", kind, kind, err)
	}
	return masterName(kind, leader, c.Local.masters()), nil
}

// ResolvePaused is Resolve for a daemon that is to be resumed. A leader that was
// paused leads no more, so a bare name is the master that is paused, if one is.
func (c *Cluster) ResolvePaused(ctx context.Context, name string) (string, error) {
	if c.Local != nil && slices.Contains(masterRoles, role(name)) {
		defer c.hangUp()
		c.look(ctx)
		for _, d := range c.daemons() {
			if string(d.role) == name && c.statusOf(d).Paused {
				return d.name, nil
			}
		}
	}
	return c.Resolve(ctx, name)
}

// dashboardAddress returns where a dashboard listens. Each of several JobTrackers
// has one, and all show the same.
func (c *Cluster) dashboardAddress() string {
	addresses := rpc.SplitAddresses(c.Dashboard)
	if c.Local == nil || len(addresses) == 1 {
		return addresses[0]
	}
	for _, d := range c.daemons() {
		if d.dashboard != "" && c.isAwake(d) {
			return d.dashboard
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
