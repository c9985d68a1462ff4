package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/storage/s3"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const (
	s3Prefix = "s3://"
	// folderSuffix ends the empty objects with which EMR marks directories.
	folderSuffix = "_$folder$"
	// IncompleteMarker is in an output while its files appear, one by one. If _SUCCESS
	// is there too, the output is whole.
	IncompleteMarker = "_mrmini_incomplete"
)

// IsS3 reports whether a path, resolved or as a user wrote it, is on S3.
func IsS3(path string) bool {
	return strings.HasPrefix(path, s3Prefix) || strings.HasPrefix(path, "s3a://")
}

// resolveS3 gives a key one spelling, and refuses what has two meanings. To AWS, "a//b"
// and "a/../b" are keys of their own, while other stores clean them, and some do so for
// a write and not for a listing.
func resolveS3(userPath string) (path string, ok bool, err error) {
	if !IsS3(userPath) {
		if strings.HasPrefix(userPath, "s3:/") || strings.HasPrefix(userPath, "s3a:/") {
			return "", true, errors.New("an S3 path is s3://BUCKET/KEY, with two slashes before the bucket")
		}
		return "", false, nil
	}
	_, rest, _ := strings.Cut(userPath, "://")
	bucket, key, _ := strings.Cut(rest, "/")
	if strings.ContainsAny(bucket, ":@") { // The path is not shown, since it may hold a secret.
		return "", true, errors.New("an S3 path is s3://BUCKET/KEY, with no credentials or port: " +
			"set AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL")
	}
	if err := s3.CheckBucketName(bucket); err != nil {
		return "", true, fmt.Errorf("%s names no bucket: %w", printable.Line(userPath), err)
	}
	if strings.HasSuffix(bucket, "--x-s3") {
		return "", true, fmt.Errorf("%s is a directory bucket, whose listings have no order: "+
			"use a general purpose bucket", bucket)
	}
	for name := range strings.SplitSeq(strings.TrimSuffix(key, "/"), "/") {
		if key != "" && (name == "" || name == "." || name == "..") {
			return "", true, fmt.Errorf("%s has a name that is empty, . or .., and stores differ on which key that means: "+
				"take it out, or check for an empty variable", printable.Line(userPath))
		}
	}
	return s3Prefix + bucket + "/" + strings.TrimSuffix(key, "/"), true, nil
}

// directoryKey returns how a listed prefix appears in a path. That is without its slash,
// unless the name before the slash is empty.
func directoryKey(prefix string) string {
	key := strings.TrimSuffix(prefix, "/")
	if key == "" || strings.HasSuffix(key, "/") {
		return prefix
	}
	return key
}

// S3Location returns the object that a resolved path on S3 names.
func S3Location(path string) s3.Location {
	bucket, key, _ := strings.Cut(strings.TrimPrefix(path, s3Prefix), "/")
	return s3.Location{Bucket: bucket, Key: key}
}

// prefixBelow returns what the keys in a directory begin with.
func prefixBelow(dir string) s3.Location { return S3Location(Join(dir, "")) }

// S3 is the FS of s3:// paths. A directory is a prefix that ends in a slash, and
// exists while some key has it.
type S3 struct {
	// Client is for writing, which is nothing like that of a file system.
	Client *s3.Client
}

func newS3(_ *pb.Access, settings config.Settings) remoteFS {
	return S3{s3.New(s3.Options{
		Anonymous:     config.S3Anonymous.Get(settings),
		RequesterPays: config.S3RequesterPays.Get(settings),
		PartSize:      int(config.S3PartSize.Get(settings)),
		SoleWriter:    config.S3SoleWriter.Get(settings),
		InstanceRole:  config.S3InstanceRole.Get(settings),
		Stall:         config.S3Stall.Get(settings),
		Patience:      config.S3Wait.Get(settings),
	})}
}

func (f S3) probe(ctx context.Context, path string) error {
	return FromS3(f.Client.Probe(ctx, S3Location(path)))
}

func (f S3) close() error {
	f.Client.Close()
	return nil
}

// FromS3 makes an error of the S3 client one of this package.
func FromS3(err error) error {
	if pathErr, ok := err.(*fs.PathError); ok { //nolint:errorlint // a wrapper's words must stay
		return &fs.PathError{Op: pathErr.Op, Path: pathErr.Path, Err: FromS3(pathErr.Err)}
	}
	switch {
	case errors.Is(err, s3.ErrUnavailable):
		return errkind.Mark(ErrUnavailable, err)
	case errors.Is(err, s3.ErrRefused):
		return errkind.Mark(ErrRefused, err)
	}
	return err
}

func objectInfo(bucket string, object s3.Object) Info {
	if object.IsPrefix {
		return Info{Path: s3Prefix + bucket + "/" + directoryKey(object.Key), Dir: true}
	}
	return Info{
		Path: s3Prefix + bucket + "/" + object.Key,
		Size: object.Size, Modified: object.Modified, Version: Version{Tag: object.ETag},
	}
}

