package s3

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/s3utils"
)

// MaxKeyBytes is S3's limit on the length of a key.
const MaxKeyBytes = 1024

// An Object describes one version of an object.
type Object struct {
	Key  string
	Size int64
	// Modified is in whole seconds, which is all that every kind of answer has.
	Modified time.Time
	ETag     string
	// IsPrefix marks an entry of a listing that stands for all the keys below it.
	IsPrefix bool
	// Label is what the object's writer attached to it. Only Head gives it.
	Label string
}

func describe(info minio.ObjectInfo) Object {
	return Object{
		Key: info.Key, Size: info.Size, Modified: info.LastModified.Truncate(time.Second), ETag: info.ETag,
		Label: info.UserMetadata[labelName],
	}
}

// CheckBucketName says why S3 would refuse a name, if it would.
func CheckBucketName(name string) error { return s3utils.CheckValidBucketName(name) }

// ValidKey reports whether S3 allows a key.
func ValidKey(key string) bool { return len(key) <= MaxKeyBytes && utf8.ValidString(key) }

// Head describes an object.
func (c *Client) Head(ctx context.Context, at Location) (Object, error) {
	if !ValidKey(at.Key) {
		return Object{}, pathError("stat", at, fs.ErrNotExist)
	}
	var object Object
	err := c.retry(ctx, func(conn *connection) (err error) {
		object, err = conn.stat(ctx, at)
		return err
	})
	return object, pathError("stat", at, err)
}

// stat asks with a GET what a status of 400 means. It may be throttling or an expired
// token, and the answer to a HEAD has no body to say so.
func (c *connection) stat(ctx context.Context, at Location) (Object, error) {
	info, err := c.api.StatObject(ctx, at.Bucket, at.Key, minio.StatObjectOptions{})
	if err == nil {
		return describe(info), nil
	}
	if minio.ToErrorResponse(err).StatusCode != http.StatusBadRequest {
		return Object{}, err
	}
	var options minio.GetObjectOptions
	options.Set("Range", "bytes=0-0")
	body, _, _, err := c.api.GetObject(ctx, at.Bucket, at.Key, options)
	if err == nil {
		_ = body.Close() // It was not read.
	} else if minio.ToErrorResponse(err).Code != "InvalidRange" { // as for an empty object
		return Object{}, err
	}
	return Object{}, c.unavailable("answers 400 to a HEAD, and not to a GET")
}

// A Query says which of the keys with some prefix a listing holds.
type Query struct {
	// Deep gives every key. Otherwise those with a slash after the prefix are
	// gathered into an entry for each such longer prefix.
	Deep bool
	// FirstOnly asks for no more than one entry.
	FirstOnly bool
}

// List returns the entries with a prefix, in the order of their keys. After a fault
// it goes on from the page that it has reached.
func (c *Client) List(ctx context.Context, prefix Location, query Query) ([]Object, error) {
	if !ValidKey(prefix.Key) {
		return nil, nil
	}
	listing := listing{prefix: prefix, query: query, entries: map[string]Object{}}
	for !listing.done {
		err := c.retry(ctx, func(conn *connection) error { return listing.advance(ctx, conn) })
		if err != nil {
			return nil, pathError("list", prefix, err)
		}
	}
	byKey := func(a, b Object) int { return strings.Compare(a.Key, b.Key) }
	return slices.SortedFunc(maps.Values(listing.entries), byKey), nil
}

type listing struct {
	prefix Location
	query  Query
	// entries are by key, since a listing that resumes at a prefix gives it again.
	entries map[string]Object
	last    string
	done    bool
}

// advance reads pages until one fails. That is no error if it got further than before.
func (l *listing) advance(ctx context.Context, conn *connection) error {
	options := minio.ListObjectsOptions{
		Prefix: l.prefix.Key, Recursive: l.query.Deep, StartAfter: l.last, FetchOwner: new(false),
	}
	if l.query.FirstOnly {
		options.MaxKeys = 1
	}
	before := len(l.entries)
	for info := range conn.api.ListObjectsIter(ctx, l.prefix.Bucket, options) {
		if info.Err != nil && len(l.entries) > before {
			return nil
		}
		if info.Err != nil {
			return info.Err
		}
		if !strings.HasPrefix(info.Key, l.prefix.Key) {
			return conn.refused("lists keys that were not asked for", "check AWS_ENDPOINT_URL")
		}
		entry := describe(info)
		entry.IsPrefix = !l.query.Deep && strings.Contains(info.Key[len(l.prefix.Key):], "/")
		l.entries[info.Key], l.last = entry, max(l.last, info.Key)
		if l.query.FirstOnly {
			break
		}
	}
	l.done = ctx.Err() == nil // The iterator ends in silence when its context does.
	return ctx.Err()
}

func ignoreNotExist(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
