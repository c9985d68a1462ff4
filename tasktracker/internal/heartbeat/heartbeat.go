// Package heartbeat keeps a tracker's stream to the JobTracker alive.
package heartbeat

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/protobuf/proto"

	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
	"github.com/mrmini/mrmini/tasktracker/internal/runner"
)

// The pause after a stream that was never answered doubles between these.
const (
	shortestPause = 10 * time.Millisecond
	longestPause  = 250 * time.Millisecond
)

// Config says whom to tell about what.
type Config struct {
	Key        *rpc.Key
	JobTracker string
	Identity   *pb.Registration // the tracker's name, host, address and slots
	Interval   time.Duration    // the JobTracker may ask for a shorter one
	Expiry     time.Duration    // silence after which a stream is given up
	Tracker    *runner.Runner
	Log        hclog.Logger
}

// A Link is one incarnation's succession of streams.
type Link struct {
	config      Config
	incarnation uint64
	streams     atomic.Int64
	connected   atomic.Bool
	registered  chan struct{}
	register    func() // closes registered
}

// NewLink returns a link that does nothing until Run.
func NewLink(config Config) *Link {
	config.Expiry = max(config.Expiry, 2*config.Interval) // Answers come only to heartbeats.
	registered := make(chan struct{})
	return &Link{
		config:      config,
		incarnation: rand.Uint64(),
		registered:  registered,
		register:    sync.OnceFunc(func() { close(registered) }),
	}
}

// Registered is closed once the JobTracker has answered for the first time.
func (l *Link) Registered() <-chan struct{} { return l.registered }

// Connected reports whether the current stream has been answered.
func (l *Link) Connected() bool { return l.connected.Load() }

// Streams counts the streams that have been opened.
func (l *Link) Streams() int64 { return l.streams.Load() }

// Run opens one stream after another until ctx ends. Each is over, with all its
// orders obeyed, before the next registers.
func (l *Link) Run(ctx context.Context) {
	var pause time.Duration
	var logged string
	for {
		reason := rpc.Message(l.stream(ctx))
		if l.connected.Swap(false) {
			pause, logged = 0, ""
		} else {
			pause = min(max(2*pause, shortestPause), longestPause)
		}
		if ctx.Err() != nil {
			return
		}
		if reason != logged {
			l.config.Log.Warn("no stream to the JobTracker; attempts go on while it is redialled",
				"address", l.config.JobTracker, "reason", reason)
			logged = reason
		}
		_ = sleep.For(ctx, pause)
	}
}

// stream returns why it ended. It has a connection of its own: no bulk data can
// delay it, and it does not inherit one that has gone silent.
func (l *Link) stream(ctx context.Context) error {
	conn, err := l.config.Key.Dial(l.config.JobTracker)
	if err != nil {
		return err
	}
	defer conn.Close()
	var sending sync.WaitGroup
	defer sending.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(l.config.Expiry, func() {
		cancel(fmt.Errorf("it has been silent for %v", l.config.Expiry))
	})
	defer silence.Stop()

	stream, err := pb.NewJobTrackerClient(conn).Connect(ctx)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	registration := proto.CloneOf(l.config.Identity)
	registration.Incarnation, registration.Stream = l.incarnation, l.streams.Add(1)
	first := l.config.Tracker.Register(registration)
	pace := make(chan time.Duration, 1)
	sending.Go(func() { l.beat(ctx, stream, first, pace) })
	for {
		order, err := stream.Recv()
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		silence.Reset(l.config.Expiry)
		if !l.connected.Swap(true) {
			l.config.Log.Info("registered with the JobTracker", "address", l.config.JobTracker)
			l.register()
		}
		if asked := time.Duration(order.GetHeartbeatNanos()); asked > 0 && len(pace) == 0 {
			pace <- asked
		}
		l.config.Tracker.Obey(order)
	}
}

// beat makes each heartbeat only when the last has been sent, so changes gather
// in one while the JobTracker is slow. When Send fails, so does Recv.
func (l *Link) beat(
	ctx context.Context, stream pb.JobTracker_ConnectClient, heartbeat *pb.Heartbeat, pace <-chan time.Duration,
) {
	for interval := l.config.Interval; pb.SendHeartbeat(heartbeat, rpc.MaxMessage, stream.Send) == nil; {
		select {
		case <-time.After(interval):
		case asked := <-pace:
			interval = min(interval, asked)
		case <-l.config.Tracker.Changed():
		case <-ctx.Done():
			return
		}
		heartbeat = l.config.Tracker.Heartbeat()
	}
}
