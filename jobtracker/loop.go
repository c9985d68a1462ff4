package jobtracker

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/internal/base/boltfile"
	"github.com/mrmini/mrmini/internal/mapred/commit"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/jobtracker/internal/journal"
	"github.com/mrmini/mrmini/jobtracker/internal/scheduler"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// turnLimit bounds the calls that wait for a turn, and so those that share one.
const turnLimit = 1024

var errStopping = status.Error(codes.Unavailable, "the JobTracker is stopping")

// The loop is the one goroutine that touches the scheduler. A turn runs the
// calls that are waiting, commits their records in one transaction, and only
// then sends anything or lets the callers go on.
type loop struct {
	calls    chan call
	stopped  chan struct{}
	jobEnded chan struct{} // holds at most one signal

	shared
	fence   commit.Fence // nil unless another JobTracker may take over
	elected bool         // this JobTracker leads several
	metrics *metrics
	work    sync.WaitGroup

	// Only calls may use these.
	scheduler  *scheduler.Scheduler
	hosts      scheduler.Hosts
	outage     *journalOutage // set while the journal takes no writes
	lastStream scheduler.Stream
	outboxes   map[scheduler.Stream]*outbox
	watchers   map[id.Job]*jobWatchers

	turn      []call // taken, and not yet answered
	recovered bool   // a turn has been committed since the process started
}

type call struct {
	run    func()
	look   func() // instead of run
	answer chan error
}

// load makes a scheduler from the journal.
func (l *loop) load(outage string) error {
	history, err := l.journal.History()
	if err != nil {
		return fmt.Errorf("the journal cannot be recovered: %w", err)
	}
	history.Outage, history.Elected = outage, l.elected
	l.scheduler, err = scheduler.New(time.Now(), l.settings, l.hosts, history)
	return err
}

// do runs f in the loop, and returns once its turn is journalled. It needs no
// deadline of its own: a turn waits for nothing but the journal's disk. If it
// returns an error, all that f did to the scheduler is void.
func (l *loop) do(f func()) error { return l.call(call{run: f}) }

// look runs f, which gives the scheduler no event, once a turn has ended. Within
// a turn it would see tasks that wait beside the free slots they are about to get.
func (l *loop) look(f func()) error { return l.call(call{look: f}) }

func (l *loop) call(c call) error {
	c.answer = make(chan error, 1)
	select {
	case l.calls <- c:
	case <-l.stopped:
		return errStopping
	}
	select {
	case err := <-c.answer:
		return err
	case <-l.stopped:
		return errStopping
	}
}

// run returns when ctx ends, or with an error if the journal fails for good.
func (l *loop) run(ctx context.Context) error {
	defer l.work.Wait()
	defer close(l.stopped)
	for {
		err := l.schedule(ctx)
		refused, ok := errors.AsType[*journalOutage](err)
		if !ok {
			return err
		}
		err = l.awaitRoom(ctx, refused)
		if err != nil || ctx.Err() != nil {
			return err
		}
	}
}

// schedule runs turns until ctx ends or one cannot be committed. It then cancels
// the work that they began.
func (l *loop) schedule(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ticker := time.NewTicker(l.scheduler.TickInterval())
	defer ticker.Stop()
	for {
		if err := l.endTurn(ctx); err != nil {
			return err
		}
		l.answerTurn(nil)
		tick := false
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
			tick = true
		case c := <-l.calls:
			l.turn = append(l.turn, c)
		}
		for range len(l.calls) {
			l.turn = append(l.turn, <-l.calls)
		}
		l.scheduler.Advance(time.Now())
		for _, c := range l.turn {
			if c.run != nil {
				c.run()
			}
		}
		if tick { // last, so that heartbeats that were waiting are not missed
			l.scheduler.Tick()
		}
	}
}

// answerTurn runs the turn's looks, and gives its other calls their outcome.
func (l *loop) answerTurn(outcome error) {
	for _, c := range l.turn {
		if c.look != nil {
			c.look()
			c.answer <- nil
		} else {
			c.answer <- outcome
		}
	}
	l.turn = nil
}

func (l *loop) endTurn(ctx context.Context) error {
	effects := l.scheduler.Flush()
	began := time.Now()
	batch, err := journal.Encode(effects)
	if err == nil {
		err = l.journal.Write(batch)
	}
	if errors.Is(err, boltfile.ErrNotWritten) {
		return &journalOutage{cause: err, size: batch.Size()}
	} else if err != nil {
		return fmt.Errorf("cannot write the journal: %w", err)
	}
	l.recovered = true
	if len(effects.Records) > 0 {
		l.metrics.commits.Observe(time.Since(began).Seconds())
	}
	l.observe(effects.Records)
	l.deliver(effects.Orders, effects.Hangups)
	for _, work := range effects.Work {
		l.work.Go(func() { l.perform(ctx, work) })
	}
	for job, mapOutputs := range effects.Changed {
		l.announce(job, mapOutputs)
	}
	return nil
}

// observe logs and counts what has been committed.
func (l *loop) observe(records []scheduler.Record) {
	for _, record := range records {
		switch message := record.Message.(type) {
		case *pb.Event:
			l.metrics.events.WithLabelValues(message.Kind).Inc()
			level := hclog.Debug
			if message.Notice || message.Attempt == "" {
				level = hclog.Info
			}
			l.log.Log(level, message.Kind, "job", record.Job.String(), "detail", message.Text)
		case *pb.TrackerRecord:
			if message.LostMs != 0 {
				l.log.Warn("tracker lost", "tracker", message.Name)
			}
		}
	}
}
