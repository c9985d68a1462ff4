// Package client submits jobs to a JobTracker, follows them, and asks about them.
//
// Calls have no deadline of their own: a JobTracker that is down fails them at
// once with ErrUnavailable, and one that is frozen does so when the connection's
// timers run out.
//
// A status lists only the first of a job's dropped tasks, until AddDropped.
package client

import (
	"context"
	"errors"
	"io"
	"time"

	"google.golang.org/grpc"

	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A Client is a connection to a JobTracker.
type Client struct {
	Access     *pb.Access
	key        *rpc.Key
	conn       *grpc.ClientConn
	jobTracker pb.JobTrackerClient
}

// Dial returns a client that connects on first use.
func Dial(access *pb.Access) (*Client, error) {
	key, err := rpc.LoadKey(string(access.KeyFile))
	if err != nil {
		return nil, err
	}
	conn, err := key.Dial(access.Jobtracker)
	if err != nil {
		return nil, err
	}
	return &Client{access, key, conn, pb.NewJobTrackerClient(conn)}, nil
}

// Close ends the connection and every call on it.
func (c *Client) Close() error { return c.conn.Close() }

// AcrossFailover makes calls that are safe to repeat, and repeats them if the
// JobTracker is lost meanwhile and another takes over.
func (c *Client) AcrossFailover(ctx context.Context, calls func() error) error {
	err := calls()
	for lost := time.Now(); errors.Is(err, ErrUnavailable) && time.Since(lost) < rpc.FailoverWait; err = calls() {
		led, noLeader := c.key.AwaitFailover(ctx, c.Access.Jobtracker)
		if noLeader != nil {
			return errkind.Errorf(ErrUnavailable, "%w", noLeader)
		}
		if !led {
			break
		}
	}
	return err
}

// Status returns a job's present state.
func (c *Client) Status(ctx context.Context, job string) (*pb.JobStatus, error) {
	status, err := c.jobTracker.GetJob(ctx, &pb.JobRequest{Job: job})
	return status, fromRPC(err)
}

// Jobs returns the jobs in the history, oldest first.
func (c *Client) Jobs(ctx context.Context) ([]*pb.JobStatus, error) {
	return collect(c.jobTracker.ListJobs(ctx, &pb.ListJobsRequest{}))
}

// LastJob returns the latest job for an output. Its status is nil if there is none.
func (c *Client) LastJob(ctx context.Context, output []byte) (*pb.LastJob, error) {
	last, err := c.jobTracker.GetLastJob(ctx, &pb.LastJobRequest{Output: output})
	return last, fromRPC(err)
}

// Kill returns once the job has ended.
func (c *Client) Kill(ctx context.Context, job string) (*pb.JobStatus, error) {
	status, err := c.jobTracker.KillJob(ctx, &pb.JobRequest{Job: job})
	return status, fromRPC(err)
}

// Remove takes a job that has ended out of the history, and frees any work that it has kept.
func (c *Client) Remove(ctx context.Context, job string) error {
	_, err := c.jobTracker.RemoveJob(ctx, &pb.JobRequest{Job: job})
	return fromRPC(err)
}

// AddDropped makes each status list all its job's dropped tasks.
func (c *Client) AddDropped(ctx context.Context, jobs ...*pb.JobStatus) error {
	for _, job := range jobs {
		if job.MoreDropped == 0 {
			continue
		}
		pages, err := collect(c.jobTracker.ListDropped(ctx, &pb.JobRequest{Job: job.Id}))
		if err != nil {
			return err
		}
		job.Dropped, job.MoreDropped = nil, 0
		for _, page := range pages {
			job.Dropped = append(job.Dropped, page.Tasks...)
		}
	}
	return nil
}

// Attempts returns a job's attempts in id order.
func (c *Client) Attempts(ctx context.Context, job string) (attempts []*pb.Attempt, err error) {
	pages, err := collect(c.jobTracker.ListAttempts(ctx, &pb.JobRequest{Job: job}))
	for _, page := range pages {
		attempts = append(attempts, page.Attempts...)
	}
	return attempts, err
}

// Attempt returns an attempt with its job and its input.
func (c *Client) Attempt(ctx context.Context, attempt string) (*pb.AttemptDetail, error) {
	detail, err := c.jobTracker.GetAttempt(ctx, &pb.AttemptRequest{Attempt: attempt})
	return detail, fromRPC(err)
}

// CopyLog writes an attempt's log, as it is now, to w.
func (c *Client) CopyLog(ctx context.Context, w io.Writer, attempt string) error {
	stream, err := c.jobTracker.ReadLog(ctx, &pb.AttemptRequest{Attempt: attempt})
	if err != nil {
		return fromRPC(err)
	}
	return fromRPC(rpc.Receive(stream, func(chunk *pb.Chunk) error {
		_, err := w.Write(chunk.Data)
		return err
	}))
}

// Trackers returns the trackers in name order.
func (c *Client) Trackers(ctx context.Context) ([]*pb.TrackerStatus, error) {
	list, err := c.jobTracker.ListTrackers(ctx, &pb.ListTrackersRequest{})
	return list.GetTrackers(), fromRPC(err)
}

// RefreshTrackers has the allow and deny files read again, and returns the
// trackers as they then stand.
func (c *Client) RefreshTrackers(ctx context.Context) ([]*pb.TrackerStatus, error) {
	list, err := c.jobTracker.RefreshTrackers(ctx, &pb.RefreshTrackersRequest{})
	return list.GetTrackers(), fromRPC(err)
}

// ReportEvent adds news of a daemon or a host to the history of every running job.
func (c *Client) ReportEvent(ctx context.Context, event *pb.Event) error {
	_, err := c.jobTracker.ReportEvent(ctx, event)
	return fromRPC(err)
}

// collect returns all the messages of a stream, given what its call returned.
func collect[T any](stream grpc.ServerStreamingClient[T], err error) (messages []*T, _ error) {
	if err == nil {
		err = rpc.Receive(stream, func(message *T) error {
			messages = append(messages, message)
			return nil
		})
	}
	return messages, fromRPC(err)
}
