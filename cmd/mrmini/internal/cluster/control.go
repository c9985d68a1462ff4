package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mrmini/mrmini/internal/base/flock"
	"github.com/mrmini/mrmini/internal/rpc"
)

// ErrNoDaemon says that a name is not that of one of the cluster's daemons.
var ErrNoDaemon = errors.New("no daemon")

// Stop ends every daemon of the local cluster in dir, with all that they
// started. The data stays.
func Stop(ctx context.Context, dir string) error {
	return exclusively(ctx, dir, func(c *Cluster) error { return c.stop(ctx, c.daemons()) })
}

// Kill sends SIGKILL to one daemon, and returns once it is dead. It is not started again.
func Kill(ctx context.Context, dir, name string) error { return actOn(ctx, dir, opKill, name) }

// Pause freezes a daemon and all that it started.
func Pause(ctx context.Context, dir, name string) error { return actOn(ctx, dir, opPause, name) }

// Resume undoes Pause.
func Resume(ctx context.Context, dir, name string) error { return actOn(ctx, dir, opResume, name) }

// Restart starts a daemon, after stopping it if it runs. It returns once the
// daemon answers and, where the other side runs, has registered or has been
// registered with.
func Restart(ctx context.Context, dir, name string, warn func(string)) error {
	return withDaemon(ctx, dir, name, func(c *Cluster, d daemon) (err error) {
		if c.isLauncher() {
			c.look(ctx)
			err = c.askAbout(ctx, opRestart, []daemon{d})
		} else if err = c.settle(); err == nil {
			if err = c.terminate(ctx, d); err == nil {
				err = c.spawn(ctx, d)
			}
		}
		if err != nil {
			return err
		}
		return c.awaitReady(ctx, []daemon{d}, warn)
	})
}

func actOn(ctx context.Context, dir, op, name string) error {
	return withDaemon(ctx, dir, name, func(c *Cluster, d daemon) error {
		switch record := c.record(d); {
		case c.isLauncher():
			return c.askAbout(ctx, op, []daemon{d})
		case op == opKill && (record.alive() || record.Agent.alive()):
			if err := c.dismissAgent(ctx, d); err != nil {
				return err
			}
			return c.process(d).killAlone(ctx)
		case !record.alive():
			return fmt.Errorf("%s is not running: `mrmini cluster restart %[1]s` starts it", name)
		case op == opPause:
			return record.freeze(ctx)
		default:
			return record.thaw()
		}
	})
}

func withDaemon(ctx context.Context, dir, name string, act func(*Cluster, daemon) error) error {
	return exclusively(ctx, dir, func(c *Cluster) error {
		d, err := c.daemon(name)
		switch {
		case err != nil:
			return err
		case !c.isLauncher() && !c.isOwn(d):
			return fmt.Errorf("%s runs on %s: give this command where the cluster was started", name, d.label)
		}
		return act(c, d)
	})
}

// exclusively acts on a local cluster that no other command is acting on.
func exclusively(ctx context.Context, dir string, act func(*Cluster) error) error {
	if _, err := loadLocal(dir); err != nil {
		return err // before a lock file is left where there is no cluster
	}
	held, err := lock(ctx, dir)
	if err != nil {
		return err
	}
	defer held.Close()
	c, err := loadLocal(dir)
	if err != nil {
		return err
	}
	defer c.hangUp()
	return act(c)
}

func loadLocal(dir string) (*Cluster, error) {
	c, err := Load(dir)
	if err != nil {
		return nil, err
	}
	return c, c.requireLocal()
}

func (c *Cluster) requireLocal() error {
	if c.Local == nil {
		return fmt.Errorf("the cluster in %s came from `mrmini cluster init`: "+
			"start and stop its daemons on their hosts", c.Dir)
	}
	return nil
}

// longestHold is how long a command may take.
const longestHold = readyTimeout + stopGrace + time.Minute

