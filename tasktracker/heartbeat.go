package tasktracker

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/mrmini/mrmini/internal/base/buildinfo"
	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// The pause after a stream that was never answered doubles between these.
const (
	shortestPause = 10 * time.Millisecond
	longestPause  = 250 * time.Millisecond
)

// keepConnected opens one stream to the JobTracker after another, until ctx ends. Each is
// over, with all its orders obeyed, before the next registers.
func (s *Server) keepConnected(ctx context.Context) error {
	var pause time.Duration
	var logged string
	for {
		reason := rpc.Message(s.stream(ctx))
		if s.connected.Swap(false) {
			pause, logged = 0, ""
		} else {
			pause = min(max(2*pause, shortestPause), longestPause)
		}
		if ctx.Err() != nil {
			return nil
		}
		if reason != logged {
			s.config.Logger.Warn("no stream to the JobTracker; attempts go on while it is redialled",
				"address", s.config.JobTracker, "reason", reason)
			logged = reason
		}
		_ = sleep.For(ctx, pause)
	}
}

// stream returns why it ended. It has a connection of its own: no bulk data can
// delay it, and it does not inherit one that has gone silent.
func (s *Server) stream(ctx context.Context) error {
	conn, err := s.key.Dial(s.config.JobTracker)
	if err != nil {
		return err
	}
	defer conn.Close()
	var sending sync.WaitGroup
	defer sending.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	// Answers come only to heartbeats.
	expiry := max(config.TrackerExpiry.Get(s.settings), 2*config.HeartbeatInterval.Get(s.settings))
	silence := time.AfterFunc(expiry, func() { cancel(fmt.Errorf("it has been silent for %v", expiry)) })
	defer silence.Stop()

	stream, err := pb.NewJobTrackerClient(conn).Connect(ctx)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	first := s.runner.Register(&pb.Registration{
		Name: s.config.Name, Host: s.config.Host, Address: s.config.Advertise,
		MapSlots: int32(s.config.MapSlots), ReduceSlots: int32(s.config.ReduceSlots),
		Version: buildinfo.Version(), Incarnation: s.incarnation, Stream: s.streams.Add(1),
	})
	pace := make(chan time.Duration, 1)
	sending.Go(func() { s.beat(ctx, stream, first, pace) })
	for {
		order, err := stream.Recv()
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		silence.Reset(expiry)
		if !s.connected.Swap(true) {
			s.config.Logger.Info("registered with the JobTracker", "address", s.config.JobTracker)
			s.noteRegistered()
		}
		if asked := time.Duration(order.GetHeartbeatNanos()); asked > 0 && len(pace) == 0 {
			pace <- asked
		}
		s.runner.Obey(order)
	}
}

// beat makes each heartbeat only when the last has been sent, so changes gather
// in one while the JobTracker is slow. When Send fails, so does Recv.
func (s *Server) beat(
	ctx context.Context, stream pb.JobTracker_ConnectClient, heartbeat *pb.Heartbeat, pace <-chan time.Duration,
) {
	for interval := config.HeartbeatInterval.Get(s.settings); pb.SendHeartbeat(heartbeat, rpc.MaxMessage, stream.Send) == nil; {
		select {
		case <-time.After(interval):
		case asked := <-pace:
			interval = min(interval, asked)
		case <-s.runner.Changed():
		case <-ctx.Done():
			return
		}
		heartbeat = s.runner.Heartbeat()
	}
}
