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
func (c *Client) Put(ctx context.Context, at Location, label string, content []byte) error {
	return pathError("write", at, c.retry(ctx, func(conn *connection) error {
		return conn.put(ctx, at, label, content)
	}))
}

// Get reads a small object.
func (c *Client) Get(ctx context.Context, at Location) (content []byte, err error) {
	err = c.retry(ctx, func(conn *connection) error {
		body, _, _, err := conn.api.GetObject(ctx, at.Bucket, at.Key, minio.GetObjectOptions{})
		if err != nil {
			return err
		}
		defer body.Close()
		content, err = io.ReadAll(io.LimitReader(body, longestSmallObject))
		return err
	})
	return content, pathError("read", at, err)
}

// PutOver is Put if the key still holds what was seen there, which is the zero Object for
// nothing. Otherwise it fails with fs.ErrExist, perhaps because an earlier try of this very
// call took effect. A store that lacks the condition writes in any case.
func (c *Client) PutOver(ctx context.Context, at Location, seen Object, label string, content []byte) error {
	err := c.retry(ctx, func(conn *connection) error {
		return ifStill(ctx, seen, func(ctx context.Context) error { return conn.put(ctx, at, label, content) })
	})
	if errors.Is(err, errPrecondition) || errors.Is(err, fs.ErrNotExist) {
		err = fs.ErrExist
	}
	return pathError("write", at, err)
}

// PutAndTest puts an empty object, and fails if the store then lets PutOver take its key
// for free. Such a store cannot keep two writers apart.
func (c *Client) PutAndTest(ctx context.Context, at Location, label string) error {
	if err := c.Put(ctx, at, label, nil); err != nil || c.options.SoleWriter {
		return err
	}
	err := c.PutOver(ctx, at, Object{}, label, nil)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return cmp.Or(err, refusal("the store of %s ignores If-None-Match, so two jobs for one output could mix their files; "+
		"if no other job will write to this one, give -D mrmini.s3.sole.writer=true", Location{Bucket: at.Bucket}))
}

func (c *connection) put(ctx context.Context, at Location, label string, content []byte) error {
	if !ValidKey(at.Key) {
		return errBadKey
	}
	_, err := c.api.PutObject(ctx, at.Bucket, at.Key, bytes.NewReader(content), int64(len(content)),
		contentMD5(content), "", labelled(label))
	return err
}

// Remove succeeds if there is no such object.
func (c *Client) Remove(ctx context.Context, at Location) error {
	return pathError("remove", at, ignoreNotExist(c.retry(ctx, func(conn *connection) error {
		return conn.api.RemoveObject(ctx, at.Bucket, at.Key, minio.RemoveObjectOptions{})
	})))
}

// RemoveSeen removes an object, and leaves alone another that has taken its key. Since not
// every store heeds the condition, it also looks again before it repeats a try.
func (c *Client) RemoveSeen(ctx context.Context, at Location, seen Object) error {
	isRepeat := false
	return pathError("remove", at, ignoreNotExist(c.retry(ctx, func(conn *connection) error {
		if isRepeat {
			if now, err := conn.stat(ctx, at); err != nil || now.ETag != seen.ETag || now.Label != seen.Label {
				return err
			}
		}
		isRepeat = true
		err := ifStill(ctx, seen, func(ctx context.Context) error {
			return conn.api.RemoveObject(ctx, at.Bucket, at.Key, minio.RemoveObjectOptions{})
		})
		if minio.ToErrorResponse(err).StatusCode == http.StatusPreconditionFailed {
			return conn.unavailable("does not remove an object by the ETag that it gives for it")
		}
		return err
	})))
}
