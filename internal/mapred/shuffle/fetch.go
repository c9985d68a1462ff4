package shuffle

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// FetchConfig says what a reducer wants.
type FetchConfig struct {
	Access    *pb.Access
	Job       *pb.Job
	Partition int
	// Tracker is the reducer's own. Its files are read from OutputDirs.
	Tracker    string
	OutputDirs []string
	// What does not fit in Memory goes to ScratchDirs.
	Memory      int64
	ScratchDirs []string
	// Stall is how long a tracker may be silent before it is reported.
	Stall time.Duration
	// Report and Activity are optional. They are called on Fetch's goroutine:
	// Report several times a second while any output is lacking and once when
	// none is, and Activity now and then during the merges that may follow.
	Report   func(*pb.Progress)
	Activity func()
}

const (
	// The fetcher counts time in ticks that it has seen, so that a pause of its
	// own is not taken for the silence of others.
	tick = 50 * time.Millisecond

	maxProblems = 1000
)

// Fetch gathers the partition from every map of the job, as they finish. It
// outlasts faults of the JobTracker and of other trackers, and waits until ctx
// ends or the job does. The caller must close the Input.
func Fetch(ctx context.Context, c FetchConfig) (*Input, error) {
	key, err := rpc.LoadKey(string(c.Access.GetKeyFile()))
	if err != nil {
		return nil, err
	}
	store, err := newStore(c.Memory, c.ScratchDirs)
	if err != nil {
		return nil, err
	}
	f := &fetcher{
		FetchConfig: c,
		key:         key,
		store:       store,
		held:        make([]*holding, c.Job.GetMaps()),
		wanted:      map[int32]*want{},
		sources:     map[string]*source{},
		events:      make(chan func() error),
	}
	err = f.run(ctx)
	in := f.input()
	if err == nil {
		err = in.fetched.narrow(ctx)
		in.Counters.Add(pb.StandardCounter_SPILLED_RECORDS, in.fetched.written)
	}
	if err != nil {
		in.Close()
		return nil, err
	}
	return in, nil
}

// A fetcher's state belongs to the goroutine in run. Others send it events.
type fetcher struct {
	FetchConfig
	key    *rpc.Key
	store  *store
	events chan func() error // an error ends the fetch

	held      []*holding // by map; nil while it is lacking
	heldMaps  int
	heldBytes int64
	wanted    map[int32]*want    // the lacking maps whose place is known
	sources   map[string]*source // by address, or ownFiles
	failures  int64

	now         int  // in ticks
	peerHeardAt int  // when another tracker last gave something
	troubled    bool // false if no want can have a problem, which spares each report a pass over them
}

// A want is a map's output at one place.
type want struct {
	output   *pb.MapOutput // never changed, since transfers read it
	doubtful bool
	problem  *pb.FetchProblem // what the last try found
	source   *source
	transfer *transfer // the one that asks for it now, if any
}

func (f *fetcher) run(ctx context.Context) error {
	jobTracker, err := f.key.Dial(f.Access.GetJobtracker())
	if err != nil {
		return err
	}
	defer jobTracker.Close()
	defer f.closeSources()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go f.watch(ctx, pb.NewJobTrackerClient(jobTracker))

	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for f.report(); f.heldMaps < len(f.held); {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case event := <-f.events:
			if err := event(); err != nil {
				return err
			}
		case <-ticker.C:
			f.now++
			f.ageSources()
			f.report()
		}
		if err := f.startTransfers(ctx); err != nil {
			return err
		}
	}
	f.report()
	return nil
}

// post hands an event to run, and reports whether it was taken.
func (f *fetcher) post(ctx context.Context, event func() error) bool {
	select {
	case f.events <- event:
		return true
	case <-ctx.Done():
		return false
	}
}

