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
	last  *fetch // the one that gave the latest chunk, if it is still open
}

// NewReader returns a reader that works until ctx ends.
func (p *Peers) NewReader(ctx context.Context) *Reader { return &Reader{peers: p, ctx: ctx} }

// Close ends the reader's request.
func (r *Reader) Close() {
	if r.last != nil {
		r.last.cancel()
		r.last = nil
	}
}

// Chunk returns the block's chunk of the given number, valid until another is
// asked for. If it has to make a request, it asks for span chunks, which the
// next calls may use. It makes one round over the replicas, and returns Failures
// if none will do.
func (r *Reader) Chunk(b *hdfspb.LocatedBlock, number, span int) (_ *hdfspb.Chunk, err error) {
	last := r.last
	sameBlock := last != nil && last.id() == block.FromProto(b.GetId())
	if sameBlock && number == last.next-1 {
		return &last.chunk, nil
	}
	round := &round{
		Reader: r, block: b, number: number, end: min(number+span, block.Count(b.GetLength(), block.ChunkSize)),
		done: make(chan *fetch, 1+len(b.GetReplicas())), failures: Failures{},
	}
	if sameBlock && number == last.next && number < last.end {
		round.ask(last)
	} else {
		r.Close()
	}
	if r.last, err = round.await(); err != nil {
		return nil, err
	}
	r.last.next++
	return &r.last.chunk, nil
}

// A round is the search for one chunk. It asks another replica when all that it has
// asked have failed, and after each step of silence.
type round struct {
	*Reader
	block       *hdfspb.LocatedBlock
	number, end int
	waiting     []*fetch    // oldest first
	done        chan *fetch // has room for every fetch
	failures    Failures
}

// await returns the first fetch to get the chunk, and cancels the others.
func (r *round) await() (*fetch, error) {
	defer func() {
		for _, f := range r.waiting {
			f.cancel()
		}
	}()
	hedge := time.NewTicker(r.peers.step)
	defer hedge.Stop()
	for silence := time.Duration(0); r.ctx.Err() == nil; {
		if len(r.waiting) == 0 {
			if silence = 0; !r.askAnother() {
				return nil, r.failures
			}
			hedge.Reset(r.peers.step)
		}
		select {
		case f := <-r.done:
			if r.settle(f) {
				return f, nil
			}
		case <-hedge.C:
			if r.askAnother() {
				silence = 0
			} else if silence += r.peers.step; silence >= r.peers.timeout {
				for _, f := range r.waiting {
					r.fail(f, silentFor(silence))
				}
				return nil, r.failures
			}
		case <-r.ctx.Done():
		}
	}
	return nil, context.Cause(r.ctx)
}

// settle takes in a fetch's outcome, and reports whether that is the chunk.
func (r *round) settle(f *fetch) bool {
	at := slices.Index(r.waiting, f)
	r.waiting = slices.Delete(r.waiting, at, at+1)
	if f.err == nil {
		for _, overtaken := range r.waiting[:at] {
			r.peers.shun(overtaken.from.GetDatanode())
		}
		return true
	}
	f.cancel()
	// A request may break while it stands idle, so its datanode is asked afresh.
	if wasIdle := f == r.last && !errors.Is(f.err, block.ErrDamaged); !wasIdle && r.ctx.Err() == nil {
		r.fail(f, f.err)
	}
	return false
}

func (r *round) fail(f *fetch, err error) {
	r.failures[f.from.GetDatanode()] = err
	r.peers.shun(f.from.GetDatanode())
}

// ask has a fetch read its next chunk. Nothing waits for the goroutine, which a hung
// disk can hold for ever.
func (r *round) ask(f *fetch) {
	r.waiting = append(r.waiting, f)
	go func() {
		f.err = f.read(r.peers)
		r.done <- f
	}()
}

// askAnother starts a fetch from the best replica that has not been asked.
func (r *round) askAnother() bool {
	var best *hdfspb.Location
	replicas := r.block.GetReplicas()
	for _, i := range rand.Perm(len(replicas)) {
		replica, name := replicas[i], replicas[i].GetDatanode()
		asked := slices.ContainsFunc(r.waiting, func(f *fetch) bool { return f.from.GetDatanode() == name })
		switch {
		case asked || r.failures[name] != nil:
		case replica.GetState() == hdfspb.DatanodeState_LOST:
			r.failures[name] = errors.New("is lost")
		case best == nil || r.peers.rank(replica) < r.peers.rank(best):
			best = replica
		}
	}
	if best == nil {
		return false
	}
	f := &fetch{from: best, block: r.block, next: r.number, end: r.end}
	f.direct = r.peers.shortCircuit && best.GetHost() == r.peers.host
	f.ctx, f.cancel = context.WithCancel(r.ctx)
	r.ask(f)
	return true
}
