package runner

import (
	"time"

	"github.com/mrmini/mrmini/internal/mapred/workerproc"
)

// Reusing workers
//
// Starting a worker costs several times what a tiny task does. So after a success
// the worker may stay in its workspace, and the job's next attempt there takes it.
//
// That is only for script and built-in jobs, whose workers hold no code of the
// user's. A Go job's global variables would carry over from one task to the next, and
// its output would depend on which tasks had met in a process.

// idleLimit is how long a worker waits for another attempt.
const idleLimit = time.Second

func (e *execution) reusesWorkers() bool {
	return e.launch.GetJob().GetSpec().GetProgram().GetBinary() == nil
}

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
		dismiss(worker)
	})
	return offer
}

// take returns a live worker, or nil.
func (w idleWorker) take() *workerproc.Process {
	if w == nil {
		return nil
	}
	worker := <-w
	if worker != nil && worker.Ended() {
		dismiss(worker)
		return nil
	}
	return worker
}

// dismiss ends a worker that runs no attempt. It may be nil.
func dismiss(worker *workerproc.Process) {
	if worker != nil {
		worker.Kill()
		worker.Wait()
	}
}
