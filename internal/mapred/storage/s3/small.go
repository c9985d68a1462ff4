package s3

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"

	"github.com/minio/minio-go/v7"
)

// labelName is the user metadata that holds an object's label.
const labelName = "Mrmini-Writer"

// longestSmallObject is where Get stops reading.
const longestSmallObject = 1 << 20

func labelled(label string) minio.PutObjectOptions {
	return minio.PutObjectOptions{UserMetadata: map[string]string{labelName: label}, DisableContentSha256: true}
}

// Put writes a small object with a label, which is ASCII.
func (c *Client) Put(ctx context.Context, path, label string, content []byte) error {
	return c.call(ctx, "write", path, func(bucket, key string) error { return c.put(ctx, bucket, key, label, content) })
}

func (c *Client) put(ctx context.Context, bucket, key, label string, content []byte) error {
	_, err := c.api.PutObject(ctx, bucket, key, bytes.NewReader(content), int64(len(content)),
		contentMD5(content), "", labelled(label))
	return err
}

// Get reads a small object.
func (c *Client) Get(ctx context.Context, path string) (content []byte, err error) {
	err = c.call(ctx, "read", path, func(bucket, key string) error {
		body, _, _, err := c.api.GetObject(ctx, bucket, key, minio.GetObjectOptions{})
		if err != nil {
			return err
		}
		defer body.Close()
		content, err = io.ReadAll(io.LimitReader(body, longestSmallObject))
		return err
	})
	return content, err
}

// PutOver is Put if the key still holds what was seen there. Otherwise it fails with
// fs.ErrExist, perhaps because an earlier try of this very call took effect. A store that
// lacks the condition writes in any case.
func (c *Client) PutOver(ctx context.Context, path string, seen Object, label string, content []byte) error {
	err := c.call(ctx, "write", path, func(bucket, key string) error {
		return ifStill(ctx, seen, func(ctx context.Context) error { return c.put(ctx, bucket, key, label, content) })
	})
	if errors.Is(err, errReplaced) || errors.Is(err, fs.ErrNotExist) {
		return pathError("write", path, fs.ErrExist)
	}
	return err
}

// PutAndTest puts an empty object, and fails if the store then lets PutOver take its key
// for free. Such a store cannot keep two writers apart.
func (c *Client) PutAndTest(ctx context.Context, path, label string) error {
	if err := c.Put(ctx, path, label, nil); err != nil || c.options.SoleWriter {
		return err
	}
	err := c.PutOver(ctx, path, Object{}, label, nil)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	bucket, _ := Split(path)
	return cmp.Or(err, refusal("the store of %s ignores If-None-Match, so two jobs for one output could mix their files; "+
		"if no other job will write to this one, give -D mrmini.s3.sole.writer=true", Path(bucket, "")))
}

// Remove succeeds if there is no such object.
func (c *Client) Remove(ctx context.Context, path string) error {
	return ignoreNotExist(c.call(ctx, "remove", path, func(bucket, key string) error {
		return c.api.RemoveObject(ctx, bucket, key, minio.RemoveObjectOptions{})
	}))
}

// RemoveSeen removes an object, and leaves alone another that has taken its key. Since not
// every store heeds the condition, it also looks again before it repeats a try.
func (c *Client) RemoveSeen(ctx context.Context, seen Object) error {
	isRepeat := false
	return ignoreNotExist(c.call(ctx, "remove", seen.Path, func(bucket, key string) error {
		if isRepeat {
			if now, err := c.stat(ctx, bucket, key); err != nil || now.ETag != seen.ETag || now.Label != seen.Label {
				return err
			}
		}
		isRepeat = true
		err := ifStill(ctx, seen, func(ctx context.Context) error {
			return c.api.RemoveObject(ctx, bucket, key, minio.RemoveObjectOptions{})
		})
		if minio.ToErrorResponse(err).StatusCode == http.StatusPreconditionFailed {
			return c.unavailable("does not remove an object by the ETag that it gives for it")
		}
		return err
	}))
}
