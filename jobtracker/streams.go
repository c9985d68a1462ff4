package jobtracker

import (
	"context"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/jobtracker/internal/scheduler"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const (
	// outboxTurns is how far a tracker may fall behind before its stream is
	// closed. Nothing is lost by that: it registers again.
	outboxTurns  = 1024
	reprobePause = time.Second
)

var errHungUp = status.Error(codes.Unavailable, "the JobTracker closed this stream; register again")

// An outbox holds the orders for one stream, a batch for each turn.
type outbox struct {
	batches chan []*pb.Order
	hangUp  context.CancelCauseFunc
}

// Connect serves a tracker's heartbeat stream.
func (s *service) Connect(stream pb.JobTracker_ConnectServer) error {
	ctx, hangUp := context.WithCancelCause(stream.Context())
	defer hangUp(nil)
	box := &outbox{make(chan []*pb.Order, outboxTurns), hangUp}
	var streamID scheduler.Stream
	err := s.loop.do(func() {
		s.loop.lastStream++
		streamID = s.loop.lastStream
		s.loop.outboxes[streamID] = box
	})
	if err != nil {
		return err
	}
	// Only this handler's return interrupts a Send or Recv, so both run beside it.
	s.streams.Go(func() { hangUp(s.sendOrders(ctx, stream, box)) })
	s.streams.Go(func() {
		hangUp(s.receiveHeartbeats(ctx, stream, streamID))
		_ = s.loop.do(func() {
			delete(s.loop.outboxes, streamID)
			s.loop.scheduler.Disconnect(streamID)
		})
	})
	<-ctx.Done()
	return context.Cause(ctx)
}

// sendOrders sends nothing until the scheduler does, since a tracker takes any
// order to mean that it is registered.
func (s *service) sendOrders(ctx context.Context, stream pb.JobTracker_ConnectServer, box *outbox) error {
	pace := &pb.Order{Kind: &pb.Order_HeartbeatNanos{HeartbeatNanos: int64(config.HeartbeatInterval.Get(s.settings))}}
	for opening := []*pb.Order{pace}; ; opening = nil {
		select {
		case <-ctx.Done():
			return nil
		case batch := <-box.batches:
			for _, order := range append(opening, batch...) {
				if launch := order.GetLaunch(); launch != nil {
					launch.MasterView = storage.View()
				}
				if err := stream.Send(order); err != nil {
					return err
				}
			}
		}
	}
}

func (s *service) receiveHeartbeats(
	ctx context.Context, stream pb.JobTracker_ConnectServer, streamID scheduler.Stream,
) error {
	var addressProblem atomic.Pointer[string]
	for {
		beat, err := pb.ReceiveHeartbeat(stream.Recv)
		if err != nil {
			return err
		}
		if problem := addressProblem.Load(); problem != nil && beat.Unhealthy == "" {
			beat.Unhealthy = *problem
		}
		var refusal error
		apply := func() { refusal = s.loop.scheduler.Heartbeat(streamID, beat) }
		if err := s.loop.do(apply); err != nil {
			return err
		}
		if refusal != nil {
			return status.Error(codes.FailedPrecondition, refusal.Error())
		}
		if r := beat.Registration; r != nil {
			s.log.Info("tracker registered", "tracker", r.Name, "address", printable.Line(r.Address))
			s.streams.Go(func() { s.probeAddress(ctx, r.Address, &addressProblem) })
		}
	}
}

// probeAddress tries a tracker's advertised address until it answers. Until
// then reducers could not fetch from it either, so it is to get no work.
func (s *service) probeAddress(ctx context.Context, address string, problem *atomic.Pointer[string]) {
	for {
		var err error
		if from, ok := peer.FromContext(ctx); ok && isOwnHostOnly(address) && !isOwnHostOnly(from.Addr.String()) {
			err = fmt.Errorf("%s means nothing on other hosts", address)
		} else if err = s.key.Probe(ctx, address); err == nil {
			problem.Store(nil)
			return
		}
		problem.Store(new(printable.Line(fmt.Sprintf(
			"its advertised address cannot be reached (%v); "+
				"open that port to the other hosts, or give it an --advertise address that they can reach", err))))
		if sleep.For(ctx, reprobePause) != nil {
			return
		}
	}
}

func isOwnHostOnly(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	ip := net.ParseIP(host)
	return host == "localhost" || ip.IsLoopback() || ip.IsUnspecified()
}

// deliver hands a turn's orders to their streams, without ever waiting for one.
func (l *loop) deliver(orders map[scheduler.Stream][]*pb.Order, hangups []scheduler.Stream) {
	for stream, batch := range orders {
		if box := l.outboxes[stream]; box != nil {
			select {
			case box.batches <- batch:
			default:
				hangups = append(hangups, stream)
			}
		}
	}
	for _, stream := range hangups {
		if box := l.outboxes[stream]; box != nil {
			box.hangUp(errHungUp)
			delete(l.outboxes, stream) // no later order may follow one that was dropped
		}
	}
}
