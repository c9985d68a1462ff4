package jobhosts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/cluster"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/fingerprint"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/remote"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/supervise"
	"github.com/mrmini/mrmini/internal/base/procgroup"
	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/rpc"
)

// stopGrace is how long the tracker has to end its attempts.
const stopGrace = 3 * time.Second

var errLauncherGone = errors.New("the launcher has gone")

// An agent keeps its job's files in ROOT/jobs/RUN, which is its tracker's cluster directory.
type agent struct {
	join
	cluster   cluster.Cluster
	localDirs []string
}

// Serve is the agent of one job on this host. It returns when its launcher has gone or ctx ends.
func Serve(ctx context.Context, root string) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	var a agent
	launcher, err := remote.Accept(ctx)
	if err != nil || launcher.Receive(&a.join) != nil {
		return err
	}
	key, err := holdInMemory(a.Key)
	if err != nil {
		return err
	}
	defer key.Close()
	if err := a.settle(ctx, root, fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), key.Fd())); err != nil {
		return remote.WithCure(err)
	}
	if a.Question != nil {
		seen, err := a.answerQuestion(ctx)
		if err != nil {
			seen = fingerprint.UnseenHost(err)
		}
		launcher.Send(seen)
	}

	var working sync.WaitGroup
	working.Go(func() { sleep.Every(ctx, time.Hour, a.expireOthers) })
	var last order
	for launcher.Receive(&last) == nil && last == work {
		working.Go(func() { end(a.runTracker(ctx)) })
	}
	end(errLauncherGone)
	working.Wait()
	if last == forget {
		for _, dir := range append(a.localDirs, a.cluster.Dir) {
			err = errors.Join(err, os.RemoveAll(dir))
		}
	}
	if cause := context.Cause(ctx); !errors.Is(cause, errLauncherGone) {
		return fmt.Errorf("its agent has handed its work back: %w", cause)
	}
	return err
}

// settle finds the JobTracker, and writes the directory from which the tracker starts.
func (a *agent) settle(ctx context.Context, root, keyFile string) (err error) {
	c := &a.cluster
	c.Dir, c.KeyPath = filepath.Join(root, "jobs", a.Run), keyFile
	if c.Settings, err = config.Check(a.Settings); err != nil {
		return err
	}
	for _, dir := range config.LocalDirs.Get(c.Settings) {
		own, err := filepath.Abs(filepath.Join(dir, a.Run))
		if err != nil {
			return err
		}
		a.localDirs = append(a.localDirs, own)
	}
	c.Settings[config.LocalDirs.Name] = cmp.Or(strings.Join(a.localDirs, ","), "local")
	if c.JobTracker, err = findJobTracker(ctx, keyFile, a.Addresses); err != nil {
		return err
	}
	defer a.expireOthers(ctx)
	return c.TakeOver(ctx)
}

// expireOthers removes what jobs have kept here, and nobody has come back for.
func (a *agent) expireOthers(context.Context) {
	for _, dir := range append(a.localDirs, a.cluster.Dir) {
		remote.Expire(dir)
	}
}

// findJobTracker returns an address that answers. Each has a head start on the next.
func findJobTracker(ctx context.Context, keyFile string, addresses []string) (string, error) {
	const headStart = 100 * time.Millisecond
	ctx, found := context.WithCancel(ctx)
	defer found()
	answered, failures := make(chan string, len(addresses)), make([]error, len(addresses))
	var probing sync.WaitGroup
	for i, address := range addresses {
		probing.Go(func() {
			_ = sleep.For(ctx, time.Duration(i)*headStart) // The probe notices the end of ctx.
			if failures[i] = rpc.Probe(ctx, keyFile, address); failures[i] == nil {
				answered <- address
				found()
			}
		})
	}
	if probing.Wait(); len(answered) > 0 {
		return <-answered, nil
	}
	return "", fmt.Errorf("it cannot dial back to this machine at %s (%w); let it through this machine's firewall, "+
		"or run the command on a machine that it can reach, such as one of the hosts", strings.Join(addresses, " or "), failures[0])
}

// runTracker returns early if the tracker keeps dying, so that the launcher tells of it.
func (a *agent) runTracker(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	log := filepath.Join(a.cluster.Dir, "tracker.log")
	argv := []string{self, "tasktracker", "--cluster", a.cluster.Dir, "--name=" + a.Name, "--host=" + a.Name, "--log-file", log}
	if a.Slots > 0 {
		argv = append(argv, "--map-slots", strconv.Itoa(a.Slots), "--reduce-slots", strconv.Itoa(a.Slots))
	}
	return supervise.Run(ctx, supervise.Daemon{
		Name: "the tracker on " + a.Name, Tracker: a.Name, Log: log, Access: a.cluster.Access(),
		Run: func() (*procgroup.Exit, error) {
			tracker, err := procgroup.Start(procgroup.Command{Argv: argv, Dir: a.cluster.Dir})
			if err != nil {
				return nil, err
			}
			defer context.AfterFunc(ctx, func() {
				tracker.Signal(syscall.SIGTERM)
				time.AfterFunc(stopGrace, func() { tracker.Signal(syscall.SIGKILL) })
			})()
			return new(tracker.Wait()), nil
		},
		Died: func(text string, keepsDying bool) error {
			if keepsDying {
				return fmt.Errorf("%s (its log there is %s)", text, log)
			}
			return nil
		},
	})
}

// answerQuestion finds what the job would use on this host. That takes its shipped scripts.
func (a *agent) answerQuestion(ctx context.Context) (*fingerprint.Host, error) {
	jobTracker, err := client.Dial(a.cluster.Access())
	if err != nil {
		return nil, err
	}
	defer jobTracker.Close()
	temp := filepath.Join(a.cluster.Dir, "shipped")
	defer os.RemoveAll(temp)
	spec, err := a.Question.DecodeSpec()
	if err := cmp.Or(err, os.RemoveAll(temp)); err != nil {
		return nil, err
	}
	workspace, err := jobTracker.Lay(ctx, spec, temp)
	if err != nil {
		return nil, err
	}
	return a.Question.Answer(spec, workspace.Dir)
}
