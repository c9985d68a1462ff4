package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"time"

	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

var errLentChanged = errors.New("the file has changed")

func (b *borrower) Open(ctx context.Context, path string) (File, error) {
	return b.OpenRange(ctx, Info{Path: path}, 0, 0)
}

func (b *borrower) OpenRange(ctx context.Context, file Info, offset, length int64) (File, error) {
	if b.sees(file.Path) {
		return openLocal(file.Path)
	}
	r := &lentReader{borrower: b, ctx: ctx, info: Info{Path: file.Path}, offset: offset, hangUp: func() {}}
	err := b.call(ctx, "open", file.Path, func(lender pb.LenderClient) (err error) {
		r.info, err = r.fetch(lender, length)
		return err
	})
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// A lentReader reads a stretch of a file at a time. The first is the one that the caller
// expects to read. Later ones start small, since it may want only the rest of a line, and grow.
type lentReader struct {
	*borrower
	ctx    context.Context
	info   Info
	wanted int64 // where the next Read is to begin

	stream      pb.Lender_ReadClient // nil unless it has more to give
	hangUp      context.CancelFunc
	offset, end int64 // of the bytes that unread and the stream have yet to give
	unread      []byte
	piece       pb.LentPiece // holds the memory of unread
	nextLength  int64
}

func (r *lentReader) Info() Info { return r.info }

// fetch begins a stretch at the offset.
func (r *lentReader) fetch(lender pb.LenderClient, length int64) (_ Info, err error) {
	r.hangUp()
	ctx, hangUp := context.WithCancel(r.ctx)
	request := r.request(r.info.Path)
	request.Offset, request.Length = r.offset, length
	r.hangUp, r.end = hangUp, r.offset+length
	defer time.AfterFunc(lenderPatience, hangUp).Stop()
	if r.stream, err = lender.Read(ctx, request, rpc.Bulk); err == nil {
		err = r.receive()
	}
	return lentInfo(r.info.Path, r.piece.Info), err
}

func (r *lentReader) receive() error {
	defer time.AfterFunc(lenderPatience, r.hangUp).Stop()
	err := r.stream.RecvMsg(&r.piece)
	if r.unread = r.piece.Data; err != nil {
		r.stream, r.unread = nil, nil
	}
	return err
}

func (r *lentReader) Read(p []byte) (int, error) {
	if r.wanted >= r.info.Size {
		return 0, io.EOF
	}
	if r.wanted != r.offset {
		r.offset, r.stream, r.unread, r.nextLength = r.wanted, nil, nil, 0
	}
	for len(r.unread) == 0 {
		if err := r.call(r.ctx, "read", r.info.Path, r.refill); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.unread)
	r.unread, r.offset, r.wanted = r.unread[n:], r.offset+int64(n), r.offset+int64(n)
	return n, nil
}

func (r *lentReader) refill(lender pb.LenderClient) error {
	if r.stream != nil && r.offset < r.end {
		return r.receive() // An early end is an error.
	}
	r.nextLength = min(max(rpc.ChunkSize/4, 4*r.nextLength), r.info.Size-r.offset)
	now, err := r.fetch(lender, r.nextLength)
	if err == nil && now.ChangeSince(r.info) != "" {
		r.stream, r.unread = nil, nil
		return errLentChanged
	}
	return err
}

func (r *lentReader) Seek(offset int64, whence int) (int64, error) {
	offset += [...]int64{io.SeekStart: 0, io.SeekCurrent: r.wanted, io.SeekEnd: r.info.Size}[whence]
	if offset < 0 {
		return 0, &fs.PathError{Op: "seek", Path: r.info.Path, Err: fs.ErrInvalid}
	}
	r.wanted = offset
	return offset, nil
}

func (r *lentReader) Close() error {
	r.hangUp()
	return nil
}

// Create waits for the JobTracker, but a file that is open when that stops is lost.
func (b *borrower) Create(ctx context.Context, path string) (Writer, error) {
	if b.sees(path) {
		return b.local.Create(ctx, path)
	}
	w := &lentWriter{borrower: b, ctx: ctx, path: path}
	ctx, w.hangUp = context.WithCancel(ctx)
	err := b.call(ctx, "create", path, func(lender pb.LenderClient) (err error) {
		defer time.AfterFunc(lenderPatience, w.hangUp).Stop()
		if w.stream, err = lender.Write(ctx, rpc.Bulk); err == nil {
			_ = w.stream.Send(&pb.LentPiece{File: b.request(path)}) // Recv tells why it fails.
			_, err = w.stream.Recv()
		}
		return err
	})
	if err != nil {
		w.hangUp()
		return nil, err
	}
	return w, nil
}

type lentWriter struct {
	*borrower
	ctx    context.Context
	path   string
	stream pb.Lender_WriteClient
	hangUp context.CancelFunc
	ended  bool
}

func (w *lentWriter) Write(p []byte) (int, error) {
	for data := range slices.Chunk(p, rpc.ChunkSize) {
		stall := time.AfterFunc(lenderPatience, w.hangUp)
		err := w.stream.Send(&pb.LentPiece{Data: data})
		if stall.Stop(); err != nil {
			_, err = w.stream.Recv()
			return 0, fromLender("write", w.path, err)
		}
	}
	return len(p), nil
}

func (w *lentWriter) Close() error {
	defer w.hangUp()
	defer time.AfterFunc(lenderPatience, w.hangUp).Stop()
	_ = w.stream.CloseSend() // It never fails.
	_, err := w.stream.Recv()
	if w.ended = errors.Is(err, io.EOF); w.ended {
		return nil
	}
	return fromLender("close", w.path, err)
}

func (w *lentWriter) Abort() {
	if w.hangUp(); !w.ended {
		w.ended = true
		_ = w.RemoveAll(w.ctx, w.path) // What is left goes with the staging directory.
	}
}
