package client

import (
	"context"
	"errors"

	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A Watch follows one job. It remembers how far it has come, so that each
// event is seen once however often it is run, and on whichever connection.
type Watch struct {
	Job       string
	NextEvent int64
	// Once ends the watch at the first status, although the job still runs.
	Once bool

	// Any of these may be nil.
	OnEvent  func(*pb.Event)
	OnStatus func(*pb.JobStatus)
	// OnOutage, if set, makes the watch outlast the JobTracker for however long
	// it takes. It gets a line when the JobTracker goes, and when it is back.
	OnOutage func(line string)

	outage outage
}

// Watch runs w, and returns the last status.
func (c *Client) Watch(ctx context.Context, w *Watch) (*pb.JobStatus, error) {
	for {
		status, err := c.watchStream(ctx, w)
		if w.OnOutage == nil || !errors.Is(err, ErrUnavailable) {
			return status, err
		}
		w.outage.pause(ctx, c, w.OnOutage,
			"the JobTracker does not answer; running tasks go on, and so will the job when it is back")
	}
}

func (c *Client) watchStream(ctx context.Context, w *Watch) (last *pb.JobStatus, err error) {
	request := &pb.WatchRequest{Job: w.Job, FromEvent: w.NextEvent, Once: w.Once}
	stream, err := c.jobTracker.WatchJob(ctx, request)
	if err != nil {
		return nil, fromRPC(err)
	}
	err = rpc.Receive(stream, func(update *pb.JobUpdate) error {
		if w.outage.away {
			w.outage = outage{}
			w.OnOutage("the JobTracker is back")
		}
		for _, event := range update.Events {
			w.NextEvent = event.Sequence + 1
			if w.OnEvent != nil {
				w.OnEvent(event)
			}
		}
		if update.Status != nil {
			last = update.Status
			if w.OnStatus != nil {
				w.OnStatus(last)
			}
		}
		return nil
	})
	switch {
	case last != nil && (w.Once || last.State != pb.State_RUNNING):
		return last, nil
	case err == nil:
		return nil, errkind.Errorf(ErrUnavailable, "the JobTracker hung up before %s ended", w.Job)
	}
	return nil, fromRPC(err)
}
