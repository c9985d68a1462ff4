package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/statefile"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/supervise"
	"github.com/mrmini/mrmini/internal/base/procgroup"
	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/workerproc"
	"github.com/mrmini/mrmini/internal/rpc"
)

// In a cluster that restarts its daemons, each is the child of an agent, which alone can learn
// how it died. A daemon outlives its agent, and the next one adopts it.

// DaemonMode is the argument of `mrmini agent` that leads to Supervise.
const DaemonMode = "daemon"

// A pidRecord is what is noted of a daemon when it starts.
type pidRecord struct {
	process
	Protocol int `json:"protocol"`
	// The rest are for a daemon that is restarted.
	Agent      process `json:"agent,omitzero"`
	LastDeath  string  `json:"last_death,omitempty"`
	KeepsDying bool    `json:"keeps_dying,omitempty"`
}

// record returns a daemon's pidRecord. Without one it has the zero process, which is never alive.
func (c *Cluster) record(d daemon) pidRecord { return statefile.Read[pidRecord](c.pidFile(d)) }

// spawn starts a daemon, or else an agent, and then returns once that has started or adopted the daemon.
func (c *Cluster) spawn(ctx context.Context, d daemon) error {
	if err := errors.Join(os.MkdirAll(filepath.Join(c.Dir, logDir), 0o700), c.markStarted()); err != nil {
		return err
	}
	if !c.Local.Restart {
		_, err := c.startDaemon(d, &pidRecord{})
		return err
	}
	agent, _, err := c.startSelf(d, "agent", DaemonMode, d.name)
	if err != nil {
		return err
	}
	return poll(context.WithoutCancel(ctx), signalTimeout, func(context.Context) (string, error) {
		switch {
		case c.record(d).Agent == agent:
			return "", nil
		case !agent.alive():
			return "", c.errorWithLog(d, "the agent of "+d.name+" has ended")
		}
		return "the agent of " + d.name + " to start it", nil
	})
}

// startDaemon adds the daemon's process to a record, and writes that.
func (c *Cluster) startDaemon(d daemon, record *pidRecord) (child *exec.Cmd, err error) {
	record.process, child, err = c.startSelf(d, append([]string{
		string(d.role), "--listen", d.address, "--metrics-listen", d.metrics, "--log-file", c.logFile(d),
	}, d.flags...)...)
	if err != nil {
		return nil, err
	}
	record.Protocol = rpc.Protocol
	if err := statefile.Write(c.pidFile(d), record); err != nil {
		_ = record.terminate(context.Background()) // Nothing could find it again.
		return nil, errors.Join(err, child.Wait())
	}
	return child, nil
}

// startSelf starts this binary for a daemon. Its log is the stderr, to catch what fails before that is set up.
func (c *Cluster) startSelf(d daemon, args ...string) (process, *exec.Cmd, error) {
	log, err := c.openLog(d)
	if err != nil {
		return process{}, nil, err
	}
	defer log.Close()
	self, _ := os.Executable()
	cmd := &exec.Cmd{Path: self, Args: slices.Concat([]string{self}, args, []string{"--cluster", c.Dir}), Dir: c.Dir, Stderr: log}
	if !isSameFile(self, workerproc.Self()) { // Keep to this version, once the binary has been replaced.
		cmd.Path = workerproc.Self()
	}
	p, err := startDetached(cmd)
	if err != nil {
		return p, nil, fmt.Errorf("start %s: %w", d.name, err)
	}
	return p, cmd, nil
}