// learn takes in the JobTracker's latest word on a map.
func (f *fetcher) learn(output *pb.MapOutput) error {
	if output.Map < 0 || int(output.Map) >= len(f.held) {
		return fmt.Errorf("the JobTracker names map %d in a job of %d maps", output.Map, len(f.held))
	}
	if h := f.held[output.Map]; h != nil {
		if h.version == output.Version {
			return nil
		}
		f.held[output.Map] = nil
		f.heldMaps--
		f.heldBytes -= h.segment.Length
		f.store.release(h)
	}
	f.troubled = f.troubled || output.Doubtful
	if w := f.wanted[output.Map]; w != nil {
		if w.output.Attempt == output.Attempt && w.output.Address == output.Address &&
			w.output.Version == output.Version {
			w.doubtful = output.Doubtful
			return nil
		}
		f.forget(w)
		if w.transfer != nil {
			f.abandon(w.transfer)
		}
	}
	switch {
	case output.Dropped:
		f.hold(output.Map, &holding{})
	case output.Tracker == f.Tracker:
		f.seek(output, output.Doubtful, ownFiles)
	default:
		f.seek(output, output.Doubtful, output.Address)
	}
	return nil
}

func (f *fetcher) seek(output *pb.MapOutput, doubtful bool, address string) {
	s := f.sources[address]
	if s == nil {
		s = &source{address: address}
		f.sources[address] = s
	}
	w := &want{output: output, doubtful: doubtful, source: s}
	f.wanted[output.Map] = w
	s.queue = append(s.queue, w)
	s.wants++
}

func (f *fetcher) stillWants(w *want) bool { return f.wanted[w.output.Map] == w }

func (f *fetcher) forget(w *want) {
	delete(f.wanted, w.output.Map)
	if w.source.wants--; w.source.wants == 0 {
		w.source.owesAnswer, w.source.silence = false, 0
	}
}

func (f *fetcher) hold(mapIndex int32, h *holding) {
	f.held[mapIndex] = h
	f.heldMaps++
	f.heldBytes += h.segment.Length
}

// receive takes in how the try for one segment went.
func (f *fetcher) receive(w *want, r outcome) {
	switch {
	case !f.stillWants(w):
		if r.holding != nil {
			f.store.release(r.holding)
		}
	case r.holding != nil:
		f.forget(w)
		f.hold(w.output.Map, r.holding)
		w.source.retryDelay = 0
	case r.problem != nil:
		w.problem, f.troubled = r.problem, true
		f.failures++
	default:
		// The tracker may have a directory that it lacked when we started.
		f.forget(w)
		f.seek(w.output, w.doubtful, w.output.Address)
	}
}

func (f *fetcher) report() {
	if f.Report == nil {
		return
	}
	state := &pb.Progress{Phase: pb.Progress_SHUFFLE, Fraction: 1, InputBytes: f.heldBytes, Waiting: f.heldMaps < len(f.held)}
	if state.Waiting {
		state.Fraction = float32(f.heldMaps) / float32(len(f.held))
	}
	for _, s := range f.sources {
		if f.unreachable(s) {
			f.troubled = true
			state.ReachedPeer = state.ReachedPeer || f.peerHeardAt > f.now-s.silence
		}
	}
	if f.troubled {
		state.FetchProblems = f.problems()
		f.troubled = len(state.FetchProblems) > 0
	}
	f.Report(state)
}

// problems returns those of the first maps that have one.
func (f *fetcher) problems() []*pb.FetchProblem {
	var troubled []*want
	for _, w := range f.wanted {
		if w.problem != nil || w.doubtful || f.unreachable(w.source) {
			troubled = append(troubled, w)
		}
	}
	slices.SortFunc(troubled, func(a, b *want) int { return cmp.Compare(a.output.Map, b.output.Map) })
	problems := make([]*pb.FetchProblem, min(len(troubled), maxProblems))
	for i := range problems {
		switch w := troubled[i]; {
		case w.problem != nil:
			problems[i] = w.problem
		case f.unreachable(w.source):
			// This outranks doubt, so that the JobTracker sees a reducer that reaches nobody.
			problems[i] = &pb.FetchProblem{MapAttempt: w.output.Attempt, Kind: pb.FetchProblem_UNREACHABLE,
				Detail: fmt.Sprintf("%s has given nothing for %v%s", w.output.Tracker, f.Stall, w.source.lastError)}
		default:
			problems[i] = &pb.FetchProblem{MapAttempt: w.output.Attempt, Kind: pb.FetchProblem_DOUBTFUL}
		}
	}
	return problems
}
