// Package mapoutputs passes changes of a job's map output on to its reducers. Each
// reads at its own pace, so a change costs the scheduler the same however many
// there are.
package mapoutputs

import (
	"cmp"
	"context"
	"slices"
	"sync"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A Feed holds the latest entry for each map, in the order of their coming.
type Feed struct {
	mu      sync.Mutex
	entries []entry         // with replaced ones, until they are the majority
	latest  map[int32]int64 // the sequence number of each map's entry
	next    int64
	changed chan struct{} // closed and replaced at each change
	closed  bool
}

type entry struct {
	sequence int64
	output   *pb.MapOutput
}

// New returns an empty feed.
func New() *Feed { return &Feed{latest: map[int32]int64{}, changed: make(chan struct{})} }

// Add replaces the entry of output's map.
func (f *Feed) Add(output *pb.MapOutput) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.entries = append(f.entries, entry{f.next, output})
	f.latest[output.Map] = f.next
	f.next++
	if len(f.entries) > 2*len(f.latest) {
		f.entries = slices.DeleteFunc(f.entries, f.replaced)
	}
	f.wake()
}

// Close ends every Follow.
func (f *Feed) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
	f.wake()
}

// Follow sends all entries, and then each new one, in pages. It returns nil
// once the feed is closed.
func (f *Feed) Follow(ctx context.Context, pageSize int, send func([]*pb.MapOutput) error) error {
	for from := int64(0); ; {
		var page []*pb.MapOutput
		f.mu.Lock()
		page, from = f.read(from, pageSize)
		changed, closed := f.changed, f.closed
		f.mu.Unlock()
		switch {
		case closed:
			return nil
		case len(page) > 0:
			if err := send(page); err != nil {
				return err
			}
		default:
			select {
			case <-changed:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
}

func (f *Feed) read(from int64, limit int) (page []*pb.MapOutput, next int64) {
	at, _ := slices.BinarySearchFunc(f.entries, from, func(e entry, sequence int64) int {
		return cmp.Compare(e.sequence, sequence)
	})
	for _, e := range f.entries[at:] {
		if len(page) == limit {
			return page, e.sequence
		}
		if !f.replaced(e) {
			page = append(page, e.output)
		}
	}
	return page, f.next
}

func (f *Feed) replaced(e entry) bool { return f.latest[e.output.Map] != e.sequence }

func (f *Feed) wake() {
	close(f.changed)
	f.changed = make(chan struct{})
}
