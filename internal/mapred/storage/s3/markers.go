package s3

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"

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
	return c.put(ctx, at, content, labelled(label))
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

// MarkIfAbsent puts an empty object, or fails with fs.ErrExist if the key is taken. An
// earlier try of this very call may have taken it, which the label tells.
func (c *Client) MarkIfAbsent(ctx context.Context, at Location, label string) error {
	options := labelled(label)
	options.SetMatchETagExcept("*")
	err := c.put(ctx, at, nil, options)
	if errors.Is(err, errPrecondition) {
		return pathError("write", at, fs.ErrExist)
	}
	return err
}

func (c *Client) put(ctx context.Context, at Location, content []byte, options minio.PutObjectOptions) error {
	if !ValidKey(at.Key) {
		return pathError("write", at, errBadKey)
	}
	return pathError("write", at, c.retry(ctx, func(conn *connection) error {
		_, err := conn.api.PutObject(ctx, at.Bucket, at.Key, bytes.NewReader(content), int64(len(content)),
			contentMD5(content), "", options)
		return err
	}))
}

// Remove succeeds if there is no such object.
func (c *Client) Remove(ctx context.Context, at Location) error {
	return pathError("remove", at, ignoreNotExist(c.retry(ctx, func(conn *connection) error {
		return conn.api.RemoveObject(ctx, at.Bucket, at.Key, minio.RemoveObjectOptions{})
	})))
}

// RemoveIfLabelled leaves an object with another label alone. It looks again before
// each try, since someone may take the key as soon as one has freed it.
func (c *Client) RemoveIfLabelled(ctx context.Context, at Location, label string) error {
	return pathError("remove", at, ignoreNotExist(c.retry(ctx, func(conn *connection) error {
		info, err := conn.api.StatObject(ctx, at.Bucket, at.Key, minio.StatObjectOptions{})
		if err != nil || describe(info).Label != label {
			return err
		}
		return conn.api.RemoveObject(ctx, at.Bucket, at.Key, minio.RemoveObjectOptions{})
	})))
}
