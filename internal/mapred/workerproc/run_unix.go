//go:build unix

package workerproc

import (
	"context"
	"errors"

	"github.com/mrmini/mrmini/internal/base/errkind"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// ErrNoReport is the kind of error for a worker that greeted, and ended without an answer.
var ErrNoReport = errors.New("the worker did not report")

// Run serves a parent that is no tracker. It starts a worker for one request, waits for
// it to end, and returns its result or description.
func Run(ctx context.Context, command Command, request *pb.Request) (*pb.Report, error) {
	worker, err := Start(ctx, command, request)
	if err != nil {
		return nil, err
	}
	report, err := worker.Next()
	for err == nil && report.GetProgress() != nil {
		report, err = worker.Next()
	}
	if exit := worker.Wait(); err != nil {
		return nil, errkind.Errorf(ErrNoReport, "the program %v", exit)
	}
	return report, nil
}
