package hdfsmini

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/mrmini/mrmini/hdfsmini/internal/block"
	"github.com/mrmini/mrmini/hdfsmini/internal/transfer"
	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

// renewalsPerLease leaves room for some renewals to fail.
const renewalsPerLease = 6

// A Writer is a new file. Nobody can see it until Close succeeds. It is for one
// goroutine at a time, and must end with Close or Abort.
type Writer struct {
	client  *Client
	ctx     context.Context
	cancel  context.CancelCauseFunc
	renewer sync.WaitGroup
	path    string
	upload  *hdfspb.Upload

	pending  []byte           // the start of the next chunk
	block    *transfer.Writer // nil between blocks
	index    uint32           // of that block, or the next
	syncing  *transfer.Writer // the block before, until its datanodes have synced it
	failures transfer.Failures
	commit   *hdfspb.CompleteRequest // describes the finished blocks
	err      error                   // why the writer has ended
}

// Create starts a file. Both now and at Close, its directory must exist and its
// name must be free; so of two writers to one path, the first to close wins.
// The file can be written until ctx ends.
func (c *Client) Create(ctx context.Context, path string) (*Writer, error) {
	return c.create(ctx, path, false)
}

// Replace is like Create, but Close replaces any file at path, in one step.
func (c *Client) Replace(ctx context.Context, path string) (*Writer, error) {
	return c.create(ctx, path, true)
}

func (c *Client) create(ctx context.Context, path string, replace bool) (*Writer, error) {
	request := &hdfspb.CreateRequest{Path: clean(path), Replace: replace}
	if config.BlockSize.IsSet(c.settings) {
		request.BlockSize = config.BlockSize.Get(c.settings)
	}
	if config.Replication.IsSet(c.settings) {
		request.Replication = uint32(config.Replication.Get(c.settings))
	}
	upload, err := call(ctx, c, c.namenode.Create, request)
	if err != nil {
		return nil, pathError("create", path, err)
	}
	c.warnIfCapped(upload.GetReplication(), upload.GetDatanodes())
	w := &Writer{
		client: c, path: path, upload: upload, failures: transfer.Failures{},
		commit: &hdfspb.CompleteRequest{
			Request: newRequest(), File: upload.GetFile(), Path: request.GetPath(), Replace: replace,
			Acknowledged: map[string]*hdfspb.CompleteRequest_Blocks{},
		},
	}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	w.renewer.Go(w.renew)
	return w, nil
}

// renew keeps the lease. If that is lost all the same, the next block or Close says so.
func (w *Writer) renew() {
	lease := time.Duration(w.upload.GetLeaseNanos())
	for sleep.For(w.ctx, lease/renewalsPerLease) == nil {
		ctx, cancel := context.WithTimeout(w.ctx, lease)
		_, _ = w.client.namenode.Renew(ctx, &hdfspb.UploadRequest{File: w.upload.GetFile()})
		cancel()
	}
}

// Write implements io.Writer. After an error the file is given up.
func (w *Writer) Write(p []byte) (n int, err error) {
	for w.err == nil && n < len(p) {
		size := w.chunkSize()
		data := p[n:min(len(p), n+size-len(w.pending))]
		n += len(data)
		if len(data) < size { // A whole chunk goes out with no copy.
			if w.pending = append(w.pending, data...); len(w.pending) < size {
				break
			}
			data, w.pending = w.pending, w.pending[:0]
		}
		if err := w.send(data); err != nil {
			w.abort("write", err)
		}
	}
	return n, w.err
}

// chunkSize returns the size of the next chunk, which never crosses a block's end.
func (w *Writer) chunkSize() int {
	room := w.upload.GetBlockSize()
	if w.block != nil {
		room -= w.block.Length()
	}
	return int(min(room, block.ChunkSize))
}

func (w *Writer) send(chunk []byte) (err error) {
	if w.block == nil {
		if w.block, err = w.startBlock(); err != nil {
			return err
		}
	}
	if err := w.block.Write(chunk); err != nil {
		return err
	}
	if w.block.Length() == w.upload.GetBlockSize() {
		return w.endBlock()
	}
	return nil
}

