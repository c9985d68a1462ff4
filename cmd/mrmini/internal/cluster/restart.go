package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/supervise"
	"github.com/mrmini/mrmini/internal/base/procgroup"
	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/workerproc"
)

// In a cluster that restarts its daemons, each is the child of an agent, which alone can learn
// how it died. A command that ends a daemon first dismisses its agent. A daemon outlives its
// agent, and the next one adopts it.

// DaemonMode is the argument of `mrmini agent` that leads to Supervise.
const DaemonMode = "daemon"

// startAgent returns once a new agent has started or adopted a daemon.
func (c *Cluster) startAgent(ctx context.Context, d daemon) error {
	agent, _, err := c.startSelf(d, "agent", DaemonMode, d.name, "--cluster", c.Dir)
	if err != nil {
		return err
	}
	return poll(context.WithoutCancel(ctx), signalTimeout, func(context.Context) (string, error) {
		switch {
		case c.record(d).Agent == agent:
			return "", nil
		case !agent.alive():
			return "", fmt.Errorf("the agent of %s has ended. The end of %s:\n%s", d.name, c.logFile(d), logTail(c.logFile(d)))
		}
		return "the agent of " + d.name + " to start it", nil
	})
}

// Supervise is the agent of one daemon of the cluster in dir. When ctx ends it leaves that running.
func Supervise(ctx context.Context, dir, name string) error {
	c, err := loadLocal(dir)
	if err != nil {
		return err
	}
	d, err := c.daemon(name)
	if err != nil {
		return err
	}
	agent, supervised := processOf(os.Getpid()), supervise.Daemon{Name: d.name, Log: c.logFile(d), Access: c.Access()}
	if d.role == taskTracker {
		supervised.Tracker = d.name
	}
	if d.host != 0 {
		supervised.Name += " on " + d.label
	}
	record := c.record(d)
	record = pidRecord{process: record.process, Protocol: record.Protocol, Agent: agent} // without an earlier agent's deaths
	supervised.Start = func() (_ func() *procgroup.Exit, err error) {
		if record.alive() {
			return func() *procgroup.Exit { return awaitEnd(ctx, record.process) }, c.writeRecord(d, record)
		}
		var child *exec.Cmd
		record.process, child, err = c.startDaemon(d, record)
		return func() *procgroup.Exit { return awaitChild(ctx, child) }, err
	}
	supervised.Died = func(death supervise.Death) error {
		if !exists(c.pidFile(d)) {
			return fmt.Errorf("%s, but its cluster has been moved or removed", death.Text)
		}
		c.logDeath(d, death.Text)
		record.LastDeath, record.KeepsDying = death.Text, death.KeepsDying
		_ = c.writeRecord(d, record) // A full disk may be the cause, and may pass.
		return nil
	}
	return supervise.Run(ctx, supervised)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func awaitChild(ctx context.Context, child *exec.Cmd) *procgroup.Exit {
	ended := make(chan struct{})
	go func() { // until the child or this process ends
		defer close(ended)
		_ = child.Wait() // ProcessState says how it ended.
	}()
	select {
	case <-ended:
		return new(procgroup.ExitOf(child.ProcessState))
	case <-ctx.Done():
		return nil
	}
}

// awaitEnd waits for a process that is not a child, and so cannot say how it ended.
func awaitEnd(ctx context.Context, p process) *procgroup.Exit {
	for p.alive() && sleep.For(ctx, 200*time.Millisecond) == nil {
		continue
	}
	return nil
}

func (c *Cluster) logDeath(d daemon, text string) {
	if log, err := c.openLog(d); err == nil {
		defer log.Close()
		hclog.New(&hclog.LoggerOptions{Name: "agent", Output: log, JSONFormat: config.LogJSON.Get(c.Settings)}).Warn(text)
	}
}

// dismissAgent ends the supervision of a daemon, if there is any.
func (c *Cluster) dismissAgent(ctx context.Context, d daemon) error {
	agent := c.record(d).Agent
	if err := errors.Join(agent.signal(syscall.SIGTERM), agent.signal(syscall.SIGCONT)); err != nil {
		return err
	}
	agent.awaitExit(ctx)
	return family{agent}.kill(context.WithoutCancel(ctx))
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

// selfCommand keeps to this version, even once the binary has been replaced.
func selfCommand(args ...string) (*exec.Cmd, error) {
	path, err := os.Executable()
	cmd := exec.Command(path, args...)
	if !isSameFile(path, workerproc.Self()) {
		cmd.Path = workerproc.Self()
	}
	return cmd, err
}

// TakeOver makes this process the one agent of a directory, and writes the cluster there. An
// earlier agent, whose connection has gone without a word, is ended first.
func (c *Cluster) TakeOver(ctx context.Context) error {
	var earlier process
	path := filepath.Join(c.Dir, "agent")
	if record, err := os.ReadFile(path); err == nil && json.Unmarshal(record, &earlier) == nil {
		if err := earlier.terminate(ctx); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return err
	}
	record, _ := json.Marshal(processOf(os.Getpid())) // It cannot fail.
	return errors.Join(os.WriteFile(path, record, 0o600), c.save())
}
