package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/mrmini/mrmini/internal/base/proc"
)

// A cluster is a local one in the bench's own directory.
type cluster struct {
	*bench
	path         string
	startSeconds float64
}

// withCluster starts a cluster for f, and stops it also after an interrupt.
func (b *bench) withCluster(flags []string, f func(*cluster) error) error {
	path, err := os.MkdirTemp(b.work, "cluster-")
	if err != nil {
		return err
	}
	c := &cluster{bench: b, path: path}
	defer os.RemoveAll(c.path)
	started, err := c.do(append([]string{"cluster", "start"}, flags...)...)
	if err == nil {
		c.startSeconds = started.seconds
		err = f(c)
	}
	uninterrupted := *b
	uninterrupted.ctx = context.WithoutCancel(b.ctx)
	_, stopErr := uninterrupted.command(b.mrmini, "cluster", "stop", "--cluster", c.path)
	return errors.Join(err, stopErr)
}

func (c *cluster) do(args ...string) (sample, error) {
	return c.command(slices.Concat([]string{c.mrmini}, args, []string{"--cluster", c.path})...)
}

// ask decodes what a command prints with --json.
func (c *cluster) ask(answer any, args ...string) error {
	s, err := c.do(append(args, "--json")...)
	if err != nil {
		return err
	}
	return json.Unmarshal(s.stdout, answer)
}

type daemonStatus struct {
	Name, Address string
	PID           int
	Running       bool
}

func (c *cluster) daemons() ([]daemonStatus, error) {
	var status struct{ Processes []daemonStatus }
	err := c.ask(&status, "cluster", "status")
	return status.Processes, err
}

func (c *cluster) runningDaemon(name string) (daemonStatus, error) {
	daemons, err := c.daemons()
	if err != nil {
		return daemonStatus{}, err
	}
	for _, d := range daemons {
		if d.Name == name && d.Running {
			return d, nil
		}
	}
	return daemonStatus{}, fmt.Errorf("%s does not run", name)
}

// store puts a directory into hdfsmini, and returns its path there.
func (c *cluster) store(dir string) (string, error) {
	const stored = "hdfs:///input"
	_, err := c.do("fs", "put", dir, stored)
	return stored, err
}

// job is a "mrmini run" whose sample has the job's final status.
func (c *cluster) job(name, input string, args ...string) contender {
	return contender{name: name, remote: true, run: func(output string) (sample, error) {
		return c.do(append([]string{"run", "--json", "--input", input, "--output", output}, args...)...)
	}}
}

type jobStatus struct {
	State    string
	Attempts []struct {
		Tracker, State string
		Started, Ended time.Time
	}
}

// revive restarts a tracker, and waits until it can take work.
func (c *cluster) revive(name string) error {
	if _, err := c.do("cluster", "restart", name); err != nil {
		return err
	}
	type tracker struct{ Name, State string }
	return c.await(name+" to be healthy", func() (bool, error) {
		var trackers []tracker
		err := c.ask(&trackers, "tracker", "list")
		return slices.Contains(trackers, tracker{name, "healthy"}), err
	})
}

func (b *bench) await(what string, condition func() (bool, error)) error {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		if done, err := condition(); done || err != nil {
			return err
		}
		if err := b.sleep(5 * time.Millisecond); err != nil {
			return err
		}
	}
	return fmt.Errorf("waited a minute for %s", what)
}

func (b *bench) sleep(d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-b.ctx.Done():
		return b.ctx.Err()
	}
}

func idleCluster(b *bench) error {
	var starts, memory, cpu []float64
	for range b.runs {
		err := b.withCluster(nil, func(c *cluster) error {
			residentMiB, percent, err := c.worstIdleDaemon()
			starts, memory, cpu = append(starts, c.startSeconds), append(memory, residentMiB), append(cpu, percent)
			return err
		})
		if err != nil {
			return err
		}
	}
	b.figure("cluster start", median(starts), "s", atMost(1))
	b.figure("memory of the largest daemon", median(memory), "MiB", atMost(40))
	b.figure("CPU of the busiest daemon", median(cpu), "% of one", atMost(1))
	return nil
}

func (c *cluster) worstIdleDaemon() (residentMiB, cpuPercent float64, err error) {
	const watched = 5 * time.Second
	daemons, err := c.daemons()
	if err != nil {
		return 0, 0, err
	}
	before := make([]proc.Info, len(daemons))
	for i, daemon := range daemons {
		before[i], err = proc.Read(daemon.PID)
		if err != nil {
			return 0, 0, err
		}
	}
	if err := c.sleep(watched); err != nil {
		return 0, 0, err
	}
	for _, earlier := range before {
		now, err := proc.Read(earlier.PID)
		if err != nil {
			return 0, 0, err
		}
		busy := now.CPU - earlier.CPU
		cpuPercent = max(cpuPercent, 100*busy.Seconds()/watched.Seconds())
		residentMiB = max(residentMiB, float64(now.ResidentBytes)/mebibyte)
	}
	return residentMiB, cpuPercent, nil
}
