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

	"github.com/minio/minio-go/v7"

	"github.com/mrmini/mrmini/internal/base/errkind"
)

// maxParts is S3's limit. The parts do not grow to make up for it, since Cloudflare R2
// refuses an upload whose parts differ in size.
const maxParts = 10_000

var errBadKey = errkind.Errorf(ErrRefused, "S3 takes only keys in UTF-8, of up to 1,024 bytes")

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
	// Label and Size are those that the object is to have.
	Label string
	Size  int64
}

// A Writer makes an Upload. It sends one part while the next is filled, so it holds
// two in memory. The caller ends with Finish or Stop.
type Writer struct {
	ctx    context.Context
	cancel context.CancelFunc
	client *Client
	at     Location

	upload  Upload
	filling []byte
	sent    chan sentPart // not nil while a part is under way
	err     error
}

type sentPart struct {
	etag string
	err  error
}

// NewWriter begins an upload, whose object is to have a label. If the answer to a
// try is lost, that leaves another upload to the key, which only Uploads can find.
func (c *Client) NewWriter(ctx context.Context, at Location, label string) (*Writer, error) {
	if !ValidKey(at.Key) {
		return nil, pathError("create", at, errBadKey)
	}
	w := &Writer{client: c, at: at, upload: Upload{Label: label}}
	err := c.retry(ctx, func(conn *connection) (err error) {
		w.upload.ID, err = conn.api.NewMultipartUpload(ctx, at.Bucket, at.Key, labelled(label))
		return err
	})
	if err != nil {
		return nil, pathError("create", at, err)
	}
	w.ctx, w.cancel = context.WithCancel(ctx)
	return w, nil
}

// ID returns that of the upload.
func (w *Writer) ID() string { return w.upload.ID }

func (w *Writer) Write(p []byte) (written int, err error) {
	size := w.client.options.PartSize
	for w.err == nil && written < len(p) {
		if w.upload.Size == maxParts*int64(size) {
			w.err = pathError("write", w.at, errkind.Errorf(ErrRefused,
				"a file on S3 has at most 10,000 parts, which hold %d GiB; use more reducers, or raise mrmini.s3.part.size",
				w.upload.Size>>30))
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
		w.upload.Size += int64(len(piece))
	}
	return written, w.err
}

// sendPart starts to send what has been filled, once the part before it has arrived.
func (w *Writer) sendPart() {
	w.awaitPart()
	if w.err != nil {
		return
	}
	number, data, sent := len(w.upload.Parts)+1, w.filling, make(chan sentPart, 1)
	w.filling, w.sent = nil, sent // net/http may still read a buffer after its request, so none is used again.
	go func() {
		etag, err := w.putPart(number, data)
		sent <- sentPart{etag, err}
	}()
}

func (w *Writer) awaitPart() {
	if w.sent == nil {
		return
	}
	part := <-w.sent
	w.upload.Parts = append(w.upload.Parts, part.etag)
	w.sent, w.err = nil, cmp.Or(w.err, pathError("write", w.at, part.err))
}

func (w *Writer) putPart(number int, data []byte) (etag string, err error) {
	options := minio.PutObjectPartOptions{Md5Base64: contentMD5(data), DisableContentSha256: true}
	err = w.client.retry(w.ctx, func(conn *connection) error {
		part, err := conn.api.PutObjectPart(w.ctx, w.at.Bucket, w.at.Key, w.upload.ID, number,
			bytes.NewReader(data), int64(len(data)), options)
		etag = part.ETag
		return err
	})
	return etag, err
}

// Finish sends the last part.
func (w *Writer) Finish() (Upload, error) {
	defer w.cancel()
	if w.err == nil {
		w.sendPart()
	}
	w.awaitPart()
	return w.upload, w.err
}

// Stop gives up writing. The upload is for the caller to abort.
func (w *Writer) Stop() {
	w.cancel()
	w.awaitPart()
}

// Complete makes an upload the object at its key, in the place of any other, and can be
// repeated. It fails with fs.ErrNotExist if the upload has been aborted.
//
// Servers differ in their answer to a second completion, and some give the same as for
// an upload that was aborted. So it goes by the object that is there afterwards.
func (c *Client) Complete(ctx context.Context, at Location, upload Upload) (Object, error) {
	const op = "complete the upload to"
	parts := make([]minio.CompletePart, len(upload.Parts))
	for i, etag := range upload.Parts {
		parts[i] = minio.CompletePart{PartNumber: i + 1, ETag: etag}
	}
	failure := c.retry(ctx, func(conn *connection) error {
		_, err := conn.api.CompleteMultipartUpload(ctx, at.Bucket, at.Key, upload.ID, parts, minio.PutObjectOptions{})
		return err
	})
	if ignoreNotExist(failure) != nil && !errors.Is(failure, ErrRefused) {
		return Object{}, pathError(op, at, failure)
	}
	object, err := c.Head(ctx, at)
	switch {
	case err == nil && object.Label == upload.Label && object.Size == upload.Size:
		return object, nil
	case ignoreNotExist(err) != nil && (failure == nil || !errors.Is(err, ErrRefused)):
		return Object{}, err
	}
	return Object{}, pathError(op, at, cmp.Or(failure, fs.ErrNotExist))
}

// CheckUpload fails with fs.ErrNotExist if a finished upload has been completed or
// aborted. For such a one, SeaweedFS gives no error, but a list of no parts.
func (c *Client) CheckUpload(ctx context.Context, at Location, id string) error {
	var page minio.ListObjectPartsResult
	err := c.retry(ctx, func(conn *connection) (err error) {
		page, err = conn.api.ListObjectParts(ctx, at.Bucket, at.Key, id, 0, 1)
		return err
	})
	if err == nil && len(page.ObjectParts) == 0 {
		err = fs.ErrNotExist
	}
	return pathError("find the upload to", at, err)
}

// Abort succeeds if there is no such upload.
func (c *Client) Abort(ctx context.Context, at Location, id string) error {
	return pathError("abort the upload to", at, ignoreNotExist(c.retry(ctx, func(conn *connection) error {
		return conn.api.AbortMultipartUpload(ctx, at.Bucket, at.Key, id)
	})))
}

// Uploads returns the ids of the open uploads to one key. MinIO cannot list those
// of a whole prefix.
func (c *Client) Uploads(ctx context.Context, at Location) ([]string, error) {
	const pageSize = 1000
	var ids []string
	var page minio.ListMultipartUploadsResult
	for {
		afterKey, afterID := page.NextKeyMarker, page.NextUploadIDMarker
		err := c.retry(ctx, func(conn *connection) (err error) {
			page, err = conn.api.ListMultipartUploads(ctx, at.Bucket, at.Key, afterKey, afterID, "", pageSize)
			return err
		})
		if err != nil {
			return ids, pathError("list the uploads to", at, ignoreNotExist(err))
		}
		for _, upload := range page.Uploads {
			if upload.Key == at.Key {
				ids = append(ids, upload.UploadID)
			}
		}
		if !page.IsTruncated || page.NextKeyMarker != at.Key {
			return ids, nil
		}
		if page.NextUploadIDMarker == afterID {
			return ids, fmt.Errorf("the list of the uploads to %s does not move on", at)
		}
	}
}
