package runner

import (
	"os"
	"time"

	"github.com/mrmini/mrmini/internal/mapred/jobfiles"
	"github.com/mrmini/mrmini/internal/mapred/workerproc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// idleLimit is how long a worker waits for another attempt.
const idleLimit = time.Second

// A workspace is a working directory, which attempts of a job use in turn.
//
// Starting a worker costs several times what a tiny task does. So after a success the
// worker may offer to stay in its workspace, and the next attempt there takes it.
type workspace struct {
	*jobfiles.Workspace
	root string
	idle chan *workerproc.Process // yields the last attempt's worker, or nil
}

// takeWorkspace takes a spare one with its worker, or else makes one.
func (e *execution) takeWorkspace() (err error) {
	r, home := e.runner, e.lease.Home
	r.mu.Lock()
	if spare := e.job.spare[home]; len(spare) > 0 {
		e.workspace, e.job.spare[home] = spare[len(spare)-1], spare[:len(spare)-1]
	}
	r.mu.Unlock()
	if e.workspace.Workspace != nil {
		if e.idle = <-e.workspace.idle; e.workspace.Reset() {
			return nil
		}
		e.dropWorkspace()
	}

	e.setProgress(&pb.Progress{Waiting: true, Status: "it waits for the job's shipped files"})
	defer e.setProgress(&pb.Progress{Activity: 1})
	if e.workspace.root, err = os.MkdirTemp(home.Job(e.name.Task.Job), "workspace-"); err != nil {
		return err
	}
	e.workspace.Workspace, err = r.adopt(home).Lay(e.ctx, e.launch.GetJob().GetSpec(), e.workspace.root)
	return err
}

func (e *execution) dropWorkspace() {
	e.idle.Close()
	e.idle = nil
	e.runner.remove(e.lease.Home, e.workspace.root)
}

// passWorkspaceOn makes it spare, and looks after its worker until that is taken or of no more use.
func (e *execution) passWorkspaceOn() {
	r, home := e.runner, e.lease.Home
	r.remove(home, e.workspace.Temp)
	e.workspace.idle = make(chan *workerproc.Process)
	r.workFor(e.job, func() {
		select {
		case e.workspace.idle <- e.idle:
			return
		case <-time.After(idleLimit):
		case <-e.job.ctx.Done():
		}
		close(e.workspace.idle)
		e.idle.Close()
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	e.job.spare[home] = append(e.job.spare[home], e.workspace)
}