func (w *Writer) startBlock() (*transfer.Writer, error) {
	c := w.client
	if w.index == config.MaxFileBlocks {
		return nil, fmt.Errorf("the file is over the limit of %d blocks of %s; raise %s",
			config.MaxFileBlocks, config.FormatSize(w.upload.GetBlockSize()), config.BlockSize.Name)
	}
	id := block.ID{File: w.upload.GetFile(), Index: w.index}
	for round := 1; ; round++ {
		failed := slices.Collect(maps.Keys(w.failures))
		request := &hdfspb.PlaceRequest{File: id.File, Host: c.config.Host, Avoid: failed}
		placement, err := call(w.ctx, c, c.namenode.Place, request)
		if err != nil {
			return nil, err
		}
		replication := int(w.upload.GetReplication())
		writer, err := c.peers.NewWriter(w.ctx, id, placement.GetCandidates(), replication, w.failures)
		if err == nil || round >= config.AcquireFailures.Get(c.settings) {
			return writer, err
		}
		if err := sleep.For(w.ctx, time.Duration(round)*config.RetryWindow.Get(c.settings)); err != nil {
			return nil, err
		}
	}
}

// endBlock waits only for the block before, so that the disks sync one block while
// the next is sent.
func (w *Writer) endBlock() error {
	if err := w.block.End(); err != nil {
		return err
	}
	if err := w.awaitSync(); err != nil {
		return err
	}
	w.index++
	w.commit.Size += w.block.Length()
	w.block, w.syncing = nil, w.block
	return nil
}

func (w *Writer) awaitSync() error {
	if w.syncing == nil {
		return nil
	}
	holders, err := w.syncing.Wait()
	for _, name := range holders {
		indexes := append(w.commit.Acknowledged[name].GetIndexes(), w.index-1)
		w.commit.Acknowledged[name] = &hdfspb.CompleteRequest_Blocks{Indexes: indexes}
	}
	return err
}

// Close makes the file visible. When it succeeds, each block is synced on every
// datanode that acknowledged it, and the name is synced in the NameNode.
func (w *Writer) Close() error {
	if w.err != nil {
		return w.err
	}
	if err := w.complete(); err != nil {
		w.abort("close", err)
		return w.err
	}
	w.end(pathError("write", w.path, fs.ErrClosed))
	if len(w.failures) > 0 {
		w.client.config.Notify(fmt.Sprintf("warning: %q is stored, but %v; any replicas that it lacks will be copied",
			w.path, w.failures))
	}
	return nil
}

func (w *Writer) complete() error {
	if len(w.pending) > 0 {
		if err := w.send(w.pending); err != nil {
			return err
		}
	}
	if w.block != nil {
		if err := w.endBlock(); err != nil {
			return err
		}
	}
	if err := w.awaitSync(); err != nil {
		return err
	}
	_, err := call(w.ctx, w.client, w.client.namenode.Complete, w.commit)
	return err
}

// Abort gives the file up. After Close it does nothing.
func (w *Writer) Abort() {
	if w.err == nil {
		w.abort("write", fs.ErrClosed)
	}
}

// abort frees the blocks now if it can. Otherwise the end of the lease does.
func (w *Writer) abort(op string, err error) {
	if errors.As(err, new(transfer.Failures)) {
		err = fmt.Errorf("%w: %w; see `mrmini fs report`", ErrUnavailable, err)
	}
	w.end(pathError(op, w.path, err))
	ctx, cancel := context.WithTimeout(context.WithoutCancel(w.ctx), quietWait)
	defer cancel()
	_, _ = w.client.namenode.Abandon(ctx, &hdfspb.UploadRequest{File: w.upload.GetFile()})
}

func (w *Writer) end(err error) {
	w.err = err
	w.cancel(err)
	w.renewer.Wait()
}
