package shuffle

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"

	"github.com/mrmini/mrmini/internal/rpc"
)

const (
	// ownFiles stands for an address when outputs are read from the disk.
	ownFiles = "own files"

	// maxTransfers bounds those that move data, each of which may buffer a gRPC
	// window. One that has been silent for idleTicks makes way for another.
	maxTransfers = 4
	idleTicks    = 4

	maxRetryTicks = 10
)

// A source is a tracker that holds wanted outputs. It has one transfer at a time.
type source struct {
	address  string
	conn     *grpc.ClientConn
	transfer *transfer

	wants      int
	queue      []*want // may hold some that are no longer wanted
	failed     []*want // join the queue at retryAt
	retryAt    int
	retryDelay int

	heard      atomic.Bool // transfers set it, and each tick clears it
	owesAnswer bool
	silence    int    // ticks for which it has owed one
	lastError  string // as the end of a sentence
}

func (f *fetcher) unreachable(s *source) bool {
	return time.Duration(s.silence-1)*tick >= max(f.Stall, tick)
}

// ageSources is the work of one tick.
func (f *fetcher) ageSources() {
	for _, s := range f.sources {
		if s.heard.Swap(false) {
			s.silence, s.lastError = 0, ""
			if s.address != ownFiles {
				f.peerHeardAt = f.now
			}
		} else if s.owesAnswer && (s.transfer != nil || len(s.failed) > 0) { // not while it waits for its turn
			s.silence++
		}
		// A new request may get through where one hangs. Each waits as long as
		// all before it, so a source that is merely very slow still gets done.
		if t := s.transfer; t != nil && f.unreachable(s) && s.silence >= 2*t.silenceAtStart+idleTicks {
			f.failures++
			f.abandon(t)
		}
		if len(s.failed) > 0 && f.now >= s.retryAt {
			s.queue, s.failed = append(s.queue, s.failed...), nil
		}
	}
}

// startTransfers relies on Go's random map order to give sources their turns.
func (f *fetcher) startTransfers(ctx context.Context) error {
	moving := 0
	for _, s := range f.sources {
		if s.transfer != nil && s.silence < idleTicks {
			moving++
		}
	}
	for _, s := range f.sources {
		if s.transfer != nil || moving >= maxTransfers {
			continue
		}
		if wants := f.nextWants(s); len(wants) > 0 {
			if err := f.start(ctx, s, wants); err != nil {
				return err
			}
			moving++
		}
	}
	return nil
}

func (f *fetcher) nextWants(s *source) (wants []*want) {
	for ; len(s.queue) > 0 && len(wants) < maxRequestSegments; s.queue = s.queue[1:] {
		if f.stillWants(s.queue[0]) {
			wants = append(wants, s.queue[0])
		}
	}
	return wants
}

// start begins a transfer. Nothing waits for its goroutine, which a hung disk
// can hold for ever; once cancelled, it can do no harm.
func (f *fetcher) start(ctx context.Context, s *source, wants []*want) (err error) {
	if s.conn == nil && s.address != ownFiles {
		if s.conn, err = f.key.Dial(s.address); err != nil {
			return err
		}
	}
	t := &transfer{fetcher: f, source: s, conn: s.conn, wants: wants, silenceAtStart: s.silence}
	ctx, t.cancel = context.WithCancel(ctx)
	s.transfer, s.owesAnswer = t, true
	for _, w := range wants {
		w.transfer = t
	}
	go func() {
		err := t.run(ctx)
		f.post(ctx, func() error { return f.finish(t, err) })
	}()
	return nil
}

// finish takes in the end of a transfer.
func (f *fetcher) finish(t *transfer, err error) error {
	s := t.source
	switch {
	case errors.Is(err, errScratch):
		return err
	case s.transfer != t:
		return nil
	case err != nil:
		s.lastError = ": " + rpc.Message(err)
		f.failures++
	default:
		s.owesAnswer = false
	}
	if lacking := f.detach(t); len(lacking) > 0 {
		if len(s.failed) == 0 {
			s.retryDelay = min(2*s.retryDelay+1, maxRetryTicks)
			s.retryAt = f.now + s.retryDelay
		}
		s.failed = append(s.failed, lacking...)
	}
	return nil
}

// abandon cancels a transfer, and queues what it has not brought.
func (f *fetcher) abandon(t *transfer) {
	t.source.queue = append(t.source.queue, f.detach(t)...)
}

func (f *fetcher) detach(t *transfer) (lacking []*want) {
	t.cancel()
	t.source.transfer = nil
	for _, w := range t.wants {
		if w.transfer = nil; f.stillWants(w) {
			lacking = append(lacking, w)
		}
	}
	return lacking
}

func (f *fetcher) closeSources() {
	for _, s := range f.sources {
		if s.conn != nil {
			s.conn.Close()
		}
	}
}
