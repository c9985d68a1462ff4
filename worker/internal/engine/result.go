package attempt

import (
	"errors"

	"github.com/mrmini/mrmini/internal/input"
	"github.com/mrmini/mrmini/internal/printable"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A resultError is the failed result of another process.
type resultError struct{ result *pb.Result }

func (e resultError) Error() string { return e.result.Failure.GetMessage() }

// failed returns the result of an attempt that ended in err. It is FAILED if
// the cause is the user's program or input, and otherwise LOST.
func failed(err error) *pb.Result {
	if told, ok := errors.AsType[resultError](err); ok {
		return told.result
	}
	failure := &pb.Failure{Message: printable.Short(err.Error(), longestMessage)}
	result := &pb.Result{State: pb.State_FAILED, Failure: failure}
	var user *UserError
	switch {
	case errors.As(err, &user):
		failure.Hint = printable.Short(user.Hint, longestMessage)
	case errors.Is(err, input.ErrChanged):
		failure.Scope = pb.Failure_JOB
		failure.Hint = "run the job again once nothing writes to its input; on a cluster, every host must see the same file, as with hdfs:///"
	case errors.Is(err, input.ErrBadData):
		failure.Scope = pb.Failure_TASK
	default:
		result.State = pb.State_LOST
	}
	return result
}
