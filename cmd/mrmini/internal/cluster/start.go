package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/netaddr"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/remote"
	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/config"
)

// StartOptions say how a cluster is to differ from what it was, or a new one
// from the defaults.
type StartOptions struct {
	Resize   func(*Shape)
	Settings config.Settings
	// Restart, unless it is nil, says whether daemons that die are started again.
	Restart *bool
	// Logins are hosts that the cluster is to have.
	Logins []string
	Warn   func(string)
}

// Start creates the local cluster in dir or brings it back, and returns once
// every daemon has registered. If that fails, it stops those that it started.
func Start(ctx context.Context, dir string, options StartOptions) (*Cluster, error) {
	held, err := lock(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer held.Close()
	c, err := requireLocal(read(dir))
	if errors.Is(err, ErrNotFound) { // It has no shape yet. One on hosts is saved only once they have answered.
		c = &Cluster{Local: &Local{}}
		if options.Logins != nil {
			c.Settings, c.Local.Hosts, c.Local.Restart = options.Settings, []Host{}, true
		}
		err = c.createKeys(dir)
	}
	if err != nil {
		return nil, err
	}
	defer c.hangUp()
	if options.Logins != nil && !c.isLauncher() {
		return nil, fmt.Errorf("the cluster in %s was not started from here with --hosts: "+
			"name a new directory with --cluster, or remove it with `mrmini cluster delete`", c.Dir)
	}
	c.Local.addHosts(options.Logins)
	if err = c.settle(); err == nil && c.Local.Here == 0 { // A host's description is for its launcher to change.
		err = c.change(ctx, options)
	}
	switch {
	case err != nil:
		return nil, err
	case c.isLauncher():
		return c, c.startOnHosts(ctx, options.Warn)
	}
	return c, c.startOwn(ctx, options.Warn)
}

// change applies the options to the description, and stops the daemons that cannot go on under the new one.
func (c *Cluster) change(ctx context.Context, options StartOptions) error {
	l, oldMasters := c.Local, c.JobTracker
	shape, settings, err := c.wanted(options)
	if err == nil && c.isLauncher() {
		l.SSH = cmp.Or(os.Getenv(remote.SSHVariable), l.SSH)
		err = c.placeHosts(ctx, shape.masters(), options.Warn)
	}
	if err != nil {
		return err
	}

	c.describeMasters()
	// One that is down goes too: it has a record, and its agent may be about to start it.
	known := only(c.daemons(), func(d daemon) bool { return !c.statusOf(d).Unknown })
	stale := only(known, func(d daemon) bool { return d.role == taskTracker && d.host == 0 && d.number > shape.Trackers })
	switch {
	case c.JobTracker != oldMasters || shape.masters() != l.masters():
		if stale = known; len(c.running()) > 0 {
			options.Warn("every daemon restarts, to learn the masters' new addresses; running jobs carry on")
		}
	case len(c.running()) == 0:
	case shape.LocalDirs != l.LocalDirs || shape.MapSlots != l.MapSlots || shape.ReduceSlots != l.ReduceSlots ||
		(shape.DataNodes > 0) != (l.DataNodes > 0) || !maps.Equal(settings, c.Settings):
		options.Warn("daemons that are already running keep their old settings " +
			"until `mrmini cluster restart NAME` or `mrmini cluster stop`")
	}
	if err := c.stop(ctx, stale); err != nil {
		return err
	}

	if options.Restart != nil {
		l.Restart = *options.Restart
	}
	l.Shape, c.Settings = shape, settings
	if c.IsOnThisMachine() && len(c.running()) == 0 {
		if l.FirstPort, c.guards, err = reserveAny(netaddr.Loopback, l.FirstPort, l.listeners(), options.Warn); err != nil {
			return err
		}
	}
	c.describeMasters()
	return c.save()
}

// wanted returns the shape and the settings that the options ask for, unless the cluster cannot have them.
func (c *Cluster) wanted(options StartOptions) (shape Shape, settings config.Settings, err error) {
	l := c.Local
	shape, settings = cmp.Or(l.Shape, hostsShape), options.Settings
	if c.IsOnThisMachine() {
		shape = cmp.Or(l.Shape, DefaultShape())
		settings, err = absolutePaths(settings)
	}
	const notGiven = -1
	given := Shape{Trackers: notGiven, DataNodes: notGiven}
	options.Resize(&given)
	options.Resize(&shape)
	switch settings = settings.Over(c.Settings); {
	case shape.masters() < l.masters():
		err = fmt.Errorf("the cluster in %s has %d masters, and any one of them may lack the latest changes: "+
			"keep them, or start a new cluster with --cluster", c.Dir, l.masters())
	case c.isLauncher() && (given.Trackers != notGiven || given.DataNodes != notGiven):
		err = errkind.Errorf(ErrUsage, "each host has one tracker and one datanode: leave out --trackers and --datanodes")
	case shape.DataNodes < l.DataNodes:
		err = fmt.Errorf("the cluster in %s has %d datanodes, and with %d it could lose blocks: "+
			"keep them, or start a new cluster with --cluster", c.Dir, l.DataNodes, shape.DataNodes)
	case c.isLauncher() && shape.masters() > len(l.Hosts):
		err = fmt.Errorf("%d masters need %[1]d hosts, and there are %d", shape.masters(), len(l.Hosts))
	case c.isLauncher() && config.HostsDir.Get(settings) != config.HostsDir.Get(c.Settings):
		err = fmt.Errorf("%s cannot change, since the cluster's data is there: delete the cluster, or start a new one with --cluster",
			config.HostsDir.Name)
	}
	return shape, settings, err
}

// absolutePaths returns settings whose paths mean the same in the daemons'
// working directory as in the user's.
func absolutePaths(given config.Settings) (settings config.Settings, err error) {
	settings = given.Over(nil)
	paths := map[string][]string{config.LocalDirs.Name: config.LocalDirs.Get(given)}
	for _, file := range []config.Setting[string]{config.HostsFile, config.ExcludeFile, config.HealthScript} {
		if path := file.Get(given); path != "" {
			paths[file.Name] = []string{path}
		}
	}
	for key, list := range paths {
		for i, path := range list {
			if list[i], err = filepath.Abs(path); err != nil {
				return nil, err
			}
			settings[key] = strings.Join(list[:i+1], ",")
		}
	}
	return settings, nil
}

// startOwn starts the daemons of this directory that do not run, and resumes those
// that are paused.
func (c *Cluster) startOwn(ctx context.Context, warn func(string)) error {
	own := only(c.daemons(), c.isOwn)
	down := only(own, func(d daemon) bool { return !c.record(d).alive() })
	err := c.handOnData()
	for i := 0; i < len(own) && err == nil; i++ {
		err = c.wake(ctx, own[i])
	}
	if err == nil {
		err = c.awaitReady(ctx, own, warn)
	}
	if err != nil {
		return errors.Join(err, c.stop(context.WithoutCancel(ctx), down))
	}
	return nil
}

// wake has a daemon run, with an agent if it is to be restarted and otherwise without.
func (c *Cluster) wake(ctx context.Context, d daemon) error {
	if record := c.record(d); !c.Local.Restart || !record.alive() { // It need not wait out its agent's pause.
		if err := record.Agent.terminateAlone(ctx); err != nil {
			return err
		}
	}
	record := c.record(d)
	if err := record.thaw(); err != nil || record.alive() && record.Agent.alive() == c.Local.Restart {
		return err
	}
	return c.spawn(ctx, d)
}
