package storage

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/storage/s3"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// folderSuffix ends the empty objects with which EMR marks directories.
const folderSuffix = "_$folder$"

// s3FS is the UploadFS of s3:// paths. A directory is a prefix that ends in a slash, and
// exists while some key has it.
type s3FS struct{ *s3.Client }

func newS3(_ *pb.Access, settings config.Settings) remoteFS {
	return s3FS{s3.New(s3.Options{
		Anonymous:     config.S3Anonymous.Get(settings),
		RequesterPays: config.S3RequesterPays.Get(settings),
		PartSize:      int(config.S3PartSize.Get(settings)),
		SoleWriter:    config.S3SoleWriter.Get(settings),
		InstanceRole:  config.S3InstanceRole.Get(settings),
		Stall:         config.S3Stall.Get(settings),
		Patience:      config.S3Wait.Get(settings),
	})}
}

func (f s3FS) Uploader() *s3.Client { return f.Client }

// ObjectInfo describes an object, or a listed prefix.
func ObjectInfo(object s3.Object) Info {
	if !object.IsPrefix {
		return Info{Path: object.Path, Size: object.Size, Modified: object.Modified, Version: Version{Tag: object.ETag}}
	}
	if strings.HasSuffix(object.Path, "//") { // Only its slash shows a name that is empty.
		return Info{Path: object.Path, Dir: true}
	}
	return Info{Path: strings.TrimSuffix(object.Path, "/"), Dir: true}
}

// Stat prefers an object to a directory of its name, unless the object is empty:
// some tools mark a directory so. A path with a final slash is the directory.
func (f s3FS) Stat(ctx context.Context, path string) (Info, error) {
	var object s3.Object
	var headErr error
	if !strings.HasSuffix(path, "/") {
		object, headErr = f.Head(ctx, path)
	}
	// A user may have leave to read only below the path.
	if object.Size > 0 || headErr != nil && !errors.Is(headErr, ErrRefused) {
		return ObjectInfo(object), headErr
	}
	below, err := f.List(ctx, Join(path, ""), s3.First)
	switch _, key := s3.Split(path); {
	case err == nil && (len(below) > 0 || key == ""):
		return Info{Path: path, Dir: true}, nil
	case object.Exists() && (err == nil || errors.Is(err, ErrRefused)):
		return ObjectInfo(object), nil
	case err != nil:
		return Info{}, &fs.PathError{Op: "stat", Path: path, Err: errors.Unwrap(err)}
	}
	return Info{}, missingObject(path, headErr)
}

// missingObject returns the error for a Head that has given no object.
func missingObject(path string, headErr error) error {
	return cmp.Or[error](headErr, &fs.PathError{Op: "stat", Path: path, Err: fs.ErrNotExist})
}

// ReadDir leaves out the objects that only mark directories.
func (f s3FS) ReadDir(ctx context.Context, path string) ([]Info, error) {
	return f.readDirStarting(ctx, path, "")
}

func (f s3FS) readDirStarting(ctx context.Context, dir, start string) ([]Info, error) {
	entries, err := f.List(ctx, Join(dir, start), s3.Shallow)
	directories := map[string]bool{}
	for _, entry := range entries {
		if entry.IsPrefix {
			directories[strings.TrimSuffix(entry.Path, "/")] = true
		}
	}
	var infos []Info
	for _, entry := range entries {
		namesDirectory := directories[entry.Path] || strings.HasSuffix(entry.Path, "/") ||
			strings.HasSuffix(entry.Path, folderSuffix)
		if entry.IsPrefix || entry.Size > 0 || !namesDirectory {
			infos = append(infos, ObjectInfo(entry))
		}
	}
	// As keys, "a/" comes after "a-b".
	slices.SortStableFunc(infos, func(a, b Info) int { return strings.Compare(a.Path, b.Path) })
	return infos, err
}

// Open takes a request that OpenRange does without.
func (f s3FS) Open(ctx context.Context, path string) (File, error) {
	object, err := f.Head(ctx, path)
	if !object.Exists() {
		return nil, missingObject(path, err)
	}
	return f.OpenRange(ctx, ObjectInfo(object), 0, object.Size)
}

func (f s3FS) OpenRange(ctx context.Context, file Info, offset, length int64) (File, error) {
	version := s3.Object{Path: file.Path, Size: file.Size, ETag: file.Version.Tag}
	file.Pinned = version.ETag != ""
	return openFile{f.NewReader(ctx, version, offset, length), file}, nil
}

// Blocks finds none, since no host of ours stores an object.
func (s3FS) Blocks(context.Context, string) ([]Block, error) { return nil, nil }
