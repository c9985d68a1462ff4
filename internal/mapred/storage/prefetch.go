package storage

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/mrmini/mrmini/internal/base/offheap"
	"github.com/mrmini/mrmini/internal/mapred/storage/s3"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// Each request to an object store waits for a round trip, and one connection carries only so
// much. So a task's input is fetched in chunks, many at a time, in the order of its split.
const (
	chunkSize    = 2 << 20
	chunksAtOnce = s3.RequestsAtOnce
	// A task starts with little memory for this, and earns more by reading, since one that
	// picks a few columns or members would pay for all the rest.
	firstPrefetched, mostPrefetched = 2 * chunkSize, 32 << 20
	// A reader of a range looks a little past both of its ends, for those of its records.
	marginBefore, marginAfter = 4 << 10, 64 << 10
)

// A Prefetcher is an FS that fetches some ranges of objects ahead of their reader. It changes
// nothing that is read: whatever it does not hold comes straight from the store.
type Prefetcher struct {
	FS
	ctx         context.Context
	chunks      []chunk
	firstChunk  map[string]int // of each path
	mostAllowed int64

	mu sync.Mutex
	// The window, chunks[from:to], has been asked for.
	from, to      int
	held, allowed int64
}

type chunk struct {
	file           Info
	offset, length int64

	// These are set while it is in the window. The last two can be used once done is closed.
	cancel context.CancelFunc
	done   chan struct{}
	data   offheap.Block[byte]
	err    error
}

// Prefetch makes no request before one of the ranges is read. It takes up to so much memory,
// within the bounds above. The caller closes the result.
func Prefetch(ctx context.Context, fsys FS, ranges []*pb.FileRange, memory int64) *Prefetcher {
	p := &Prefetcher{
		FS: fsys, ctx: ctx, firstChunk: map[string]int{},
		allowed: firstPrefetched, mostAllowed: min(max(firstPrefetched, memory), mostPrefetched),
	}
	for _, planned := range ranges {
		file := PlannedInfo(planned)
		if _, repeated := p.firstChunk[file.Path]; repeated || !IsObjectStore(file.Path) {
			continue
		}
		p.firstChunk[file.Path] = len(p.chunks)
		start, length := planned.Stored()
		end := min(start+length+marginAfter, file.Size)
		for offset := max(0, start-marginBefore); offset < end; offset += chunkSize {
			p.chunks = append(p.chunks, chunk{file: file, offset: offset, length: min(chunkSize, end-offset)})
		}
	}
	return p
}

// OpenRange implements RangeFS.
func (p *Prefetcher) OpenRange(ctx context.Context, file Info, offset, length int64) (File, error) {
	direct, err := OpenRange(ctx, p.FS, file, offset, length)
	if _, expected := p.firstChunk[file.Path]; err != nil || !expected {
		return direct, err
	}
	return &prefetchedFile{File: direct, ctx: ctx, prefetcher: p}, nil
}

// Close ends the requests that are in flight.
func (p *Prefetcher) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.moveWindow(len(p.chunks))
}

// readAt gives no bytes and no error if the window does not hold the offset. The window moves
// to a chunk when a read begins a range with it, or comes to its end.
func (p *Prefetcher) readAt(ctx context.Context, file Info, into []byte, offset int64) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := p.chunkAt(file, offset)
	if i < 0 {
		return 0, nil
	}
	c := &p.chunks[i]
	if i == p.firstChunk[file.Path] && offset-c.offset <= marginBefore {
		p.moveWindow(i)
	}
	if i < p.from || i >= p.to {
		return 0, nil
	}
	if err := c.wait(ctx); err != nil || c.err != nil {
		return 0, err
	}
	n := copy(into, c.data.Items[offset-c.offset:])
	if p.allowed = min(p.allowed+2*int64(n), p.mostAllowed); offset+int64(n) == c.offset+c.length {
		p.moveWindow(i)
	}
	return n, nil
}

// chunkAt returns -1 if no chunk has that byte of that version.
func (p *Prefetcher) chunkAt(file Info, offset int64) int {
	i := p.firstChunk[file.Path]
	if i == len(p.chunks) || offset < p.chunks[i].offset {
		return -1
	}
	i += int((offset - p.chunks[i].offset) / chunkSize)
	if i >= len(p.chunks) {
		return -1
	}
	if c := &p.chunks[i]; c.file.Path != file.Path || c.file.Version != file.Version || offset >= c.offset+c.length {
		return -1
	}
	return i
}

// moveWindow drops the chunks before a new start, or all if that lies outside, and asks for more.
func (p *Prefetcher) moveWindow(start int) {
	for ; p.from < p.to && p.from != start; p.from++ {
		c := &p.chunks[p.from]
		c.cancel()
		<-c.done
		c.data.Free()
		p.held -= c.length
	}
	if p.from != start {
		p.from, p.to = start, start
	}
	for ; p.to < min(start+chunksAtOnce, len(p.chunks)) && p.held+p.chunks[p.to].length <= p.allowed; p.to++ {
		c := &p.chunks[p.to]
		ctx, cancel := context.WithCancel(p.ctx)
		c.cancel, c.done, p.held = cancel, make(chan struct{}), p.held+c.length
		go func() {
			defer close(c.done)
			c.err = c.fetch(ctx, p.FS)
		}()
	}
}

func (c *chunk) fetch(ctx context.Context, fsys FS) (err error) {
	if c.data, err = offheap.New[byte](int(c.length)); err != nil {
		return err
	}
	file, err := OpenRange(ctx, fsys, c.file, c.offset, c.length)
	if err != nil {
		return err
	}
	if _, err = file.Seek(c.offset, io.SeekStart); err == nil {
		_, err = io.ReadFull(file, c.data.Items)
	}
	return errors.Join(err, file.Close())
}

// wait returns a failure only if it has waited for it. An earlier one may be of an outage that is over.
func (c *chunk) wait(ctx context.Context) error {
	select {
	case <-c.done:
		return nil
	default:
	}
	select {
	case <-c.done:
		return c.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// A prefetchedFile keeps its position in the File, whose Seek makes no request.
type prefetchedFile struct {
	File
	ctx        context.Context
	prefetcher *Prefetcher
}

func (f *prefetchedFile) Read(p []byte) (int, error) {
	offset, err := f.Seek(0, io.SeekCurrent)
	if err != nil {
		return 0, err
	}
	n, err := f.prefetcher.readAt(f.ctx, f.Info(), p, offset)
	switch {
	case err != nil:
		return 0, err
	case n == 0:
		return f.File.Read(p)
	}
	_, err = f.Seek(int64(n), io.SeekCurrent)
	return n, err
}
