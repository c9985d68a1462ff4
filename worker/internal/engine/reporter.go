package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const (
	reportInterval = 100 * time.Millisecond
	// waitingExpiry is how long a child counts as waiting after its last report.
	waitingExpiry = 2 * time.Second
)

// A reporter sends an attempt's progress whenever it has changed: each
// interval, and at once for a new phase or fetch problem. A wait is sent again
// and again, since it holds off the timeout and a frozen process must not.
type reporter struct {
	gauge *gauge
	send  func(*pb.Report) error

	mu      sync.Mutex
	state   *pb.Progress // all that the gauge does not show
	task    *Task        // the call whose status is shown, or nil
	sent    *pb.Progress
	watched uint64    // activity that watch has added
	relayed time.Time // when a child last reported, while one runs
	outage  error     // why a call to storage waits, or nil

	// See searching.
	search      *pb.Progress
	searchShare float32
}

func newReporter(g *gauge, send func(*pb.Report) error) *reporter {
	return &reporter{gauge: g, send: send, state: &pb.Progress{}, sent: &pb.Progress{}}
}

// start reports until stop is called.
func (r *reporter) start() (stop func()) { return every(reportInterval, r.report) }

// every calls do each interval until stop is called, which waits for it.
func every(interval time.Duration, do func()) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var ticking sync.WaitGroup
	ticking.Go(func() { sleep.Every(ctx, interval, func(context.Context) { do() }) })
	return func() {
		cancel()
		ticking.Wait()
	}
}

func (r *reporter) report() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reportLocked()
}

func (r *reporter) reportLocked() {
	progress := proto.CloneOf(r.state)
	progress.Activity = r.gauge.activity() + uint64(progress.InputBytes) + r.watched
	waitsForMaps := progress.Phase == pb.Progress_SHUFFLE && progress.Waiting
	waitsForStorage := r.gauge.waiting.Load() > 0
	childIsSilent := !r.relayed.IsZero() && time.Since(r.relayed) > waitingExpiry
	progress.Waiting = (waitsForMaps || waitsForStorage) && !childIsSilent
	if progress.Phase == pb.Progress_MAP || progress.Phase == pb.Progress_REDUCE {
		progress.Fraction = r.gauge.loadFraction()
	}
	progress.FilesDone = atomic.LoadInt64(&r.gauge.filesDone)
	if r.task != nil {
		progress.Status = r.task.currentStatus()
	}
	if r.search != nil && progress.Phase != pb.Progress_SHUFFLE {
		if progress.Fraction <= 2*r.searchShare { // A run that gets much further has outdated the estimate.
			progress.Fraction = r.search.Fraction
		}
		progress.Phase, progress.Status = pb.Progress_SEARCH, r.search.Status
	}
	if waitsForStorage && r.outage != nil {
		progress.Status = "it waits for storage: " + r.outage.Error()
	}
	if progress.Waiting || !proto.Equal(progress, r.sent) {
		// An error means that the parent has gone, which ends this process.
		_ = r.send(&pb.Report{Kind: &pb.Report_Progress{Progress: progress}})
		r.sent = progress
	}
}

// observeStorage returns a context whose calls to storage show why they wait.
func (r *reporter) observeStorage(ctx context.Context) context.Context {
	return storage.WhenWaiting(ctx, func(reason error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.outage = reason
	})
}

// enter begins a phase, in which the status is that of task, if not nil.
func (r *reporter) enter(phase pb.Progress_Phase, task *Task) {
	r.mu.Lock()
	defer r.mu.Unlock()
	state := &pb.Progress{Phase: phase, InputBytes: r.state.InputBytes}
	urgent := state.IsUrgentAfter(r.state)
	if r.state, r.task = state, task; urgent {
		r.reportLocked()
	}
}

// searching makes the search for bad records the phase from now on. It has got through a share
// of the input, and a fraction of its time.
func (r *reporter) searching(status string, share, fraction float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	isNew := r.search == nil
	r.state.Phase, r.state.Fraction = pb.Progress_SEARCH, 0 // The gauge is of the last kept pass, until the next.
	r.search, r.searchShare = &pb.Progress{Status: status, Fraction: float32(fraction)}, float32(share)
	if isNew {
		r.reportLocked()
	}
}

// showAsActive shows the attempt as active and returns true, unless it waits for map
// output or storage.
func (r *reporter) showAsActive() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.state.Phase == pb.Progress_SHUFFLE || r.gauge.waiting.Load() > 0 {
		return false
	}
	r.watched++
	return true
}

// set replaces all that the gauge does not show.
func (r *reporter) set(state *pb.Progress) {
	r.mu.Lock()
	defer r.mu.Unlock()
	urgent := state.IsUrgentAfter(r.state)
	r.state, r.task = state, nil
	if urgent {
		r.reportLocked()
	}
}

// relay is set for a child's report. Once the child has ended, call endRelay.
func (r *reporter) relay(state *pb.Progress) {
	r.mu.Lock()
	r.relayed = time.Now()
	r.mu.Unlock()
	r.set(state)
}

func (r *reporter) endRelay() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.relayed = time.Time{}
}
