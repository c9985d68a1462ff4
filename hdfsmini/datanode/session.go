package datanode

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/internal/base/buildinfo"
	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/rpc"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

const (
	replicasPerHeartbeat = 10_000
	// A NameNode that is down is tried often, since that costs it nothing.
	pauseWhenDown  = 50 * time.Millisecond
	pauseOtherwise = time.Second
)

// stayConnected holds one session after another with the NameNode.
func (n *node) stayConnected(ctx context.Context) error {
	for logged := ""; ; {
		joined, err := n.holdSession(ctx)
		pause := pauseOtherwise
		switch code := status.Code(err); {
		case ctx.Err() != nil:
			return nil
		case code == codes.FailedPrecondition || code == codes.InvalidArgument:
			return fmt.Errorf("the NameNode at %s refused %s: %s", n.config.NameNode, n.config.Name, rpc.Message(err))
		case code == codes.Unavailable:
			pause = pauseWhenDown
		}
		if reason := rpc.Message(err); joined || reason != logged {
			logged = reason
			n.log.Warn("no session with the NameNode; still trying", "namenode", n.config.NameNode, "reason", reason)
		}
		_ = sleep.For(ctx, pause)
	}
}

// holdSession is one connection to the NameNode. It returns why that ended, and
// whether it had begun. All the work that a session orders has ended before the next
// begins, so a report is never undone by an older order. Its waits have no deadline:
// without a NameNode there is nothing else to do.
func (n *node) holdSession(ctx context.Context) (joined bool, err error) {
	var working sync.WaitGroup
	defer working.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := n.namenode.Connect(ctx)
	if err != nil {
		return false, err
	}
	interval, err := n.register(stream)
	if err != nil {
		return false, err
	}
	working.Go(func() { n.sendHeartbeats(ctx, stream, interval) })
	for {
		message, err := stream.Recv()
		if err != nil {
			return true, err
		}
		n.carryOut(ctx, message.GetOrders(), &working)
	}
}

func (n *node) register(stream hdfspb.NameNode_ConnectClient) (interval time.Duration, err error) {
	err = stream.Send(&hdfspb.Heartbeat{Registration: &hdfspb.Registration{
		Name: n.config.Name, Host: n.config.Host, Address: n.config.Advertise,
		Instance: n.instance, Cluster: n.store.Cluster(), Version: buildinfo.Version(),
	}})
	if err != nil && !errors.Is(err, io.EOF) { // After io.EOF, Recv has the reason.
		return 0, err
	}
	welcome, err := stream.Recv()
	if err != nil {
		return 0, err
	}
	if err := n.store.Join(welcome.GetCluster()); err != nil {
		return 0, err
	}
	n.log.Info("joined the NameNode", "namenode", n.config.NameNode, "cluster", welcome.GetCluster())
	return max(time.Millisecond, time.Duration(welcome.GetHeartbeatNanos())), nil
}

// sendHeartbeats sends one each interval, and at once when there is news. The
// first ones are the pages of the full report.
func (n *node) sendHeartbeats(ctx context.Context, stream hdfspb.NameNode_ConnectClient, interval time.Duration) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		replicas, all := n.store.TakeReports(replicasPerHeartbeat)
		if stream.Send(&hdfspb.Heartbeat{Replicas: replicas, Reported: all, Usage: n.usage()}) != nil {
			return // Recv fails too, with the reason.
		}
		select {
		case <-ticker.C:
		case <-n.store.Changed:
		case <-ctx.Done():
			return
		}
	}
}
