package engine

import (
	"errors"

	"google.golang.org/protobuf/proto"

	"github.com/mrmini/mrmini/internal/base/diskspace"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/input"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A resultError is the failed result of a pass.
type resultError struct{ result *pb.Result }

func (e resultError) Error() string { return e.result.Failure.GetMessage() }

// failed returns the result of an attempt that ended in err. It is FAILED if
// the cause is the user's program or input, and otherwise LOST.
func failed(err error) *pb.Result {
	if told, ok := errors.AsType[resultError](err); ok {
		return proto.CloneOf(told.result)
	}
	failure := &pb.Failure{Message: printable.Short(err.Error(), longestMessage)}
	if diskspace.IsFull(err) {
		failure.Kind = pb.Failure_DISK_FULL
	}
	result := &pb.Result{State: pb.State_FAILED, Failure: failure}
	user, byUser := errors.AsType[*UserError](err)
	_, badFile := errors.AsType[*input.BadFileError](err)
	switch {
	case byUser:
		failure.Hint = printable.Short(user.Hint, longestMessage)
		if user.FailsJob {
			failure.Scope = pb.Failure_JOB
		}
		if user.CannotRun {
			failure.Kind = pb.Failure_CANNOT_RUN
		}
	case errors.Is(err, input.ErrChanged):
		failure.Scope = pb.Failure_JOB
		failure.Hint = "run the job again once nothing writes to its input"
	case errors.Is(err, input.ErrHeadersDiffer):
		failure.Scope = pb.Failure_JOB
		failure.Hint = "give --header keep and a mapper that reads cells by their names; " +
			"or, if the columns do agree, --header none --skip-lines 1"
	case errors.Is(err, storage.ErrRefused):
		failure.Scope = pb.Failure_JOB
	case badFile:
		failure.Scope = pb.Failure_TASK
		failure.Hint = "mend the file or, to go on without it, give --skip-bad-files N"
	default:
		result.State = pb.State_LOST
	}
	return result
}
