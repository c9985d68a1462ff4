package client

import (
	"errors"
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/internal/rpc"
)

// The classes of error that callers tell apart with errors.Is.
var (
	ErrNotFound     = errors.New("an input, file, job or attempt does not exist")
	ErrOutputExists = errors.New("the output exists, or a running job has claimed it")
	ErrInvalid      = errors.New("the job is ill-formed or past a limit")
	ErrCannotShip   = errors.New("one of the job's files cannot be shipped")
	ErrJobFailed    = errors.New("the job failed or was killed")
	ErrInterrupted  = errors.New("the wait ended before the job did")
	ErrUnavailable  = errors.New("the JobTracker does not answer")
)

const restartAdvice = "restart the cluster on this version"

type classified struct {
	error
	class error
}

func (e classified) Unwrap() []error { return []error{e.error, e.class} }

// Errorf is fmt.Errorf for an error that also matches class, whose own text is
// left out.
func Errorf(class error, format string, args ...any) error {
	return classified{fmt.Errorf(format, args...), class}
}

var classOfCode = map[codes.Code]error{
	codes.NotFound:        ErrNotFound,
	codes.AlreadyExists:   ErrOutputExists,
	codes.InvalidArgument: ErrInvalid,
	codes.Unavailable:     ErrUnavailable,
}

// fromRPC gives the error of a call its class, and drops gRPC's framing.
func fromRPC(err error) error {
	if err == nil {
		return nil
	}
	if status.Code(err) == codes.Canceled {
		return Errorf(ErrInterrupted, "interrupted")
	}
	if status.Code(err) == codes.Unimplemented {
		return errors.New("the JobTracker runs an earlier mrmini, which predates this command: " + restartAdvice)
	}
	if class, ok := classOfCode[status.Code(err)]; ok {
		return Errorf(class, "%s", rpc.Message(err))
	}
	return errors.New(rpc.Message(err))
}
