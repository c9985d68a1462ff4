package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/netaddr"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/rpc"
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
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	held, err := lock(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer held.Close()

	c, err := read(dir)
	if errors.Is(err, ErrNotFound) {
		c, err = create(dir, options)
	}
	if err != nil {
		return nil, err
	}
	if err := c.requireLocal(); err != nil {
		return nil, err
	}
	if options.Restart != nil {
		c.Local.Restart = *options.Restart
	}
	switch {
	case options.Logins != nil && !c.isLauncher():
		return nil, fmt.Errorf("the cluster in %s was not started from here with --hosts: "+
			"name a new directory with --cluster, or remove it with `mrmini cluster delete`", c.Dir)
	case c.isLauncher():
		defer c.hangUp()
		return c, c.startOnHosts(ctx, options)
	case c.Local.Here != 0:
		return c, c.startOwn(ctx, options.Warn)
	}
	if err := c.settle(); err != nil {
		return nil, err
	}
	given, err := absolutePaths(options.Settings)
	if err != nil {
		return nil, err
	}
	if err := c.change(ctx, options, given.Over(c.Settings)); err != nil {
		return nil, err
	}
	if len(c.running()) == 0 {
		guards, err := c.reservePorts(options.Warn)
		if err != nil {
			return nil, err
		}
		defer guards.release()
	}
	c.describeMasters()
	if err := c.save(); err != nil {
		return nil, err
	}
	return c, c.startOwn(ctx, options.Warn)
}

// create makes a new cluster. One on other hosts is described on disk only once they have answered.
func create(dir string, options StartOptions) (*Cluster, error) {
	c := &Cluster{Local: &Local{Shape: DefaultShape()}}
	if options.Logins == nil {
		options.Resize(&c.Local.Shape)
		return c, c.create(dir)
	}
	c.Local.Restart, c.Local.MapSlots, c.Local.ReduceSlots = true, SlotPerCore, SlotPerCore
	options.Resize(&c.Local.Shape)
	c.Local.addHosts(options.Logins)
	return c, c.createKeys(dir)
}

// change applies the options to the description, and stops the trackers that
// are no longer in it.
func (c *Cluster) change(ctx context.Context, options StartOptions, settings config.Settings) error {
	old, shape := c.Local.Shape, c.Local.Shape
	options.Resize(&shape)
	if c.isLauncher() && (shape.Trackers != old.Trackers || shape.DataNodes != old.DataNodes) {
		return errors.New("each host has one tracker and one datanode: leave out --trackers and --datanodes")
	}
	if c.isLauncher() && shape.masters() > len(c.Local.Hosts) {
		return fmt.Errorf("%d masters need %[1]d hosts, and the cluster has %d", shape.masters(), len(c.Local.Hosts))
	}
	if shape.DataNodes < old.DataNodes {
		return fmt.Errorf("the cluster in %s has %d datanodes, and with %d it could lose blocks: "+
			"keep them, or start a new cluster with --cluster",
			c.Dir, old.DataNodes, shape.DataNodes)
	}
	if shape.masters() < old.masters() {
		return fmt.Errorf("the cluster in %s has %d masters, and any one of them may lack the latest changes: "+
			"keep them, or start a new cluster with --cluster", c.Dir, old.masters())
	}
	if shape.masters() > old.masters() && len(c.running()) > 0 {
		options.Warn("every daemon restarts, to learn the new masters' addresses; running jobs carry on")
		if err := c.stop(ctx, c.daemons()); err != nil {
			return err
		}
	}

	running := c.running()
	onlyMoreNodes := shape.LocalDirs == old.LocalDirs &&
		shape.MapSlots == old.MapSlots && shape.ReduceSlots == old.ReduceSlots &&
		(shape.DataNodes > 0) == (old.DataNodes > 0) && maps.Equal(settings, c.Settings)
	if len(running) > 0 && !onlyMoreNodes {
		options.Warn("daemons that are already running keep their old settings " +
			"until `mrmini cluster restart NAME` or `mrmini cluster stop`")
	}
	c.Local.Shape, c.Settings = shape, settings
	return c.stop(ctx, slices.DeleteFunc(running, func(d daemon) bool {
		_, err := c.daemon(d.name)
		return err == nil
	}))
}

