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

	"github.com/mrmini/mrmini/hdfsmini/internal/block"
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

// attend holds one session after another with the NameNode.
func (n *node) attend(ctx context.Context) error {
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

// A session is one connection to the NameNode. All the work that it orders has
// ended before the next begins, so a report is never undone by an older order.
// Its waits have no deadline: without a NameNode there is nothing else to do.
type session struct {
	*node
	stream  hdfspb.NameNode_AttendClient
	working sync.WaitGroup

	mu               sync.Mutex
	unverified       map[block.ID]bool
	finished, failed []*hdfspb.BlockID
	toVerify, toSend chan struct{} // signalled when the fields above gain something
}

// holdSession returns why the session ended, and whether it had begun.
func (n *node) holdSession(ctx context.Context) (joined bool, err error) {
	s := &session{
		node: n, unverified: map[block.ID]bool{}, toVerify: make(chan struct{}, 1), toSend: make(chan struct{}, 1),
	}
	defer s.working.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	interval, err := s.register(ctx)
	if err != nil {
		return false, err
	}
	s.working.Go(func() { s.sendHeartbeats(ctx, interval) })
	s.working.Go(func() { s.verifyOnRequest(ctx) })
	for {
		orders, err := s.stream.Recv()
		if err != nil {
			return true, err
		}
		s.obey(ctx, orders)
	}
}

func (s *session) register(ctx context.Context) (interval time.Duration, err error) {
	if s.stream, err = s.namenode.Attend(ctx); err != nil {
		return 0, err
	}
	err = s.stream.Send(&hdfspb.Heartbeat{Registration: &hdfspb.Registration{
		Name: s.config.Name, Host: s.config.Host, Address: s.config.Advertise,
		Instance: s.instance, Cluster: s.store.Cluster(), Version: buildinfo.Version(),
	}})
	if err != nil && !errors.Is(err, io.EOF) { // After io.EOF, Recv has the reason.
		return 0, err
	}
	welcome, err := s.stream.Recv()
	if err != nil {
		return 0, err
	}
	if err := s.store.Join(welcome.GetCluster()); err != nil {
		return 0, err
	}
	s.log.Info("joined the NameNode", "namenode", s.config.NameNode, "cluster", welcome.GetCluster())
	return max(time.Millisecond, time.Duration(welcome.GetHeartbeatNanos())), nil
}

// sendHeartbeats sends one each interval, and at once when there is news. The
// first ones are the pages of the full report.
func (s *session) sendHeartbeats(ctx context.Context, interval time.Duration) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		beat := &hdfspb.Heartbeat{}
		// Copies are taken first, so that a finished one's replica is not left behind.
		s.mu.Lock()
		beat.FinishedCopies, beat.FailedCopies, s.finished, s.failed = s.finished, s.failed, nil, nil
		s.mu.Unlock()
		beat.Replicas, beat.Reported = s.store.TakeChanges(replicasPerHeartbeat)
		beat.Usage = s.usage()
		if s.stream.Send(beat) != nil {
			return // Recv fails too, with the reason.
		}
		select {
		case <-ticker.C:
		case <-s.store.Changed:
		case <-s.toSend:
		case <-ctx.Done():
			return
		}
	}
}
