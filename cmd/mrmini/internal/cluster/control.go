package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mrmini/mrmini/internal/base/flock"
)

// ErrUsage marks an error that says that an argument does not suit the cluster.
var ErrUsage = errors.New("wrong argument")

// An Action is something that is done to daemons, on the machine that runs them.
type Action string

// The actions for one daemon, under the names of their commands.
const (
	// Kill sends SIGKILL to the daemon alone, and waits until it is dead. It is not started again.
	Kill Action = "kill"
	// Pause freezes the daemon and all that it started.
	Pause  Action = "pause"
	Resume Action = "resume"
	// Restart starts the daemon, after stopping it if it runs, and waits until it is ready.
	Restart Action = "restart"
	// stop ends the daemon with all that it started, and forgets its process.
	stop Action = "stop"
)

// Stop ends every daemon of the local cluster in dir. The data stays.
func Stop(ctx context.Context, dir string) error {
	return exclusively(ctx, dir, func(c *Cluster) error { return c.stop(ctx, c.daemons()) })
}

// Act does something to the daemon that a user means by a name, and returns its own.
func Act(ctx context.Context, dir string, action Action, name string, warn func(string)) (string, error) {
	err := exclusively(ctx, dir, func(c *Cluster) error {
		d, err := c.resolve(ctx, action, name)
		if err != nil {
			return err
		}
		if name = d.name; !c.isLauncher() && !c.isOwn(d) {
			return fmt.Errorf("%s runs on %s: give this command where the cluster was started", name, d.label)
		}
		return c.act(ctx, action, []daemon{d}, warn)
	})
	return name, err
}

// act does something to daemons, all at once and wherever they run.
func (c *Cluster) act(ctx context.Context, action Action, daemons []daemon, warn func(string)) (err error) {
	if c.isLauncher() {
		err = c.ask(ctx, request{Action: action}, daemons)
	} else {
		var group errgroup.Group
		for _, d := range daemons {
			group.Go(func() error { return c.actHere(ctx, action, d) })
		}
		err = group.Wait()
	}
	if err != nil || action != Restart {
		return err
	}
	c.look(ctx)
	return c.awaitReady(ctx, daemons, warn)
}

func (c *Cluster) actHere(ctx context.Context, action Action, d daemon) error {
	switch record := c.record(d); {
	case action == stop:
		if err := c.end(ctx, d, process.terminate); err != nil {
			return fmt.Errorf("stop %s: %w", d.name, err)
		}
		defer c.markStopped()
		return os.RemoveAll(c.pidFile(d))
	case action == Restart:
		if err := c.settle(); err != nil {
			return err
		}
		if err := c.end(ctx, d, process.terminate); err != nil {
			return err
		}
		return c.spawn(ctx, d)
	case action == Kill && (record.alive() || record.Agent.alive()):
		return c.end(ctx, d, process.killAlone)
	case !record.alive():
		return fmt.Errorf("%s is not running: `mrmini cluster restart %[1]s` starts it", d.name)
	case action == Pause:
		return record.freeze(ctx)
	default:
		return record.thaw()
	}
}

// end first dismisses a daemon's agent, which would start it again.
func (c *Cluster) end(ctx context.Context, d daemon, how func(process, context.Context) error) error {
	if err := c.record(d).Agent.terminateAlone(ctx); err != nil {
		return err
	}
	return how(c.record(d).process, ctx)
}

// stop ends some daemons. Masters go first, so that they record nothing against the nodes that leave.
func (c *Cluster) stop(ctx context.Context, daemons []daemon) (err error) {
	for _, roles := range [][]role{{jobTracker}, {taskTracker, nameNode}, {dataNode}} {
		err = errors.Join(err, c.act(ctx, stop, only(daemons, func(d daemon) bool { return d.is(roles...) }), nil))
	}
	if len(daemons) == len(c.daemons()) {
		c.markStopped()
	}
	if err != nil && c.isLauncher() { // A host has failed in each round, and is named once.
		return errors.Join(append(c.failures(c.Local.Hosts), errors.New("the other hosts have stopped; repeat this command when all can be reached"))...)
	}
	return err
}

// exclusively acts on a local cluster that no other command is acting on.
func exclusively(ctx context.Context, dir string, act func(*Cluster) error) error {
	if _, err := requireLocal(Load(dir)); err != nil {
		return err // before a lock file is left where there is no cluster
	}
	held, err := lock(ctx, dir)
	if err != nil {
		return err
	}
	defer held.Close()
	c, err := requireLocal(Load(dir))
	if err != nil {
		return err
	}
	defer c.hangUp()
	return act(c)
}

func requireLocal(c *Cluster, err error) (*Cluster, error) {
	if err == nil && c.Local == nil {
		err = fmt.Errorf("the cluster in %s came from `mrmini cluster init`: start and stop its daemons on their hosts", c.Dir)
	}
	return c, err
}

// lock holds off other commands until the file is closed. It makes the directory if there is none.
func lock(ctx context.Context, dir string) (*os.File, error) {
	const longestHold = readyTimeout + stopGrace + time.Minute
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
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
