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

// A Master is a connection to one, or to the leader of three, for the clients of adminpb.
type Master struct {
	*grpc.ClientConn
	Name string
}

// Masters are a cluster's JobTracker, and then its NameNode if it has hdfsmini.
type Masters []Master

// With calls use with connections to a cluster's masters.
func With(c *cluster.Cluster, use func(Masters) error) error {
	key, err := rpc.LoadKey(c.KeyFile())
	if err != nil {
		return err
	}
	jobTracker, err := key.Dial(c.JobTracker)
	if err != nil {
		return err
	}
	defer jobTracker.Close()
	masters := Masters{{jobTracker, "JobTracker"}}
	if c.NameNode != "" {
		nameNode, err := key.Dial(c.NameNode)
		if err != nil {
			return err
		}
		defer nameNode.Close()
		masters = append(masters, Master{nameNode, "NameNode"})
	}
	return use(masters)
}

// Invoke makes a call, which must be safe to repeat. It waits out a short outage, and
// explains an error.
func (m Master) Invoke(ctx context.Context, method string, request, reply any, options ...grpc.CallOption) error {
	return Retry(ctx, func() error {
		callCtx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		return m.Explain(ctx, m.ClientConn.Invoke(callCtx, method, request, reply, options...))
	})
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
