package client

import (
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/rpc"
)

// The kinds of error that callers tell apart with errors.Is.
var (
	ErrNotFound     = errors.New("an input, file, job or attempt does not exist")
	ErrOutputExists = errors.New("the output exists, or a running job has claimed it")
	ErrInvalid      = errors.New("the job is ill-formed or past a limit")
	ErrCannotShip   = errors.New("one of the job's files cannot be shipped")
	ErrJobFailed    = errors.New("the job failed or was killed")
	ErrInterrupted  = errors.New("the wait ended before the job did")
	ErrUnavailable  = errors.New("the JobTracker does not answer")
)

var kindOfCode = map[codes.Code]error{
	codes.NotFound:        ErrNotFound,
	codes.AlreadyExists:   ErrOutputExists,
	codes.InvalidArgument: ErrInvalid,
	codes.Unavailable:     ErrUnavailable,
}

// fromRPC gives the error of a call its kind, and drops gRPC's framing.
func fromRPC(err error) error {
	if err == nil {
		return nil
	}
	if status.Code(err) == codes.Canceled {
		return errkind.Errorf(ErrInterrupted, "interrupted")
	}
	if kind, ok := kindOfCode[status.Code(err)]; ok {
		return errkind.Errorf(kind, "%s", rpc.Message(err))
	}
	return errors.New(rpc.Message(err))
}
