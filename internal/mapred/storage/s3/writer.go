package s3

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/base/offheap"
	"github.com/mrmini/mrmini/internal/mapred/storage/fault"
)

const (
	// maxParts is S3's limit. The parts do not grow to make up for it, since Cloudflare R2
	// refuses an upload whose parts differ in size.
	maxParts = 10_000
	// partsAtOnce is how many parts a Writer holds, whether it fills or sends them.
	partsAtOnce = 3
	// smallPart is the most that stays on the heap, whose garbage may grow to the size of what is in use.
	smallPart = 1 << 20
	// abortPatience bounds the tidying of an upload that its Writer gives up.
	abortPatience = 5 * time.Second
)

// A Writer makes an Upload. The caller ends with Close or Abort.
type Writer struct {
	Upload // its Parts are known after Close

	ctx    context.Context
	cancel context.CancelCauseFunc // with the first failure
	client *Client

	parts   []*part // the last is being filled
	sending sync.WaitGroup
}

// A part is in memory until it has been sent.
type part struct {
	etag string
	sent chan struct{}

	mu    sync.Mutex // for net/http may still read a body after its request has failed
	data  []byte
	block offheap.Block[byte] // holds data, unless that is small
}

// NewWriter begins an upload, whose object is to have a label. If the answer to a
// try is lost, that leaves another upload to the key, which only Uploads can find.
func (c *Client) NewWriter(ctx context.Context, path, label string) (*Writer, error) {
	w := &Writer{client: c, Upload: Upload{Path: path, Label: label}, parts: []*part{{}}}
	err := c.call(ctx, "create", path, func(bucket, key string) (err error) {
		w.ID, err = c.api.NewMultipartUpload(ctx, bucket, key, labelled(label))
		return err
	})
	if err != nil {
		return nil, err
	}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	return w, nil
}

func (w *Writer) Write(p []byte) (written int, err error) {
	size := w.client.options.PartSize
	for w.ctx.Err() == nil && written < len(p) {
		switch last := w.parts[len(w.parts)-1]; {
		case len(last.data) < size:
			piece := p[written:min(len(p), written+size-len(last.data))]
			if err := last.add(piece, size); err != nil {
				w.cancel(err)
			}
			written, w.Size = written+len(piece), w.Size+int64(len(piece))
		case len(w.parts) == maxParts:
			w.cancel(pathError("write", w.Path, errkind.Errorf(fault.ErrRefused,
				"a file on S3 has at most 10,000 parts, which hold %d GiB; use more reducers, or raise mrmini.s3.part.size",
				w.Size>>30)))
		default:
			w.sendLastPart()
			if w.parts = append(w.parts, &part{}); len(w.parts) > partsAtOnce {
				<-w.parts[len(w.parts)-1-partsAtOnce].sent
			}
		}
	}
	return written, context.Cause(w.ctx)
}

func (w *Writer) sendLastPart() {
	number, p := len(w.parts), w.parts[len(w.parts)-1]
	p.sent = make(chan struct{})
	w.sending.Go(func() {
		defer close(p.sent)
		defer p.free()
		options, size := minio.PutObjectPartOptions{Md5Base64: contentMD5(p.data), DisableContentSha256: true}, int64(len(p.data))
		err := w.client.call(w.ctx, "write", w.Path, func(bucket, key string) error {
			sent, err := w.client.api.PutObjectPart(w.ctx, bucket, key, w.ID, number, io.NewSectionReader(p, 0, size), size, options)
			p.etag = sent.ETag
			return err
		})
		if err != nil {
			w.cancel(err)
		}
	})
}

// Close sends the last part. It leaves the upload open.
func (w *Writer) Close() error {
	defer w.cancel(fs.ErrClosed)
	w.sendLastPart()
	w.sending.Wait()
	for _, p := range w.parts {
		w.Parts = append(w.Parts, p.etag)
	}
	return context.Cause(w.ctx)
}

// Abort gives up writing, and tries briefly to abort the upload.
func (w *Writer) Abort() {
	w.cancel(fs.ErrClosed)
	w.sending.Wait()
	w.parts[len(w.parts)-1].free()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(w.ctx), abortPatience)
	defer cancel()
	_ = w.client.Abort(ctx, w.Path, w.ID) // The caller has the id, for a later try.
}

func (p *part) add(piece []byte, partSize int) (err error) {
	if len(p.data)+len(piece) > smallPart && p.block.Items == nil {
		if p.block, err = offheap.New[byte](partSize); err != nil {
			return err
		}
		p.data = append(p.block.Items[:0], p.data...)
	}
	p.data = append(p.data, piece...)
	return nil
}

func (p *part) ReadAt(into []byte, offset int64) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return bytes.NewReader(p.data).ReadAt(into, offset)
}

func (p *part) free() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.data = nil
	p.block.Free()
}
