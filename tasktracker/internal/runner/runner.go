// Package runner is a tracker's state: the attempts that it runs and the files
// that it holds for jobs. Orders go in, and heartbeats come out.
package runner

import (
	"context"
	"errors"
	"sync"

	"github.com/hashicorp/go-hclog"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/mapred/jobfiles"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/tasktracker/internal/localdir"
)

// Config is what a Runner works with.
type Config struct {
	Name     string
	Worker   []string // the command that runs what is compiled into mrmini
	Slots    [2]int   // by id.Kind
	Access   *pb.Access
	Settings config.Settings
	Files    pb.JobTrackerClient // the source of shipped files
	Log      hclog.Logger
}

// A Runner never touches a disk, a process or the network while it holds its
// lock, so orders and heartbeats do not wait for any of them.
type Runner struct {
	pb.UnimplementedTaskTrackerServer
	config  Config
	dirs    *localdir.Set
	changed chan struct{}
	// ctx ends at Close, and with it those of the jobs and their attempts.
	ctx  context.Context
	stop context.CancelCauseFunc
	work sync.WaitGroup // every goroutine but those that a dead disk holds

	mu        sync.Mutex
	attempts  map[id.Attempt]*attempt // running, or ended and not yet acknowledged
	jobs      map[id.Job]*job
	purging   map[id.Job]*job
	caches    map[*localdir.Dir]*jobfiles.Cache // of the directories in use: see adopt
	lost      []string                          // outputs to name in the next heartbeat
	unhealthy string                            // why the health script objects
	ended     map[outcome]int
	idle      chan struct{} // closed and replaced whenever the runner is found idle
}

// New opens the local directories, and returns a runner that holds the map output
// which an earlier run left there.
func New(cfg Config) (_ *Runner, err error) {
	r := &Runner{
		config:   cfg,
		changed:  make(chan struct{}, 1),
		attempts: map[id.Attempt]*attempt{},
		jobs:     map[id.Job]*job{},
		purging:  map[id.Job]*job{},
		caches:   map[*localdir.Dir]*jobfiles.Cache{},
		ended:    map[outcome]int{},
		idle:     make(chan struct{}),
	}
	if r.dirs, err = localdir.Open(cfg.Settings, cfg.Log, r.notify); err != nil {
		return nil, err
	}
	r.ctx, r.stop = context.WithCancelCause(context.Background())
	for _, dir := range r.dirs.Working() {
		r.recoverFiles(dir)
		r.adopt(dir)
	}
	return r, nil
}

// Close kills the attempts and waits for them. Finished map output stays. No
// order may follow.
func (r *Runner) Close() error {
	r.stop(&interruption{state: pb.State_LOST, reason: "its tracker was stopped"})
	r.work.Wait()
	r.dirs.Close()
	return nil
}

// Obey starts to carry out an order. Repeating an order changes nothing.
func (r *Runner) Obey(order *pb.Order) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var err error
	switch order := order.Kind.(type) {
	case *pb.Order_Launch:
		err = withAttempt(order.Launch.GetAttempt(), func(name id.Attempt) { r.launch(name, order.Launch) })
	case *pb.Order_Kill:
		err = withAttempt(order.Kill.GetAttempt(), func(name id.Attempt) { r.kill(name, order.Kill) })
	case *pb.Order_Acknowledge:
		err = withAttempt(order.Acknowledge, r.acknowledge)
	case *pb.Order_Discard:
		err = withAttempt(order.Discard, r.discard)
	case *pb.Order_Purge:
		var name id.Job
		if name, err = id.ParseJob(order.Purge); err == nil {
			r.purge(name)
		}
	}
	if err != nil {
		r.config.Log.Error("ignoring a malformed order", "error", err)
	}
}

func withAttempt(text string, obey func(id.Attempt)) error {
	name, err := id.ParseAttempt(text)
	if err == nil {
		obey(name)
	}
	return err
}

func (r *Runner) launch(name id.Attempt, launch *pb.Launch) {
	if r.attempts[name] != nil {
		return
	}
	j := r.job(name.Task.Job)
	if j.launched[name] {
		return
	}
	j.launched[name] = true
	a := &attempt{runner: r, job: j, name: name, launch: launch, slot: r.freeSlot(name.Task.Kind), progress: &pb.Progress{}}
	a.ctx, a.interrupt = context.WithCancelCause(j.ctx)
	r.attempts[name] = a
	r.workFor(j, a.supervise)
}

// freeSlot returns the least number that no running attempt has. Those of reduces follow those
// of maps, so that a reducer that only waits never pushes a map's number past the map slots.
func (r *Runner) freeSlot(kind id.Kind) int {
	taken := map[int]bool{}
	for _, a := range r.attempts {
		taken[a.slot] = taken[a.slot] || a.result == nil
	}
	slot := 0
	if kind == id.Reduce {
		slot = r.config.Slots[id.Map]
	}
	for taken[slot] {
		slot++
	}
	return slot
}

func (r *Runner) kill(name id.Attempt, kill *pb.Kill) {
	if a := r.attempts[name]; a != nil {
		a.interrupt(&interruption{state: pb.State_KILLED, reason: kill.Reason, gently: kill.TimedOut})
	}
}

func (r *Runner) acknowledge(name id.Attempt) {
	if a := r.attempts[name]; a != nil && a.result != nil {
		delete(r.attempts, name)
		r.noticeIdle()
	}
}

// SetUnhealthy records what the health script found: a reason, or "".
func (r *Runner) SetUnhealthy(reason string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if reason != r.unhealthy {
		r.config.Log.Warn("the health script's verdict has changed", "healthy", reason == "", "reason", reason)
		r.unhealthy = reason
		r.notify()
	}
}

// WaitIdle returns once the runner holds no attempt, and no job's files but
// logs and the cache.
func (r *Runner) WaitIdle(ctx context.Context) error {
	r.mu.Lock()
	idle := r.idle
	r.noticeIdle()
	r.mu.Unlock()
	select {
	case <-idle:
		return nil
	case <-r.ctx.Done():
		return errors.New("the tracker has stopped")
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *Runner) noticeIdle() {
	if len(r.attempts)+len(r.jobs)+len(r.purging) == 0 {
		close(r.idle)
		r.idle = make(chan struct{})
	}
}