// Stat prefers an object to a directory of its name, unless the object is empty:
// some tools mark a directory so. A path with a final slash is the directory.
func (f S3) Stat(ctx context.Context, path string) (Info, error) {
	at := S3Location(path)
	var object s3.Object
	headErr := error(&fs.PathError{Op: "stat", Path: path, Err: fs.ErrNotExist})
	if !strings.HasSuffix(path, "/") {
		object, headErr = f.Client.Head(ctx, at)
	}
	refused := errors.Is(headErr, s3.ErrRefused)
	switch {
	case headErr == nil && object.Size > 0:
		return objectInfo(at.Bucket, object), nil
	case headErr != nil && !refused && !errors.Is(headErr, fs.ErrNotExist):
		return Info{}, FromS3(headErr)
	}
	// The answer to a HEAD has no body. Only a listing says why it was refused, or
	// that the bucket is missing.
	below, err := f.Client.List(ctx, prefixBelow(path), s3.Query{Deep: true, FirstOnly: true})
	switch {
	case err == nil && (len(below) > 0 || at.Key == ""):
		return Info{Path: path, Dir: true}, nil
	case headErr == nil && (err == nil || errors.Is(err, s3.ErrRefused)):
		return objectInfo(at.Bucket, object), nil
	case err != nil:
		return Info{}, FromS3(&fs.PathError{Op: "stat", Path: path, Err: errors.Unwrap(err)})
	case refused:
		if unlisted, _ := f.isUnlisted(ctx, at); unlisted { // Otherwise the refusal stands.
			return Info{}, &fs.PathError{Op: "stat", Path: path, Err: fs.ErrNotExist}
		}
	}
	return Info{}, FromS3(headErr)
}

// Head describes the object at a key, with its label.
func (f S3) Head(ctx context.Context, at s3.Location) (s3.Object, error) {
	object, err := f.Client.Head(ctx, at)
	if !errors.Is(err, s3.ErrRefused) {
		return object, FromS3(err)
	}
	// As in Stat, a listing says more than the answer to a HEAD.
	switch unlisted, listErr := f.isUnlisted(ctx, at); {
	case listErr != nil:
		err = listErr
	case unlisted:
		err = &fs.PathError{Op: "stat", Path: at.String(), Err: fs.ErrNotExist}
	}
	return object, FromS3(err)
}

// isUnlisted reports whether a listing shows that there is no such object. To a user
// who may list only some prefixes, AWS denies a HEAD of a key that does not exist.
func (f S3) isUnlisted(ctx context.Context, at s3.Location) (bool, error) {
	first, err := f.Client.List(ctx, at, s3.Query{Deep: true, FirstOnly: true})
	return err == nil && (len(first) == 0 || first[0].Key != at.Key), err
}

// ReadDir implements FS. It leaves out the objects that only mark directories.
func (f S3) ReadDir(ctx context.Context, path string) ([]Info, error) {
	return f.readDirStarting(ctx, path, "")
}

func (f S3) readDirStarting(ctx context.Context, dir, start string) ([]Info, error) {
	prefix := prefixBelow(dir)
	prefix.Key += start
	entries, err := f.Client.List(ctx, prefix, s3.Query{})
	if err != nil {
		return nil, FromS3(err)
	}
	directories := map[string]bool{}
	for _, entry := range entries {
		if entry.IsPrefix {
			directories[strings.TrimSuffix(entry.Key, "/")] = true
		}
	}
	var infos []Info
	for _, entry := range entries {
		namesDirectory := directories[entry.Key] || strings.HasSuffix(entry.Key, "/") ||
			strings.HasSuffix(entry.Key, folderSuffix)
		if entry.IsPrefix || entry.Size > 0 || !namesDirectory {
			infos = append(infos, objectInfo(prefix.Bucket, entry))
		}
	}
	// As keys, "a/" comes after "a-b".
	slices.SortStableFunc(infos, func(a, b Info) int { return strings.Compare(a.Path, b.Path) })
	return infos, nil
}

// Open implements FS. OpenRange spares it a request.
func (f S3) Open(ctx context.Context, path string) (File, error) {
	at := S3Location(path)
	object, err := f.Client.Head(ctx, at)
	if err != nil {
		return nil, FromS3(err)
	}
	return f.OpenRange(ctx, objectInfo(at.Bucket, object), 0, object.Size)
}

// OpenRange implements RangeFS.
func (f S3) OpenRange(ctx context.Context, file Info, offset, length int64) (File, error) {
	version := s3.Object{Size: file.Size, ETag: file.Version.Tag}
	file.Pinned = version.ETag != ""
	return s3File{f.Client.NewReader(ctx, S3Location(file.Path), version, offset, length), file}, nil
}

// Blocks implements FS. No host of ours stores an object.
func (S3) Blocks(context.Context, string) ([]Block, error) { return nil, nil }

type s3File struct {
	*s3.Reader
	info Info
}

func (f s3File) Info() Info { return f.info }

func (f s3File) Read(p []byte) (int, error) {
	n, err := f.Reader.Read(p)
	return n, FromS3(err)
}
