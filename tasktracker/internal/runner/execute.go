package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/base/procgroup"
	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/mapred/workerproc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/tasktracker/internal/localdir"
	"github.com/mrmini/mrmini/tasktracker/internal/tasklog"
)

// An execution is the part of an attempt that uses disks and its worker. It belongs
// to one goroutine.
type execution struct {
	*attempt
	lease     *localdir.Lease
	workspace workspace
	idle      *workerproc.Process // a worker in the workspace that has no request, if any
}

// execute takes an attempt from its Launch to its result, and then tidies up.
func execute(a *attempt) {
	lease, err := a.runner.dirs.Lease(a.name.Task.Kind, a.launch.GetSplit().Bytes())
	if err != nil {
		a.finish(a.notStarted(err), nil)
		return
	}
	defer lease.Release()
	// A program whose files vanish under it may well exit 0 with wrong output.
	defer lease.Home.OnFailure(func() {
		a.interrupt(&interruption{state: pb.State_LOST, reason: lease.Home.Err().Error()})
	})()

	e := &execution{attempt: a, lease: lease}
	result, made := e.keepOutput(e.run())
	if e.log != nil {
		e.log.Close()
		if result.Failure != nil {
			result.Failure.LogTail = e.log.Excerpt()
		}
	}
	e.tidy(a.finish(result, made))
}

func (e *execution) makesOutput() bool {
	return e.name.Task.Kind == id.Map && e.launch.GetJob().GetReduces() > 0
}

// run returns the worker's result, or one that says why there is none.
func (e *execution) run() *pb.Result {
	assignment, err := e.prepare()
	if err != nil {
		return e.notStarted(err)
	}
	worker, err := e.assign(&pb.Request{
		Access: e.runner.config.Access, Kind: &pb.Request_Assignment{Assignment: assignment},
	})
	if err != nil {
		return e.notStarted(err)
	}
	defer context.AfterFunc(e.ctx, func() {
		if e.interruption().gently {
			worker.Terminate(exitGrace)
		} else {
			worker.Kill()
		}
	})()

	report, err := e.follow(worker)
	if report.GetStays() {
		worker.LogTo(nil)
		e.idle = worker
		return checked(report.GetResult())
	}
	defer time.AfterFunc(exitGrace, worker.Kill).Stop()
	exit := worker.Wait()
	if exit.Signal == syscall.SIGTERM || exit.Code == 128+int(syscall.SIGTERM) {
		_ = sleep.For(e.ctx, procgroup.SignalSpread)
	}
	switch {
	case errors.Is(err, io.EOF):
		return crashed(exit)
	case err != nil:
		return failure(pb.State_FAILED, err.Error())
	}
	return checked(report.GetResult())
}

// assign gives the request to the workspace's idle worker, or else to a new one.
// Until the worker has it, even a gentle interruption kills it.
func (e *execution) assign(request *pb.Request) (*workerproc.Process, error) {
	if worker := e.idle; worker != nil {
		e.idle = nil
		defer context.AfterFunc(e.ctx, worker.Kill)()
		worker.LogTo(e.log)
		if worker.Send(request) == nil {
			return worker, nil
		}
		worker.Close()
	}
	return workerproc.Start(e.ctx, workerproc.Command{
		Argv:    workerproc.Argv(e.launch.GetJob().GetSpec().GetProgram(), e.runner.config.Worker, e.workspace.Binary),
		Dir:     e.workspace.Dir,
		TempDir: e.workspace.Temp,
		Log:     e.log,
	}, request)
}

// follow passes the worker's progress on, and returns the report with its result.
func (e *execution) follow(worker *workerproc.Process) (*pb.Report, error) {
	silence := time.AfterFunc(waitingExpiry, e.stopWaiting)
	defer silence.Stop()
	for {
		report, err := worker.Next()
		if err != nil || report.GetResult() != nil {
			return report, err
		}
		if progress := report.GetProgress(); progress != nil {
			silence.Reset(waitingExpiry)
			e.setProgress(progress)
		}
	}
}

// prepare makes the attempt's log and directories.
func (e *execution) prepare() (*pb.Assignment, error) {
	r, job := e.runner, e.name.Task.Job
	settings, err := config.Check(e.launch.GetJob().GetSpec().GetSettings())
	if err != nil {
		return nil, err
	}
	settings = settings.Over(r.config.Settings)
	if err := localdir.Mkdir(e.lease.Home.Logs(job)); err != nil {
		return nil, err
	}
	logFile, err := os.Create(e.lease.Home.Log(e.name))
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	e.log, e.job.logRetention = tasklog.New(logFile, config.LogLimit.Get(settings)), config.LogRetention.Get(settings)
	r.mu.Unlock()

	assignment := &pb.Assignment{Launch: e.launch, Tracker: r.config.Name, Slot: int32(e.slot)}
	for _, dir := range e.lease.Dirs {
		scratch := dir.Scratch(e.name)
		err := dir.Do(func() error { return cmp.Or(localdir.Mkdir(dir.Job(job)), localdir.Mkdir(scratch)) })
		if err != nil {
			return nil, err
		}
		assignment.ScratchDirs = append(assignment.ScratchDirs, []byte(scratch))
	}
	for _, dir := range r.dirs.Working() {
		assignment.OutputDirs = append(assignment.OutputDirs, []byte(dir.Job(job)))
	}
	if e.makesOutput() {
		assignment.OutputFile = []byte(e.lease.Home.PartialOutput(e.name))
	}
	return assignment, e.takeWorkspace()
}

// keepOutput gives a successful map's output its final name. An attempt that failed
// while a directory failed or filled is LOST, so that it does not count against its task.
func (e *execution) keepOutput(result *pb.Result) (*pb.Result, *output) {
	if e.interruption() != nil {
		return result, nil
	}
	home := e.lease.Home
	if result.State != pb.State_SUCCEEDED {
		if trouble := e.lease.Trouble(); trouble != nil {
			if result.Failure.Kind == pb.Failure_DISK_FULL {
				trouble = errkind.Mark(syscall.ENOSPC, trouble)
			}
			result = replace(result, lost(fmt.Errorf("%w; %s", trouble, result.Failure.Message)))
		}
		return result, nil
	}
	if _, err := os.Stat(e.workspace.Dir); err != nil {
		return e.keepOutput(replace(result, lost(fmt.Errorf("its working directory is gone: %w", err))))
	}
	if !e.makesOutput() || result.CheckedOnly {
		return result, nil
	}
	info, err := os.Stat(home.PartialOutput(e.name))
	if err == nil {
		err = os.Rename(home.PartialOutput(e.name), home.Output(e.name))
	}
	if err != nil {
		return e.keepOutput(replace(result, lost(fmt.Errorf("its output cannot be kept: %w", err))))
	}
	return result, &output{home, info.Size()}
}

// tidy runs after the result is on its way. Only a successful attempt passes its
// workspace and its worker on.
func (e *execution) tidy(succeeded bool) {
	r, home := e.runner, e.lease.Home
	if succeeded {
		e.passWorkspaceOn()
	} else {
		e.dropWorkspace()
		r.remove(home, home.PartialOutput(e.name))
		r.remove(home, home.Output(e.name))
	}
	for _, dir := range e.lease.Dirs {
		r.remove(dir, dir.Scratch(e.name))
	}
}