// lock holds off other commands until the file is closed.
func lock(ctx context.Context, dir string) (*os.File, error) {
	file, err := os.OpenFile(filepath.Join(dir, lockFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	err = poll(ctx, longestHold, func(context.Context) (string, error) {
		if taken, err := flock.Try(file); taken || err != nil {
			return "", err
		}
		return "another `mrmini cluster` command to release " + file.Name(), nil
	})
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// A pidRecord is what is noted of a daemon when it starts.
type pidRecord struct {
	process
	Protocol int `json:"protocol"`
	// The rest are for a daemon that is restarted.
	Agent      process `json:"agent,omitzero"`
	LastDeath  string  `json:"last_death,omitempty"`
	KeepsDying bool    `json:"keeps_dying,omitempty"`
}

// writeRecord replaces a record in one step. It is not synced, since it means nothing after a reboot.
func (c *Cluster) writeRecord(d daemon, record pidRecord) error {
	data, _ := json.Marshal(record) // It cannot fail.
	temp := c.pidFile(d) + ".new"
	defer os.Remove(temp)
	if err := os.WriteFile(temp, data, 0o600); err != nil {
		return err
	}
	return os.Rename(temp, c.pidFile(d))
}

// record returns a daemon's pidRecord. Without a readable one it has the zero
// process, which is never alive.
func (c *Cluster) record(d daemon) (record pidRecord) {
	data, err := os.ReadFile(c.pidFile(d))
	if err != nil || json.Unmarshal(data, &record) != nil {
		return pidRecord{}
	}
	return record
}

func (c *Cluster) process(d daemon) process { return c.record(d).process }

// checkVersions fails if a daemon runs with which this binary's could not work. It
// asks none of them, since they may be paused.
func (c *Cluster) checkVersions() error {
	var others []string
	for _, d := range c.ownDaemons() {
		if record := c.record(d); record.alive() && record.Protocol != rpc.Protocol {
			others = append(others, d.name)
		}
	}
	if others == nil {
		return nil
	}
	return fmt.Errorf("another version of mrmini runs as %s: to go on with this one, run `mrmini cluster stop` "+
		"and then `mrmini cluster start`, which keep the data", strings.Join(others, ", "))
}

func (c *Cluster) running() []daemon {
	return slices.DeleteFunc(c.daemons(), func(d daemon) bool { return !c.statusOf(d).Running })
}

// stop ends some daemons and forgets their processes. Masters go first, so
// that they record nothing against the nodes that leave.
func (c *Cluster) stop(ctx context.Context, daemons []daemon) error {
	var errs []error
	for _, roles := range [][]role{{jobTracker}, {taskTracker, nameNode}, {dataNode}} {
		some := slices.DeleteFunc(slices.Clone(daemons), func(d daemon) bool { return !slices.Contains(roles, d.role) })
		if c.isLauncher() {
			_ = c.askAbout(ctx, opStop, some) // Each host's failure is told once, below.
			continue
		}
		var group errgroup.Group
		for _, d := range some {
			group.Go(func() error { return c.stopOne(ctx, d) })
		}
		errs = append(errs, group.Wait())
	}
	if failures := c.failures(c.Local.Hosts); len(failures) > 0 && len(daemons) > 0 {
		errs = append(failures, errors.New("the other hosts have stopped; repeat this command when all can be reached"))
	}
	if c.isLauncher() && len(daemons) < len(c.daemons()) {
		return errors.Join(errs...)
	}
	// This succeeds only after the last daemon, and marks the cluster as stopped.
	_ = os.Remove(filepath.Join(c.Dir, pidDir))
	return errors.Join(errs...)
}

func (c *Cluster) terminate(ctx context.Context, d daemon) error {
	if err := c.dismissAgent(ctx, d); err != nil {
		return err
	}
	return c.process(d).terminate(ctx)
}

func (c *Cluster) stopOne(ctx context.Context, d daemon) error {
	if err := c.terminate(ctx, d); err != nil {
		return fmt.Errorf("stop %s: %w", d.name, err)
	}
	if err := os.Remove(c.pidFile(d)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
