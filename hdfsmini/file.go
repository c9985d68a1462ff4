package hdfsmini

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"time"

	"github.com/mrmini/mrmini/hdfsmini/internal/block"
	"github.com/mrmini/mrmini/hdfsmini/internal/transfer"
	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

// readAheadShare bounds what is fetched and never used: Read asks ahead by this
// fraction of what it has read since the last seek.
const readAheadShare = 4

// A File is open for reading. It returns no byte that has not passed its
// checksum, and keeps to the file that was opened, even if that is renamed.
// ReadAt is safe for concurrent use; Read and Seek are for one goroutine.
type File struct {
	client *Client
	ctx    context.Context
	cancel context.CancelCauseFunc
	path   string
	entry  *hdfspb.Entry

	sequential cursor
	offset     int64
	run        int64 // bytes read since the last seek

	mu      sync.Mutex
	located []*hdfspb.LocatedBlock // the page of locations last fetched
}

// Open opens a file. It can be read until ctx ends.
func (c *Client) Open(ctx context.Context, path string) (*File, error) {
	entry, err := c.statFile(ctx, path)
	if err != nil {
		return nil, pathError("open", path, err)
	}
	return c.newFile(ctx, path, entry), nil
}

var errDirectory = refusal{"is a directory", fs.ErrInvalid}

func (c *Client) statFile(ctx context.Context, path string) (*hdfspb.Entry, error) {
	entry, err := c.stat(ctx, path)
	if entry.GetDirectory() {
		return nil, errDirectory
	}
	return entry, err
}

func (c *Client) newFile(ctx context.Context, path string, entry *hdfspb.Entry) *File {
	f := &File{client: c, path: path, entry: entry}
	f.ctx, f.cancel = context.WithCancelCause(ctx)
	f.sequential = f.newCursor()
	return f
}

// Stat describes the file as it was when opened.
func (f *File) Stat() (fs.FileInfo, error) { return fileInfo{f.entry}, nil }

// Read implements io.Reader.
func (f *File) Read(p []byte) (int, error) {
	data, err := f.sequential.at(f.offset, max(int64(len(p)), f.run/readAheadShare))
	n := copy(p, data)
	f.offset += int64(n)
	f.run += int64(n)
	return n, err
}

// WriteTo implements io.WriterTo, which spares io.Copy a copy.
func (f *File) WriteTo(w io.Writer) (total int64, err error) {
	for f.offset < f.entry.GetSize() && err == nil {
		var data []byte
		if data, err = f.sequential.at(f.offset, f.entry.GetSize()-f.offset); err == nil {
			var n int
			n, err = w.Write(data)
			f.offset += int64(n)
			total += int64(n)
		}
	}
	return total, err
}

// ReadAt implements io.ReaderAt.
func (f *File) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, pathError("read", f.path, fs.ErrInvalid)
	}
	cursor := f.newCursor()
	defer cursor.reader.Close()
	for n < len(p) && err == nil {
		var data []byte
		data, err = cursor.at(offset+int64(n), int64(len(p)-n))
		n += copy(p[n:], data)
	}
	return n, err
}

// Seek implements io.Seeker.
func (f *File) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekStart:
	case io.SeekCurrent:
		offset += f.offset
	case io.SeekEnd:
		offset += f.entry.GetSize()
	default:
		offset = -1
	}
	if offset < 0 {
		return 0, pathError("seek", f.path, fs.ErrInvalid)
	}
	if offset != f.offset {
		f.offset, f.run = offset, 0
	}
	return offset, nil
}

// Close ends the file's transfers.
func (f *File) Close() error {
	f.cancel(fs.ErrClosed)
	f.sequential.reader.Close()
	return nil
}

// A cursor holds one chunk of a file, and the request that brings the next.
type cursor struct {
	file   *File
	reader *transfer.Reader
	start  int64 // of data, in the file
	data   []byte
}

func (f *File) newCursor() cursor {
	return cursor{file: f, reader: f.client.peers.NewReader(f.ctx, f.client.namenode)}
}

// at returns the bytes from offset to the end of their chunk. The caller
// expects to want so many bytes in all.
func (c *cursor) at(offset, want int64) ([]byte, error) {
	f := c.file
	if err := context.Cause(f.ctx); err != nil {
		return nil, pathError("read", f.path, err)
	}
	if offset >= f.entry.GetSize() {
		return nil, io.EOF
	}
	if offset < c.start || offset >= c.start+int64(len(c.data)) {
		index, within := offset/f.entry.GetBlockSize(), offset%f.entry.GetBlockSize()
		skip := within % block.ChunkSize
		span := max(1, block.Count(skip+want, block.ChunkSize))
		c.data = nil
		data, err := c.acquire(uint32(index), int(within/block.ChunkSize), span)
		if err != nil {
			return nil, pathError("read", f.path, err)
		}
		c.start, c.data = offset-skip, data
	}
	return c.data[offset-c.start:], nil
}

// acquire makes rounds over a block's replicas until one gives the chunk.
func (c *cursor) acquire(index uint32, number, span int) ([]byte, error) {
	f, settings := c.file, c.file.client.settings
	for round := 1; ; round++ {
		located, err := f.locate(index, round > 1)
		if err != nil {
			return nil, err
		}
		chunk, err := c.reader.Chunk(located, number, span)
		var failures transfer.Failures
		if !errors.As(err, &failures) {
			return chunk.GetData(), err
		}
		name := fmt.Sprintf("block %d (%v)", index, block.FromProto(located.GetId()))
		last := round >= config.AcquireFailures.Get(settings)
		switch corrupt := failures.AllDamaged(); {
		case corrupt && last:
			return nil, fmt.Errorf("%s: %w: %w; store the file again from its source", name, ErrCorrupt, failures)
		case last && len(located.GetReplicas()) == 0 && f.client.allDatanodesLive(f.ctx):
			lost := refusal{"no datanode has it; store the file again from its source", ErrCorrupt}
			return nil, fmt.Errorf("%s: %w", name, lost)
		case last:
			return nil, fmt.Errorf("%s: %w: %w; see `mrmini fs report`", name, ErrUnavailable, failures)
		case corrupt:
			continue // Waiting cures no rot, but fresh locations may show a new copy.
		}
		f.client.config.Notify(fmt.Sprintf("%s of %q: %v; trying again", name, f.path, failures))
		if err := sleep.For(f.ctx, time.Duration(round)*config.RetryWindow.Get(settings)); err != nil {
			return nil, err
		}
	}
}

func (f *File) locate(index uint32, afresh bool) (*hdfspb.LocatedBlock, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.located) > 0 && !afresh {
		if i := int(index) - int(f.located[0].GetId().GetIndex()); 0 <= i && i < len(f.located) {
			return f.located[i], nil
		}
	}
	page, err := f.client.locate(f.ctx, f.entry, index)
	if err != nil {
		return nil, err
	}
	f.located = page
	return page[0], nil
}
