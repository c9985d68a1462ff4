package jobtracker

import (
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/jobtracker/internal/journal"
)

// refuse returns an error for a client. Its text may hold users' file names.
func refuse(code codes.Code, err error) error {
	return status.Error(code, printable.Lines(err.Error()))
}

// historyError returns an error from reading the journal, for a client.
func historyError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, journal.ErrNotFound):
		return refuse(codes.NotFound, err)
	}
	return refuse(codes.DataLoss, err)
}
