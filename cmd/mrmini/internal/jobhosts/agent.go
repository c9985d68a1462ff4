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
	"github.com/mrmini/mrmini/internal/base/diskspace"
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
func Serve(ctx context.Context, launcher *remote.Conn, root string) (err error) {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	orders := make(chan order)
	go receiveOrders(ctx, launcher, orders, end) // It ends with the process, since a read of stdin cannot be cut short.
	var first order
	select {
	case first = <-orders:
	case <-ctx.Done():
		return nil
	}
	a := &agent{join: *first.Join}
	key, err := holdInMemory(a.Key)
	if err != nil {
		return err
	}
	defer key.Close()
	if err := a.settle(ctx, root, fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), key.Fd())); diskspace.IsFull(err) {
		return fmt.Errorf("%w; %s", err, remote.CureForDisk)
	} else if err != nil {
		return err
	}

	var working sync.WaitGroup
	startTracker := func() { working.Go(func() { end(a.runTracker(ctx)) }) }
	if a.Question == nil {
		startTracker()
	} else {
		working.Go(func() { _ = launcher.Send(answer{a.look(ctx)}) }) // If it has gone, its orders end.
	}
	working.Go(func() { sleep.Every(ctx, time.Hour, a.expireOthers) })
	forget := false
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case next := <-orders:
			if forget = forget || next.Forget; next.Work {
				startTracker()
			}
			_ = launcher.Send(answer{})
		}
	}
	working.Wait()
	if forget {
		for _, dir := range append(a.localDirs, a.cluster.Dir) {
			err = errors.Join(err, os.RemoveAll(dir))
		}
	}
	if cause := context.Cause(ctx); !errors.Is(cause, errLauncherGone) {
		return fmt.Errorf("its agent has handed its work back: %w", cause)
	}
	return err
}

func receiveOrders(ctx context.Context, launcher *remote.Conn, orders chan<- order, end context.CancelCauseFunc) {
	defer end(errLauncherGone)
	silence := time.AfterFunc(launcherSilence, func() { end(errLauncherGone) })
	for {
		var next order
		if launcher.Receive(&next) != nil {
			return
		}
		select {
		case orders <- next:
			silence.Reset(launcherSilence)
		case <-ctx.Done():
			return
		}
	}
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
	key, err := rpc.LoadKey(keyFile)
	if err != nil {
		return "", err
	}
	ctx, found := context.WithCancel(ctx)
	defer found()
	answered, failures := make(chan string, len(addresses)), make([]error, len(addresses))
	var probing sync.WaitGroup
	for i, address := range addresses {
		probing.Go(func() {
			_ = sleep.For(ctx, time.Duration(i)*headStart) // The probe notices the end of ctx.
			if failures[i] = key.Probe(ctx, address); failures[i] == nil {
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
		Start: func() (func() *procgroup.Exit, error) {
			tracker, err := procgroup.Start(procgroup.Command{Argv: argv, Dir: a.cluster.Dir})
			return func() *procgroup.Exit {
				defer context.AfterFunc(ctx, func() {
					tracker.Signal(syscall.SIGTERM)
					time.AfterFunc(stopGrace, func() { tracker.Signal(syscall.SIGKILL) })
				})()
				return new(tracker.Wait())
			}, err
		},
		Died: func(death supervise.Death) error {
			if death.KeepsDying {
				return fmt.Errorf("%s (its log there is %s)", death.Text, log)
			}
			return nil
		},
	})
}

func (a *agent) look(ctx context.Context) *fingerprint.Host {
	seen, err := a.answerQuestion(ctx)
	if err != nil {
		return fingerprint.UnseenHost(err)
	}
	return seen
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
