package runner

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/mrmini/mrmini/internal/mapred/id"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/tasktracker/internal/tasklog"
)

const (
	// exitGrace is how long a worker gets to exit by itself: after SIGTERM, and
	// after its last report.
	exitGrace = 2 * time.Second
	// abandonAfter is how long an interrupted attempt may take to end. Only a
	// system call that a dead disk never answers takes longer.
	abandonAfter = exitGrace + 8*time.Second
	// waitingExpiry is how long a worker counts as waiting after its last report. One
	// that waits keeps reporting; one that has frozen must be able to time out.
	waitingExpiry = 2 * time.Second
)

// An attempt lasts from its Launch to the acknowledgement of its result.
type attempt struct {
	runner *Runner
	job    *job
	name   id.Attempt
	launch *pb.Launch
	slot   int
	// The cause of ctx's end is an *interruption. The first one counts.
	ctx       context.Context
	interrupt context.CancelCauseFunc

	// Guarded by the runner's lock. The messages are replaced, never changed.
	log        *tasklog.Log // set once, by the attempt's own goroutine
	progress   *pb.Progress
	result     *pb.Result
	reported   bool // the result has been sent on the current stream
	outputLost bool
}

// An interruption is a decision of ours to end an attempt.
type interruption struct {
	state  pb.State
	reason string
	gently bool // SIGTERM comes first
}

func (i *interruption) Error() string { return i.reason }

func (a *attempt) interruption() *interruption {
	cause, _ := errors.AsType[*interruption](context.Cause(a.ctx))
	return cause
}

// supervise sees to it that the attempt gets a result, even if it is stuck.
func (a *attempt) supervise() {
	defer a.interrupt(nil) // This frees the context.
	done := make(chan struct{})
	go func() {
		defer close(done)
		execute(a)
	}()
	select {
	case <-done:
		return
	case <-a.ctx.Done():
	}
	select {
	case <-done:
	case <-time.After(abandonAfter):
		a.runner.config.Log.Warn("an attempt is stuck in a system call; its slot is given back", "attempt", a.name)
		a.finish(&pb.Result{}, nil)
	}
}

func (a *attempt) setProgress(progress *pb.Progress) {
	a.runner.mu.Lock()
	defer a.runner.mu.Unlock()
	if a.result != nil {
		return
	}
	if progress.IsUrgentAfter(a.progress) {
		a.runner.notify()
	}
	a.progress = progress
}

func (a *attempt) stopWaiting() {
	a.runner.mu.Lock()
	defer a.runner.mu.Unlock()
	if a.progress.Waiting {
		a.progress = proto.CloneOf(a.progress)
		a.progress.Waiting = false
		a.runner.notify()
	}
}

// finish frees the attempt's slot and has its result reported, unless it has a
// result already. An interruption overrides the result. It reports whether the
// attempt has succeeded, so that its output, if any, is now held.
func (a *attempt) finish(result *pb.Result, made *output) (succeeded bool) {
	r := a.runner
	r.mu.Lock()
	defer r.mu.Unlock()
	if a.result != nil {
		return false
	}
	// Under the lock, a failure of the directory is seen either here or by dropDir.
	if made != nil && made.dir.Err() != nil {
		a.interrupt(&interruption{state: pb.State_LOST, reason: made.dir.Err().Error()})
	}
	if cause := a.interruption(); cause != nil {
		result = replace(result, failure(cause.state, cause.reason))
	}
	a.result = result
	r.ended[outcome{a.name.Task.Kind, result.State}]++
	r.notify()
	if result.State != pb.State_SUCCEEDED {
		r.config.Log.Info("attempt ended", "attempt", a.name, "state", result.State, "reason", result.Failure.Message)
		return false
	}
	if made != nil {
		a.job.hold(a.name, *made)
	}
	return true
}
