package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/rpc"
)

// StartOptions say how a cluster is to differ from what it was, or a new one
// from the defaults.
type StartOptions struct {
	Resize   func(*Shape)
	Settings config.Settings
	Warn     func(string)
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
		c = &Cluster{Local: &Local{Shape: DefaultShape()}}
		options.Resize(&c.Local.Shape)
		err = c.create(dir)
	}
	if err != nil {
		return nil, err
	}
	if err := c.requireLocal(); err != nil {
		return nil, err
	}
	if err := c.settle(); err != nil {
		return nil, err
	}
	if err := c.change(ctx, options); err != nil {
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
	if err := c.handOnData(); err != nil {
		return nil, err
	}
	return c, c.bringUp(ctx, options.Warn)
}

// change applies the options to the description, and stops the trackers that
// are no longer in it.
func (c *Cluster) change(ctx context.Context, options StartOptions) error {
	given, err := absolutePaths(options.Settings)
	if err != nil {
		return err
	}
	old, shape, settings := c.Local.Shape, c.Local.Shape, given.Over(c.Settings)
	options.Resize(&shape)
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
		if guards, err = reserve(c.Local.FirstPort, c.Local.listeners()); err == nil {
			return guards, nil
		}
		warn(fmt.Sprintf("the cluster moves to new ports, as one of its old ones is taken: %v", err))
	}
	c.Local.FirstPort, guards, err = reserveAny(c.Local.listeners())
	return guards, err
}

// bringUp starts the daemons that do not run and resumes those that are
// paused.
func (c *Cluster) bringUp(ctx context.Context, warn func(string)) (err error) {
	var started []daemon
	defer func() {
		if err != nil {
			err = errors.Join(err, c.stop(context.WithoutCancel(ctx), started))
		}
	}()
	for _, d := range c.daemons() {
		if p := c.process(d); p.alive() {
			err = p.thaw()
		} else {
			started = append(started, d)
			err = c.spawn(d)
		}
		if err != nil {
			return err
		}
	}
	return c.awaitReady(ctx, c.daemons(), warn)
}

// spawn starts a daemon and records its process.
func (c *Cluster) spawn(d daemon) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	for _, path := range []string{c.logFile(d), c.pidFile(d)} {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
	}
	// The log is also the daemon's stderr, to catch what fails before it is set up.
	log, err := os.OpenFile(c.logFile(d), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()

	cmd := exec.Command(self, slices.Concat([]string{string(d.role)}, d.flags,
		[]string{
			"--cluster", c.Dir, "--listen", d.address, "--metrics-listen", d.metrics, "--log-file", log.Name(),
		})...)
	cmd.Dir, cmd.Stderr = c.Dir, log
	p, err := startDetached(cmd)
	if err != nil {
		return fmt.Errorf("start %s: %w", d.name, err)
	}
	// The record is not synced, since it means nothing after a reboot.
	record, err := json.Marshal(pidRecord{p, rpc.Protocol})
	if err == nil {
		err = os.WriteFile(c.pidFile(d), record, 0o600)
	}
	if err != nil {
		return errors.Join(err, p.terminate(context.Background()))
	}
	return nil
}
