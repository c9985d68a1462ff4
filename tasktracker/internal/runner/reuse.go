package runner

import (
	"time"

	"github.com/mrmini/mrmini/internal/mapred/workerproc"
)

// Reusing workers
//
// Starting a worker costs several times what a tiny task does. So after a success
// the worker may offer to stay in its workspace, and the job's next attempt there
// takes it.

// idleLimit is how long a worker waits for another attempt.
const idleLimit = time.Second

// An idleWorker gives its worker to one taker, unless it has been dismissed. The nil
// idleWorker has none.
type idleWorker <-chan *workerproc.Process

// keepIdle looks after a worker, which may be nil, until it is taken or of no more use.
func (r *Runner) keepIdle(j *job, worker *workerproc.Process) idleWorker {
	if worker == nil {
		return nil
	}
	offer := make(chan *workerproc.Process)
	r.workFor(j, func() {
		select {
		case offer <- worker:
			worker = nil
		case <-time.After(idleLimit):
		case <-j.ctx.Done():
		}
		close(offer)
		worker.Close()
	})
	return offer
}

// take returns the worker, or nil.
func (w idleWorker) take() *workerproc.Process {
	if w == nil {
		return nil
	}
	return <-w
}
