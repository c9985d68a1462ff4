package runner

import (
	"errors"
	"fmt"
	"syscall"

	"google.golang.org/protobuf/proto"

	"github.com/mrmini/mrmini/internal/base/diskspace"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/base/procgroup"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/jobfiles"
	"github.com/mrmini/mrmini/internal/mapred/workerproc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// largestResult keeps one worker from making its tracker's heartbeats too large
// to send. Suspects are beside that, since the job's budget bounds them.
const largestResult = 4 << 20

func failure(state pb.State, message string) *pb.Result {
	return &pb.Result{State: state, Failure: &pb.Failure{Message: printable.Line(message)}}
}

// lost is the result of an attempt that this tracker has let down.
func lost(cause error) *pb.Result {
	result := failure(pb.State_LOST, cause.Error())
	if diskspace.IsFull(cause) {
		result.Failure.Kind = pb.Failure_DISK_FULL
	}
	return result
}

// replace gives a result the counters and the log of the one whose place it takes.
func replace(old, result *pb.Result) *pb.Result {
	result.Counters, result.Failure.LogTail = old.Counters, old.GetFailure().GetLogTail()
	return result
}

// notStarted is the result of an attempt whose worker never got its assignment.
// That is the tracker's fault, unless no tracker could do better.
func (a *attempt) notStarted(err error) *pb.Result {
	if early, ok := errors.AsType[*workerproc.HandshakeError](err); ok {
		result := failure(pb.State_FAILED, err.Error())
		result.Failure.Hint = exitHint(early.Exit)
		return result
	}
	ownProgram := a.launch.GetJob().GetSpec().GetProgram().GetBinary() != nil
	if errors.Is(err, jobfiles.ErrBadFile) || ownProgram && errors.Is(err, workerproc.ErrMustRebuild) {
		result := failure(pb.State_FAILED, err.Error())
		result.Failure.Scope = pb.Failure_JOB
		return result
	}
	if errors.Is(err, workerproc.ErrNoexec) {
		err = fmt.Errorf("%w: set %s to a directory that allows programs", err, config.LocalDirs.Name)
	}
	return lost(fmt.Errorf("its tracker could not start it: %w", err))
}

// crashed is the result of a worker that ended without one.
func crashed(exit procgroup.Exit) *pb.Result {
	result := failure(pb.State_FAILED, fmt.Sprintf("the worker %v without a result", exit))
	result.Failure.Hint = exitHint(exit)
	return result
}

func exitHint(exit procgroup.Exit) string {
	if exit.Signal == syscall.SIGKILL {
		return "mrmini did not send that signal; the kernel's OOM killer may have: " +
			"see dmesg, and lower io.sort.mb or the number of slots"
	}
	return "the attempt's log may say why"
}

// checked returns a worker's result if it is one that the JobTracker can use.
func checked(result *pb.Result) *pb.Result {
	switch size := proto.Size(result) - proto.Size(result.Suspects); {
	case size > largestResult:
		return failure(pb.State_FAILED, fmt.Sprintf("the worker's result takes %d bytes, and the limit is %d: "+
			"use fewer or shorter counters and output files", size, largestResult))
	case result.State == pb.State_SUCCEEDED && result.Failure == nil:
		return result
	case (result.State == pb.State_FAILED || result.State == pb.State_LOST) && result.Failure != nil:
		return result
	}
	return failure(pb.State_FAILED, fmt.Sprintf("the worker gave a malformed result, with state %v", result.State))
}
