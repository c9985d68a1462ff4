package s3

import (
	"cmp"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/mrmini/mrmini/internal/mapred/storage/fault"
)

// completionGrace is how long a completion that has been sent outlasts its cancellation.
// MinIO discards the upload if its client hangs up meanwhile.
const completionGrace = 2 * time.Second

const completing = "complete the upload to"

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

// Complete makes an upload the object at its key, in the place of any other, and can be
// repeated. It fails with fs.ErrNotExist if the upload has been aborted.
//
// Servers differ in their answer to a second completion, and some give the same as for
// an upload that was aborted. So it goes by the object that is there afterwards.
func (c *Client) Complete(ctx context.Context, upload Upload) (Object, error) {
	_, failure := c.sendCompletion(ctx, upload)
	if !isAnswer(failure) {
		return Object{}, failure
	}
	object, err := c.Head(ctx, upload.Path)
	switch {
	case object.Exists() && object.Label == upload.Label && object.Size == upload.Size:
		return object, nil
	case err != nil && (failure == nil || !errors.Is(err, fault.ErrRefused)):
		return Object{}, err
	}
	return Object{}, cmp.Or(failure, pathError(completing, upload.Path, fs.ErrNotExist))
}

// TryToComplete is Complete without the look afterwards, for a caller that lists many objects at
// once. Unless the object is there with the ETag that it returns, Complete has to follow.
func (c *Client) TryToComplete(ctx context.Context, upload Upload) (etag string, err error) {
	if etag, err = c.sendCompletion(ctx, upload); isAnswer(err) {
		return etag, nil
	}
	return "", err
}

func isAnswer(err error) bool { return ignoreNotExist(err) == nil || errors.Is(err, fault.ErrRefused) }

func (c *Client) sendCompletion(ctx context.Context, upload Upload) (etag string, err error) {
	parts := make([]minio.CompletePart, len(upload.Parts))
	for i, tag := range upload.Parts {
		parts[i] = minio.CompletePart{PartNumber: i + 1, ETag: tag}
	}
	err = c.call(ctx, completing, upload.Path, func(bucket, key string) error {
		return withGrace(ctx, completionGrace, func(ctx context.Context) error {
			object, err := c.api.CompleteMultipartUpload(ctx, bucket, key, upload.ID, parts, minio.PutObjectOptions{})
			etag = object.ETag
			return err
		})
	})
	return etag, err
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