// absolutePaths returns settings whose paths mean the same in the daemons'
// working directory as in the user's.
func absolutePaths(settings config.Settings) (config.Settings, error) {
	settings = settings.Over(nil)
	paths := map[string][]string{config.LocalDirs.Name: config.LocalDirs.Get(settings)}
	for _, file := range []config.Setting[string]{config.HostsFile, config.ExcludeFile, config.HealthScript} {
		if path := file.Get(settings); path != "" {
			paths[file.Name] = []string{path}
		}
	}
	for key, list := range paths {
		for i, path := range list {
			var err error
			if list[i], err = filepath.Abs(path); err != nil {
				return nil, err
			}
			settings[key] = strings.Join(list[:i+1], ",")
		}
	}
	return settings, nil
}

// reservePorts keeps the ports of a stopped cluster if they are still free.
func (c *Cluster) reservePorts(warn func(string)) (guards reservation, err error) {
	if c.Local.FirstPort != 0 {
		if guards, err = reserve(netaddr.Loopback, c.Local.FirstPort, c.Local.listeners()); err == nil {
			return guards, nil
		}
		warn(fmt.Sprintf("the cluster moves to new ports, as one of its old ones is taken: %v", err))
	}
	c.Local.FirstPort, guards, err = reserveAny(netaddr.Loopback, c.Local.listeners())
	return guards, err
}

// startOwn starts the daemons of this directory that do not run, and resumes those
// that are paused.
func (c *Cluster) startOwn(ctx context.Context, warn func(string)) (err error) {
	if err := cmp.Or(c.checkVersions(), c.handOnData()); err != nil {
		return err
	}
	var started []daemon
	defer func() {
		if err != nil {
			err = errors.Join(err, c.stop(context.WithoutCancel(ctx), started))
		}
	}()
	for _, d := range c.ownDaemons() {
		if !c.Local.Restart || !c.process(d).alive() { // It need not wait out its agent's pause.
			if err := c.dismissAgent(ctx, d); err != nil {
				return err
			}
		}
		record := c.record(d)
		if !record.alive() {
			started = append(started, d)
		}
		if err = record.thaw(); err == nil && (!record.alive() || c.Local.Restart && !record.Agent.alive()) {
			err = c.spawn(ctx, d)
		}
		if err != nil {
			return err
		}
	}
	return c.awaitReady(ctx, c.ownDaemons(), warn)
}

// spawn starts a daemon, or the agent that does.
func (c *Cluster) spawn(ctx context.Context, d daemon) error {
	for _, path := range []string{c.logFile(d), c.pidFile(d)} {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
	}
	if c.Local.Restart {
		return c.startAgent(ctx, d)
	}
	_, _, err := c.startDaemon(d, pidRecord{})
	return err
}

// startDaemon adds the daemon's process to a record, and writes that.
func (c *Cluster) startDaemon(d daemon, record pidRecord) (p process, cmd *exec.Cmd, err error) {
	p, cmd, err = c.startSelf(d, slices.Concat([]string{string(d.role)}, d.flags, []string{
		"--cluster", c.Dir, "--listen", d.address, "--metrics-listen", d.metrics, "--log-file", c.logFile(d),
	})...)
	if err != nil {
		return p, nil, err
	}
	record.process, record.Protocol = p, rpc.Protocol
	if err := c.writeRecord(d, record); err != nil {
		_ = p.terminate(context.Background()) // Nothing could find it again.
		return p, nil, errors.Join(err, cmd.Wait())
	}
	return p, cmd, nil
}

// startSelf starts this binary for a daemon. Its log is the stderr, to catch what fails before that is set up.
func (c *Cluster) startSelf(d daemon, args ...string) (process, *exec.Cmd, error) {
	cmd, err := selfCommand(args...)
	if err != nil {
		return process{}, nil, err
	}
	log, err := c.openLog(d)
	if err != nil {
		return process{}, nil, err
	}
	defer log.Close()
	cmd.Dir, cmd.Stderr = c.Dir, log
	p, err := startDetached(cmd)
	if err != nil {
		return p, nil, fmt.Errorf("start %s: %w", d.name, err)
	}
	return p, cmd, nil
}

func (c *Cluster) openLog(d daemon) (*os.File, error) {
	return os.OpenFile(c.logFile(d), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}
