package hdfsmini

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"time"

	"github.com/mrmini/mrmini/hdfsmini/internal/block"
	"github.com/mrmini/mrmini/hdfsmini/internal/transfer"
	"github.com/mrmini/mrmini/internal/base/errkind"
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

	sequential *transfer.Reader // for Read and WriteTo
	offset     int64
	run        int64 // bytes read since the last seek

	mu      sync.Mutex
	located []*hdfspb.LocatedBlock // the page of locations last fetched
}

// Open opens a file. It can be read until ctx ends.
func (c *Client) Open(ctx context.Context, path string) (*File, error) {
	entry, err := c.stat(ctx, path)
	if entry.GetDirectory() {
		err = errDirectory
	}
	if err != nil {
		return nil, pathError("open", path, err)
	}
	return c.newFile(ctx, path, entry), nil
}

var errDirectory = errkind.Errorf(fs.ErrInvalid, "is a directory")

func (c *Client) newFile(ctx context.Context, path string, entry *hdfspb.Entry) *File {
	f := &File{client: c, path: path, entry: entry}
	f.ctx, f.cancel = context.WithCancelCause(ctx)
	f.sequential = c.peers.NewReader(f.ctx)
	return f
}

// Stat describes the file as it was when opened.
func (f *File) Stat() (fs.FileInfo, error) { return fileInfo{f.entry}, nil }

// Read implements io.Reader.
func (f *File) Read(p []byte) (int, error) {
	data, err := f.at(f.sequential, f.offset, max(int64(len(p)), f.run/readAheadShare))
	n := copy(p, data)
	f.offset += int64(n)
	f.run += int64(n)
	return n, err
}

// WriteTo implements io.WriterTo, which spares io.Copy a copy.
func (f *File) WriteTo(w io.Writer) (total int64, err error) {
	for f.offset < f.entry.GetSize() && err == nil {
		var data []byte
		if data, err = f.at(f.sequential, f.offset, f.entry.GetSize()-f.offset); err == nil {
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
	reader := f.client.peers.NewReader(f.ctx)
	defer reader.Close()
	for n < len(p) && err == nil {
		var data []byte
		data, err = f.at(reader, offset+int64(n), int64(len(p)-n))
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
	f.sequential.Close()
	return nil
}

// at returns the bytes from offset to the end of their chunk. The caller
// expects to want so many bytes in all.
func (f *File) at(reader *transfer.Reader, offset, want int64) ([]byte, error) {
	if err := context.Cause(f.ctx); err != nil {
		return nil, pathError("read", f.path, err)
	}
	if offset >= f.entry.GetSize() {
		return nil, io.EOF
	}
	index, within := offset/f.entry.GetBlockSize(), offset%f.entry.GetBlockSize()
	skip := within % block.ChunkSize
	span := max(1, block.Count(skip+want, block.ChunkSize))
	chunk, err := f.chunk(reader, uint32(index), int(within/block.ChunkSize), span)
	if err != nil {
		return nil, pathError("read", f.path, err)
	}
	return chunk.GetData()[skip:], nil
}

// chunk makes rounds over a block's replicas until one gives the chunk.
func (f *File) chunk(reader *transfer.Reader, index uint32, number, span int) (*hdfspb.Chunk, error) {
	settings := f.client.settings
	for round := 1; ; round++ {
		located, err := f.locate(index, round > 1)
		if err != nil {
			return nil, err
		}
		chunk, err := reader.Chunk(located, number, span)
		failures, failed := errors.AsType[transfer.Failures](err)
		if !failed {
			return chunk, err
		}
		name := fmt.Sprintf("block %d (%v)", index, block.FromProto(located.GetId()))
		last := round >= config.AcquireFailures.Get(settings)
		switch corrupt := failures.AllDamaged(); {
		case corrupt && last:
			return nil, fmt.Errorf("%s: %w: %w; store the file again from its source", name, ErrCorrupt, failures)
		case last && len(located.GetReplicas()) == 0 && f.client.allDatanodesLive(f.ctx):
			return nil, errkind.Errorf(ErrCorrupt, "%s: no datanode has it; store the file again from its source", name)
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
	request := &hdfspb.LocateRequest{File: f.entry.GetId(), FirstBlock: index}
	page, err := call(f.ctx, f.client, f.client.namenode.Locate, request)
	if len(page.GetBlocks()) == 0 {
		return nil, cmp.Or(err, errors.New("the NameNode located no block"))
	}
	f.located = page.GetBlocks()
	return f.located[0], nil
}

// A Block is a stretch of a file.
type Block struct {
	Offset, Length int64
	Hosts          []string // labels of the hosts that have a good replica within reach
}

// Blocks tells where a file is stored.
func (c *Client) Blocks(ctx context.Context, path string) ([]Block, error) {
	f, err := c.Open(ctx, path)
	if err != nil {
		return nil, pathError("locate", path, errors.Unwrap(err))
	}
	defer f.Close()
	var blocks []Block
	for offset := int64(0); offset < f.entry.GetSize(); offset += f.entry.GetBlockSize() {
		located, err := f.locate(uint32(len(blocks)), false)
		if err != nil {
			return nil, pathError("locate", path, err)
		}
		b := Block{Offset: offset, Length: located.GetLength()}
		for _, replica := range located.GetReplicas() {
			if replica.GetState() == hdfspb.DatanodeState_LIVE && !replica.GetCorrupt() {
				b.Hosts = append(b.Hosts, replica.GetHost())
			}
		}
		blocks = append(blocks, b)
	}
	return blocks, nil
}
