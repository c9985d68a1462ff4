package s3

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/mrmini/mrmini/internal/mapred/storage/fault"
)

// An Object describes one version of an object. The zero Object stands for none.
type Object struct {
	Path string
	Size int64
	// Modified is in whole seconds, which is all that every kind of answer has.
	Modified time.Time
	ETag     string
	// IsPrefix marks an entry of a listing that stands for all the keys below it.
	IsPrefix bool
	// Label is what the object's writer attached to it. A listing does not give it.
	Label string
}

// Exists is false for the zero Object.
func (o Object) Exists() bool { return o.Path != "" }

func describe(bucket string, info minio.ObjectInfo) Object {
	return Object{
		Path: Path(bucket, info.Key), Size: info.Size, Modified: info.LastModified.Truncate(time.Second),
		ETag: info.ETag, Label: info.UserMetadata[labelName],
	}
}

// Head describes an object, or returns the zero Object if there is none, as at a key that
// S3 does not allow.
func (c *Client) Head(ctx context.Context, path string) (object Object, err error) {
	err = c.call(ctx, "stat", path, func(bucket, key string) (err error) {
		object, err = c.stat(ctx, bucket, key)
		return err
	})
	if errors.Is(err, fault.ErrRefused) {
		// The answer to a HEAD has no body, so only a listing says why it was refused. And to
		// a user who may list only some prefixes, AWS denies a HEAD of a key that is free.
		if first, err := c.List(ctx, path, First); err != nil || len(first) == 0 || first[0].Path != path {
			return Object{}, pathError("stat", path, errors.Unwrap(err))
		}
	}
	return object, ignoreNotExist(err)
}

// stat asks with a GET what a status of 400 means. It may be throttling or an expired
// token, and the answer to a HEAD has no body to say so.
func (c *Client) stat(ctx context.Context, bucket, key string) (Object, error) {
	info, err := c.api.StatObject(ctx, bucket, key, minio.StatObjectOptions{})
	if err == nil {
		return describe(bucket, info), nil
	}
	if minio.ToErrorResponse(err).StatusCode != http.StatusBadRequest {
		return Object{}, err
	}
	var options minio.GetObjectOptions
	options.Set("Range", "bytes=0-0")
	body, _, _, err := c.api.GetObject(ctx, bucket, key, options)
	if err == nil {
		_ = body.Close() // It was not read.
	} else if minio.ToErrorResponse(err).Code != "InvalidRange" { // as for an empty object
		return Object{}, err
	}
	return Object{}, c.unavailable("answers 400 to a HEAD, and not to a GET")
}

// A Query says which of the keys with some prefix a listing holds.
type Query int

// The queries.
const (
	// Shallow gathers the keys with a slash after the prefix into an entry for each
	// such longer prefix.
	Shallow Query = iota
	All
	First
)

// List returns the entries with a prefix, in the order of their keys. After a fault
// it goes on from the page that it has reached.
func (c *Client) List(ctx context.Context, prefix string, query Query) ([]Object, error) {
	options := minio.ListObjectsOptions{Recursive: query != Shallow, FetchOwner: new(false)}
	if query == First {
		options.MaxKeys = 1
	}
	entries := map[string]Object{} // by key, since a listing that resumes at a prefix gives it again
	done := false
	// A try that gets further than the one before has not failed, so patience starts anew.
	advance := func(bucket, key string) error {
		options.Prefix = key
		before := len(entries)
		for info := range c.api.ListObjectsIter(ctx, bucket, options) {
			rest, asked := strings.CutPrefix(info.Key, key)
			switch {
			case info.Err != nil && len(entries) > before:
				return nil
			case info.Err != nil || !asked:
				return cmp.Or(info.Err, c.refused("lists keys that were not asked for", checkEndpoint))
			}
			entry := describe(bucket, info)
			entry.IsPrefix = query == Shallow && strings.Contains(rest, "/")
			entries[info.Key], options.StartAfter = entry, max(options.StartAfter, info.Key)
			if query == First {
				break
			}
		}
		done = true
		return ctx.Err() // The iterator ends in silence when its context does.
	}
	for !done {
		if err := c.call(ctx, "list", prefix, advance); errors.Is(err, errBadKey) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	return slices.SortedFunc(maps.Values(entries), func(a, b Object) int { return strings.Compare(a.Path, b.Path) }), nil
}

func ignoreNotExist(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
