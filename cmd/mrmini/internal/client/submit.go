package client

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/mrmini/mrmini/internal/shipping"
	"github.com/mrmini/mrmini/internal/sleep"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// submitPatience is how long a submit goes on trying once it has lost the
// JobTracker.
const submitPatience = time.Minute

// Submit makes one job of s, however often the JobTracker restarts meanwhile.
// onOutage is called if it goes away.
func (c *Client) Submit(ctx context.Context, s *Submission, onOutage func()) (*pb.JobStatus, error) {
	const mayExist = "'mrmini job list' shows whether it was accepted"
	request := &pb.SubmitRequest{Token: rand.Text(), Spec: s.Spec}
	var lost time.Time
	for {
		var status *pb.JobStatus
		err := shipping.Upload(ctx, c.jobTracker, s.parcels...)
		if err == nil {
			status, err = c.jobTracker.SubmitJob(ctx, request)
		}
		switch err = fromRPC(err); {
		case err != nil && ctx.Err() != nil:
			return nil, Errorf(ErrInterrupted, "interrupted while submitting the job; %s", mayExist)
		case !errors.Is(err, ErrUnavailable):
			return status, err
		case lost.IsZero():
			lost = time.Now()
			onOutage()
		case time.Since(lost) > submitPatience:
			return nil, Errorf(ErrUnavailable, "gave up submitting the job after %v: %w; %s", submitPatience, err, mayExist)
		}
		_ = sleep.For(ctx, retryPause) // The next call notices the end of ctx.
	}
}