func (c *Cluster) openLog(d daemon) (*os.File, error) {
	return os.OpenFile(c.logFile(d), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

// Supervise is the agent of one daemon of the cluster in dir. When ctx ends it leaves that running.
func Supervise(ctx context.Context, dir, name string) error {
	c, err := requireLocal(Load(dir))
	if err != nil {
		return err
	}
	d, err := c.daemon(name)
	if err != nil {
		return err
	}
	supervised := supervise.Daemon{Name: d.name, Log: c.logFile(d), Access: c.Access()}
	if d.role == taskTracker {
		supervised.Tracker = d.name
	}
	if d.host != 0 {
		supervised.Name += " on " + d.label
	}
	record := c.record(d)
	record = pidRecord{process: record.process, Protocol: record.Protocol, Agent: processOf(os.Getpid())} // without an earlier agent's deaths
	supervised.Run = func() (*procgroup.Exit, error) { return c.runDaemon(ctx, d, &record) }
	supervised.Died = func(text string, keepsDying bool) error {
		if _, err := os.Stat(c.pidFile(d)); err != nil {
			return fmt.Errorf("%s, but its cluster has been moved or removed", text)
		}
		if log, err := c.openLog(d); err == nil {
			hclog.New(&hclog.LoggerOptions{Name: "agent", Output: log, JSONFormat: config.LogJSON.Get(c.Settings)}).Warn(text)
			log.Close()
		}
		record.LastDeath, record.KeepsDying = text, keepsDying
		_ = statefile.Write(c.pidFile(d), record) // A full disk may be the cause, and may pass.
		return nil
	}
	return supervise.Run(ctx, supervised)
}

// runDaemon starts or adopts a daemon, and waits for its end or that of ctx. Only a child can say how it ended.
func (c *Cluster) runDaemon(ctx context.Context, d daemon, record *pidRecord) (*procgroup.Exit, error) {
	if record.alive() {
		err := statefile.Write(c.pidFile(d), record)
		for err == nil && record.alive() && sleep.For(ctx, 200*time.Millisecond) == nil {
			continue
		}
		return nil, err
	}
	child, err := c.startDaemon(d, record)
	if err != nil {
		return nil, err
	}
	ended := make(chan error, 1)
	go func() { ended <- child.Wait() }() // until the child or this process ends
	select {
	case <-ended:
		return new(procgroup.ExitOf(child.ProcessState)), nil
	case <-ctx.Done():
		return nil, nil
	}
}

// restartTrouble says what is wrong with a daemon that is to be restarted, or returns "".
func (c *Cluster) restartTrouble(d daemon) string {
	const settled = 10 * time.Second // Its record is as old as its latest start.
	record := c.record(d)
	info, err := os.Stat(c.pidFile(d))
	switch {
	case !c.Local.Restart || err != nil:
	case !record.Agent.alive() && record.alive():
		return "the agent of " + d.name + " has ended, so nothing would restart it: `mrmini cluster start` starts another"
	case record.Agent.alive() && record.KeepsDying && (!record.alive() || time.Since(info.ModTime()) < settled):
		return fmt.Sprintf("%s (its log is %s)", record.LastDeath, c.logFile(d))
	}
	return ""
}

// checkVersions fails if a daemon runs with which this binary's could not work. It
// asks none of them, since they may be paused.
func (c *Cluster) checkVersions() error {
	others := only(c.daemons(), func(d daemon) bool { return c.record(d).alive() && c.record(d).Protocol != rpc.Protocol })
	if len(others) == 0 {
		return nil
	}
	return fmt.Errorf("another version of mrmini runs as %s: to go on with this one, run `mrmini cluster stop` "+
		"and then `mrmini cluster start`, which keep the data", strings.Join(namesOf(others), ", "))
}

// TakeOver makes this process the one agent of a directory, and writes the cluster there. An
// earlier agent, whose connection has gone without a word, is ended first.
func (c *Cluster) TakeOver(ctx context.Context) error {
	path := filepath.Join(c.Dir, "agent")
	if err := cmp.Or(statefile.Read[process](path).terminate(ctx), os.MkdirAll(c.Dir, 0o700)); err != nil {
		return err
	}
	return errors.Join(statefile.Write(path, processOf(os.Getpid())), c.save())
}
