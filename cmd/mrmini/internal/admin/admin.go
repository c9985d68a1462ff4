// Package admin calls the services with which an operator looks after the masters.
package admin

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/cluster"
	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/rpc"
)

const (
	// outageLimit outlasts a failover, and the safe mode that follows it.
	outageLimit = 10 * time.Second
	callTimeout = 30 * time.Second
	retryPause  = 100 * time.Millisecond
)

// ErrUnavailable says that a master is down, or is not ready.
var ErrUnavailable = errors.New("is not available")

// A Master is a connection to one, or to the leader of three.
type Master struct {
	Name string
	Conn *grpc.ClientConn
}

// Masters are a cluster's. NameNode has no Conn if there is no hdfsmini.
type Masters struct {
	JobTracker, NameNode Master
}

// With calls use with connections to a cluster's masters.
func With(c *cluster.Cluster, use func(Masters) error) error {
	key, err := rpc.LoadKey(c.KeyFile())
	if err != nil {
		return err
	}
	masters := Masters{JobTracker: Master{Name: "JobTracker"}, NameNode: Master{Name: "NameNode"}}
	if masters.JobTracker.Conn, err = key.Dial(c.JobTracker); err != nil {
		return err
	}
	defer masters.JobTracker.Conn.Close()
	if c.NameNode != "" {
		if masters.NameNode.Conn, err = key.Dial(c.NameNode); err != nil {
			return err
		}
		defer masters.NameNode.Conn.Close()
	}
	return use(masters)
}

// All returns the JobTracker, and then the NameNode if there is one.
func (m Masters) All() []Master {
	if m.NameNode.Conn == nil {
		return []Master{m.JobTracker}
	}
	return []Master{m.JobTracker, m.NameNode}
}

// Call makes a call that may be repeated, and waits out a short outage.
func Call[Request, Reply any](
	ctx context.Context, master Master,
	method func(context.Context, Request, ...grpc.CallOption) (Reply, error), request Request,
) (reply Reply, err error) {
	err = Retry(ctx, func() error {
		callCtx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		reply, err = method(callCtx, request)
		return master.Explain(ctx, err)
	})
	return reply, err
}

// Retry repeats work that fails with ErrUnavailable, for as long as a short outage lasts.
func Retry(ctx context.Context, work func() error) error {
	err := work()
	for lost := time.Now(); errors.Is(err, ErrUnavailable) && time.Since(lost) < outageLimit; err = work() {
		if err := sleep.For(ctx, retryPause); err != nil {
			return err
		}
	}
	return err
}

// Explain words the error of a call, if there is one, for the user.
func (m Master) Explain(ctx context.Context, err error) error {
	switch code := status.Code(err); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case code == codes.Unavailable || code == codes.DeadlineExceeded:
		return fmt.Errorf("the %s %w (%s); see `mrmini cluster status`", m.Name, ErrUnavailable, rpc.Message(err))
	}
	return fmt.Errorf("the %s refuses: %s", m.Name, rpc.Message(err))
}
