package shuffle

import (
	"context"
	"fmt"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// watch tells the fetcher where map outputs are, until ctx ends or the job
// does. It has no deadline: attempts outlive a JobTracker that is down, and
// are adopted when it is back.
func (f *fetcher) watch(ctx context.Context, jobTracker pb.JobTrackerClient) {
	for {
		err := f.watchStream(ctx, jobTracker)
		switch status.Code(err) {
		case codes.NotFound, codes.InvalidArgument, codes.Unimplemented:
			f.post(ctx, func() error { return fmt.Errorf("ask the JobTracker for map output: %s", rpc.Message(err)) })
			return
		}
		if sleep.For(ctx, tick) != nil {
			return
		}
	}
}

func (f *fetcher) watchStream(ctx context.Context, jobTracker pb.JobTrackerClient) error {
	stream, err := jobTracker.WatchMapOutputs(ctx, &pb.JobRequest{Job: f.Job.GetId()}, grpc.WaitForReady(true))
	if err != nil {
		return err
	}
	for {
		page, err := stream.Recv()
		if err != nil {
			return err
		}
		f.post(ctx, func() error {
			for _, output := range page.Outputs {
				if err := f.learn(output); err != nil {
					return err
				}
			}
			return nil
		})
	}
}
