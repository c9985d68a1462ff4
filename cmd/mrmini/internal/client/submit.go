package client

import (
	"context"
	"crypto/rand"
	"errors"
	"path/filepath"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/peer"

	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/jobfiles"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// submitPatience is how long a submit goes on trying once it has lost the JobTracker.
const submitPatience = time.Minute

// Upload stores a job's files ahead of Submit.
func (c *Client) Upload(ctx context.Context, files []*jobfiles.Parcel) error {
	return fromRPC(jobfiles.Upload(ctx, c.jobTracker, files...))
}

// Lay fetches a job's shipped files to an absolute path, which the caller removes.
func (c *Client) Lay(ctx context.Context, spec *pb.JobSpec, root string) (*jobfiles.Workspace, error) {
	cache := jobfiles.NewCache(filepath.Join(root, "cache"), config.MaxShippedBytes, c.jobTracker)
	workspace, err := cache.Lay(ctx, spec, filepath.Join(root, "task"))
	return workspace, fromRPC(err)
}

// Submit makes one job of a request and its files, however often the JobTracker restarts meanwhile.
// It gives the request its token. onOutage gets a line if it goes away. Planning has no deadline, since it may
// have to read the whole input.
func (c *Client) Submit(
	ctx context.Context, request *pb.SubmitRequest, files []*jobfiles.Parcel, onOutage func(line string),
) (*pb.JobStatus, error) {
	const mayExist = "'mrmini job list' shows whether it was accepted"
	request.Token = rand.Text()
	var lost time.Time
	var outage outage
	for {
		began := time.Now()
		var status *pb.JobStatus
		err := jobfiles.Upload(ctx, c.jobTracker, files...)
		var reached peer.Peer
		if err == nil {
			status, err = c.jobTracker.SubmitJob(ctx, request, grpc.Peer(&reached))
		}
		if reached.Addr != nil && time.Since(began) > time.Second {
			lost = time.Time{} // It was back, and planning, so this is a new outage.
		}
		switch err = fromRPC(err); {
		case err != nil && ctx.Err() != nil:
			return nil, errkind.Errorf(ErrInterrupted, "interrupted while submitting the job; %s", mayExist)
		case !errors.Is(err, ErrUnavailable):
			return status, err
		case lost.IsZero():
			lost = time.Now()
		case time.Since(lost) > submitPatience:
			return nil, errkind.Errorf(ErrUnavailable, "gave up submitting the job after %v: %w; %s",
				submitPatience, err, mayExist)
		}
		outage.pause(ctx, c, onOutage, "The JobTracker does not answer; trying again")
	}
}
