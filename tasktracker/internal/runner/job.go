package runner

import (
	"context"
	"sync"
	"time"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/tasktracker/internal/localdir"
)

// A job is what the tracker holds for one job, from its first attempt until the
// order to purge it.
type job struct {
	earlier <-chan struct{} // if not nil, closed when an earlier purge of the job is over
	ctx     context.Context // ends when the purge begins
	end     context.CancelCauseFunc
	purged  chan struct{}
	work    sync.WaitGroup // whatever uses its files

	// Guarded by the runner's lock.
	launched     map[id.Attempt]bool
	outputs      map[id.Attempt]output
	spare        map[*localdir.Dir][]workspace
	logRetention time.Duration
}

// An output is the file of a successful map.
type output struct {
	dir  *localdir.Dir
	size int64
}

// job returns the named job, which it adds if need be.
func (r *Runner) job(name id.Job) *job {
	if j := r.jobs[name]; j != nil {
		return j
	}
	j := &job{
		purged:       make(chan struct{}),
		launched:     map[id.Attempt]bool{},
		outputs:      map[id.Attempt]output{},
		spare:        map[*localdir.Dir][]workspace{},
		logRetention: config.LogRetention.Get(r.config.Settings),
	}
	j.ctx, j.end = context.WithCancelCause(r.ctx)
	if earlier := r.purging[name]; earlier != nil {
		j.earlier = earlier.purged
	}
	r.jobs[name] = j
	return j
}

// workFor runs f in the background: after the job's last purge, before its next.
func (r *Runner) workFor(j *job, f func()) {
	j.work.Add(1)
	r.work.Go(func() {
		defer j.work.Done()
		if j.earlier != nil {
			<-j.earlier
		}
		f()
	})
}

// Locate returns the path of a map attempt's output, if the tracker holds it.
func (r *Runner) Locate(attempt string) (path string, ok bool) {
	name, err := id.ParseAttempt(attempt)
	r.mu.Lock()
	defer r.mu.Unlock()
	if j := r.jobs[name.Task.Job]; err == nil && j != nil {
		if held, ok := j.outputs[name]; ok {
			return held.dir.Output(name), true
		}
	}
	return "", false
}

func (j *job) hold(name id.Attempt, held output) {
	j.outputs[name] = held
	held.dir.Account(held.size)
}

func (j *job) forget(name id.Attempt) {
	held := j.outputs[name]
	held.dir.Account(-held.size)
	delete(j.outputs, name)
}

func (r *Runner) discard(name id.Attempt) {
	j := r.jobs[name.Task.Job]
	if j == nil {
		return
	}
	if held, ok := j.outputs[name]; ok {
		j.forget(name)
		r.workFor(j, func() { r.remove(held.dir, held.dir.Output(name)) })
	}
}

func (r *Runner) purge(name id.Job) {
	j := r.jobs[name]
	if j == nil {
		return
	}
	delete(r.jobs, name)
	j.end(&interruption{state: pb.State_KILLED, reason: "its job has ended"})
	r.purging[name] = j
	for name := range j.outputs {
		j.forget(name)
	}
	r.work.Go(func() { r.removeJob(name, j) })
}

func (r *Runner) removeJob(name id.Job, j *job) {
	defer close(j.purged)
	j.work.Wait()
	due := time.Now().Add(j.logRetention) // Only the job's work changes it.
	for _, dir := range r.dirs.Working() {
		r.remove(dir, dir.Job(name))
		r.expireLogs(dir, name, due)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.purging[name] == j {
		delete(r.purging, name)
	}
	r.noticeIdle()
}

// remove says nothing about a directory that has failed, which is cleared when
// it comes back.
func (r *Runner) remove(dir *localdir.Dir, path string) {
	if err := dir.Remove(path); err != nil && dir.Err() == nil {
		r.config.Log.Warn("cannot remove a job's files", "error", err)
	}
}
