package transfer

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/mrmini/mrmini/hdfsmini/internal/block"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

// A Reader gets verified chunks from whichever replica will give them. It is
// for one goroutine at a time.
type Reader struct {
	peers *Peers
	ctx   context.Context

	demoted    map[string]bool // datanodes that failed this reader: a last resort
	fetches    []*fetch        // oldest first; between calls, at most one
	deliveries chan delivery

	// The chunk that was asked for last.
	block       *hdfspb.LocatedBlock
	number, end int           // a new fetch asks for the chunks from number up to end
	chunk       *hdfspb.Chunk // nil until it has come
	failures    Failures
}

// NewReader returns a reader that works until ctx ends.
func (p *Peers) NewReader(ctx context.Context) *Reader {
	return &Reader{peers: p, ctx: ctx, demoted: map[string]bool{}, deliveries: make(chan delivery)}
}

// Close ends the reader's requests.
func (r *Reader) Close() {
	r.cancelIf(func(*fetch) bool { return true })
	r.recycle()
}

func (r *Reader) recycle() {
	if r.chunk != nil {
		spareChunks.Put(r.chunk)
		r.chunk = nil
	}
}

// Chunk returns the block's chunk of the given number, valid until another is
// asked for. If it has to make a request, it asks for span chunks, which the
// next calls may use. It makes one round over the replicas, and returns Failures
// if none will do.
func (r *Reader) Chunk(b *hdfspb.LocatedBlock, number, span int) (*hdfspb.Chunk, error) {
	sameBlock := block.FromProto(b.GetId()) == block.FromProto(r.block.GetId())
	if r.chunk != nil && sameBlock && number == r.number {
		return r.chunk, nil
	}
	r.recycle()
	r.cancelIf(func(f *fetch) bool { return !sameBlock || f.next != number || f.next == f.end })
	r.block, r.number, r.failures = b, number, Failures{}
	r.end = min(number+span, block.Count(b.GetLength(), block.ChunkSize))
	hedge := time.NewTicker(r.peers.step)
	defer hedge.Stop()
	for r.ctx.Err() == nil {
		if len(r.fetches) == 0 {
			if !r.askAnother() {
				return nil, r.failures
			}
			hedge.Reset(r.peers.step)
		}
		select {
		case d := <-r.deliveries:
			switch {
			case !slices.Contains(r.fetches, d.fetch):
				// It was cancelled while it delivered.
			case d.err == nil:
				r.win(d.fetch)
				r.chunk = d.chunk
				return d.chunk, nil
			default:
				r.fail(d.fetch, d.err)
			}
		case <-hedge.C:
			r.countSilence()
			r.askAnother()
		case <-r.ctx.Done():
		}
	}
	return nil, context.Cause(r.ctx)
}

func (r *Reader) cancelIf(unwanted func(*fetch) bool) {
	r.fetches = slices.DeleteFunc(r.fetches, func(f *fetch) bool {
		if !unwanted(f) {
			return false
		}
		f.cancel()
		return true
	})
}

// rank orders replicas: the lowest is asked first.
func (r *Reader) rank(replica *hdfspb.Location) int {
	switch name := replica.GetDatanode(); {
	case replica.GetState() != hdfspb.DatanodeState_LIVE || r.peers.isSlow(name):
		return 4
	case replica.GetCorrupt():
		return 3 // its other chunks may be good
	case r.demoted[name]:
		return 2
	case replica.GetHost() != r.peers.host:
		return 1
	}
	return 0
}

// askAnother starts a fetch from the best replica that has not been asked.
func (r *Reader) askAnother() bool {
	var best *hdfspb.Location
	replicas := r.block.GetReplicas()
	for _, i := range rand.Perm(len(replicas)) {
		replica, name := replicas[i], replicas[i].GetDatanode()
		asked := slices.ContainsFunc(r.fetches, func(f *fetch) bool { return f.from.GetDatanode() == name })
		switch {
		case asked || r.failures[name] != nil:
		case replica.GetState() == hdfspb.DatanodeState_LOST:
			r.failures[name] = errors.New("is lost")
		case best == nil || r.rank(replica) < r.rank(best):
			best = replica
		}
	}
	if best != nil {
		r.start(best)
	}
	return best != nil
}

// win keeps the fetch that delivered, and remembers those that it overtook.
func (r *Reader) win(winner *fetch) {
	for _, f := range r.fetches[:slices.Index(r.fetches, winner)] {
		r.peers.markSlow(f.from.GetDatanode())
	}
	r.cancelIf(func(f *fetch) bool { return f != winner })
	winner.next++
	winner.silence, winner.isRetry = 0, false
}

func (r *Reader) fail(f *fetch, err error) {
	name := f.from.GetDatanode()
	r.cancelIf(func(other *fetch) bool { return other == f })
	if !f.isRetry && !errors.Is(err, block.ErrDamaged) && !errors.Is(err, errNoReplica) {
		r.start(f.from).isRetry = true
		return
	}
	r.failures[name], r.demoted[name] = err, true
}

// countSilence gives up the fetches that have been silent for the timeout.
func (r *Reader) countSilence() {
	r.cancelIf(func(f *fetch) bool {
		if f.silence += r.peers.step; f.silence < r.peers.timeout {
			return false
		}
		r.peers.markSlow(f.from.GetDatanode())
		r.failures[f.from.GetDatanode()] = silentFor(f.silence)
		return true
	})
}
