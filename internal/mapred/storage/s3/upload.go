package s3

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/mapred/storage/fault"
)

const (
	// maxParts is S3's limit. The parts do not grow to make up for it, since Cloudflare R2
	// refuses an upload whose parts differ in size.
	maxParts = 10_000
	// abortPatience bounds the tidying of an upload that its Writer gives up.
	abortPatience = 5 * time.Second
	// completionGrace is how long a completion that has been sent outlasts its cancellation.
	// MinIO discards the upload if its client hangs up meanwhile.
	completionGrace = 2 * time.Second
)

func contentMD5(data []byte) string {
	sum := md5.Sum(data)
	return base64.StdEncoding.EncodeToString(sum[:])
}

// An Upload is the content of an object that does not exist until it is completed.
// Any process may do that.
type Upload struct {
	ID string
	// Parts holds the ETag of each part, in order.
	Parts []string
	// Path, Label and Size are those that the object is to have.
	Path, Label string
	Size        int64
}

// A Writer makes an Upload. It sends one part while the next is filled, so it holds
// two in memory. The caller ends with Close or Abort.
type Writer struct {
	Upload // its Parts are known after Close

	ctx     context.Context
	cancel  context.CancelCauseFunc // with the first failure
	client  *Client
	filling []byte
	sending sync.WaitGroup
}

// NewWriter begins an upload, whose object is to have a label. If the answer to a
// try is lost, that leaves another upload to the key, which only Uploads can find.
func (c *Client) NewWriter(ctx context.Context, path, label string) (*Writer, error) {
	w := &Writer{client: c, Upload: Upload{Path: path, Label: label}}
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
		if w.Size == maxParts*int64(size) {
			w.cancel(pathError("write", w.Path, errkind.Errorf(fault.ErrRefused,
				"a file on S3 has at most 10,000 parts, which hold %d GiB; use more reducers, or raise mrmini.s3.part.size",
				w.Size>>30)))
			break
		}
		if len(w.filling) == size {
			w.sendPart()
			continue
		}
		piece := p[written:min(len(p), written+size-len(w.filling))]
		if len(w.filling)+len(piece) > size/8 { // It is no small file, so stop growing by steps.
			w.filling = slices.Grow(w.filling, size-len(w.filling))
		}
		w.filling = append(w.filling, piece...)
		written += len(piece)
		w.Size += int64(len(piece))
	}
	return written, context.Cause(w.ctx)
}

// sendPart starts to send what has been filled, once the part before it has arrived.
func (w *Writer) sendPart() {
	w.sending.Wait()
	data := w.filling
	w.filling = nil // net/http may still read a buffer after its request, so none is used again.
	w.sending.Go(func() {
		options := minio.PutObjectPartOptions{Md5Base64: contentMD5(data), DisableContentSha256: true}
		var part minio.ObjectPart
		err := w.client.call(w.ctx, "write", w.Path, func(bucket, key string) (err error) {
			part, err = w.client.api.PutObjectPart(w.ctx, bucket, key, w.ID, len(w.Parts)+1,
				bytes.NewReader(data), int64(len(data)), options)
			return err
		})
		if err != nil {
			w.cancel(err)
		}
		w.Parts = append(w.Parts, part.ETag)
	})
}

// Close sends the last part. It leaves the upload open.
func (w *Writer) Close() error {
	defer w.cancel(fs.ErrClosed)
	w.sendPart()
	w.sending.Wait()
	return context.Cause(w.ctx)
}

// Abort gives up writing, and tries briefly to abort the upload.
func (w *Writer) Abort() {
	w.cancel(fs.ErrClosed)
	w.sending.Wait()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(w.ctx), abortPatience)
	defer cancel()
	_ = w.client.Abort(ctx, w.Path, w.ID) // The caller has the id, for a later try.
}

// Complete makes an upload the object at its key, in the place of any other, and can be
// repeated. It fails with fs.ErrNotExist if the upload has been aborted.
//
// Servers differ in their answer to a second completion, and some give the same as for
// an upload that was aborted. So it goes by the object that is there afterwards.
func (c *Client) Complete(ctx context.Context, upload Upload) (Object, error) {
	const op = "complete the upload to"
	parts := make([]minio.CompletePart, len(upload.Parts))
	for i, etag := range upload.Parts {
		parts[i] = minio.CompletePart{PartNumber: i + 1, ETag: etag}
	}
	failure := c.call(ctx, op, upload.Path, func(bucket, key string) error {
		return withGrace(ctx, completionGrace, func(ctx context.Context) error {
			_, err := c.api.CompleteMultipartUpload(ctx, bucket, key, upload.ID, parts, minio.PutObjectOptions{})
			return err
		})
	})
	if ignoreNotExist(failure) != nil && !errors.Is(failure, fault.ErrRefused) {
		return Object{}, failure
	}
	object, err := c.Head(ctx, upload.Path)
	switch {
	case object.Exists() && object.Label == upload.Label && object.Size == upload.Size:
		return object, nil
	case err != nil && (failure == nil || !errors.Is(err, fault.ErrRefused)):
		return Object{}, err
	}
	return Object{}, cmp.Or(failure, pathError(op, upload.Path, fs.ErrNotExist))
}

// withGrace begins no request once ctx has ended, but gives one that has begun some time to finish.
func withGrace(ctx context.Context, grace time.Duration, request func(context.Context) error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	graced, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	defer stop()
	return request(graced)
}

// CheckUpload fails with fs.ErrNotExist if a finished upload has been completed or
// aborted. For such a one, SeaweedFS gives no error, but a list of no parts.
func (c *Client) CheckUpload(ctx context.Context, path, id string) error {
	const op = "find the upload to"
	var page minio.ListObjectPartsResult
	err := c.call(ctx, op, path, func(bucket, key string) (err error) {
		page, err = c.api.ListObjectParts(ctx, bucket, key, id, 0, 1)
		return err
	})
	if err == nil && len(page.ObjectParts) == 0 {
		return pathError(op, path, fs.ErrNotExist)
	}
	return err
}

// Abort succeeds if there is no such upload.
func (c *Client) Abort(ctx context.Context, path, id string) error {
	return ignoreNotExist(c.call(ctx, "abort the upload to", path, func(bucket, key string) error {
		return c.api.AbortMultipartUpload(ctx, bucket, key, id)
	}))
}

// Uploads returns the ids of the open uploads to one key. MinIO cannot list those
// of a whole prefix.
func (c *Client) Uploads(ctx context.Context, path string) ([]string, error) {
	const pageSize = 1000
	_, wanted := Split(path)
	var ids []string
	var page minio.ListMultipartUploadsResult
	for {
		afterKey, afterID := page.NextKeyMarker, page.NextUploadIDMarker
		err := c.call(ctx, "list the uploads to", path, func(bucket, key string) (err error) {
			page, err = c.api.ListMultipartUploads(ctx, bucket, key, afterKey, afterID, "", pageSize)
			return err
		})
		if err != nil {
			return ids, ignoreNotExist(err)
		}
		for _, upload := range page.Uploads {
			if upload.Key == wanted {
				ids = append(ids, upload.UploadID)
			}
		}
		if !page.IsTruncated || page.NextKeyMarker != wanted {
			return ids, nil
		}
		if page.NextUploadIDMarker == afterID {
			return ids, fmt.Errorf("the list of the uploads to %s does not move on", path)
		}
	}
}
