package commit

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/mrmini/mrmini/internal/mapred/skipreport"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/mapred/storage/s3"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// fileID includes the name, so that an attempt that starts again with other names
// writes over no record of a key.
func fileID(attempt string, n int, name string) string {
	return fmt.Sprintf("%s.%d.%s", attempt, n, shortDigest(name))
}

// stagedPath returns where a file is uploaded to.
func (u uploader) stagedPath(attempt string, n int, name string) string {
	if skipreport.IsJoined(name) {
		return storage.Join(u.Staging, "pieces/"+fileID(attempt, n, name))
	}
	return storage.Join(u.Output, name)
}

// Create looks for the running marker after it has written its record, and CleanUp
// lists the records after it has removed that marker. So one of the two sees the other.
// The first look keeps an attempt of a job that has ended from writing at all.
func (u uploader) Create(ctx context.Context, attempt string, n int, names ...string) (_ []File, err error) {
	paths := make([]string, len(names))
	for i, name := range names {
		if paths[i], err = storage.Resolve(u.stagedPath(attempt, n+i, name)); err != nil {
			return nil, err
		}
	}
	if err := u.checkRunning(ctx); err != nil {
		return nil, err
	}
	record := u.recordAt(fileID(attempt, n, strings.Join(names, "\x00")))
	writers, err := u.beginUploads(ctx, record, u.label(attempt), paths...)
	if err != nil {
		return nil, err
	}
	files := make([]File, len(names))
	for i, out := range writers {
		files[i] = u.newFile(names[i], out, func(staged *pb.StagedFile) error { return u.finish(ctx, out, staged) }, out.Abort)
	}
	if err := u.checkRunning(ctx); err != nil {
		AbortAll(files)
		if errors.Is(err, ErrNotShared) {
			err = errors.Join(err, u.client.Remove(ctx, record))
		}
		return nil, err
	}
	return files, nil
}

func (uploader) FilesAtOnce() int { return s3.RequestsAtOnce }

// finish keeps no upload for an empty file, since not every server takes an empty part.
func (u uploader) finish(ctx context.Context, out *s3.Writer, staged *pb.StagedFile) error {
	if staged.Size == 0 {
		out.Abort()
		return nil
	}
	if skipreport.IsJoined(string(staged.Name)) { // Publish has to read it.
		return u.complete(ctx, out)
	}
	err := out.Close()
	staged.UploadId, staged.PartTags = out.ID, out.Parts
	return err
}

// EntryOverhead is for an upload's id and the tag of its first part.
func (uploader) EntryOverhead() int { return 256 }

func (u uploader) checkRunning(ctx context.Context) error {
	running, err := u.client.Head(ctx, runningMarker(u.Staging))
	if err == nil && !running.Exists() {
		return fmt.Errorf("%w %s. Either that has been moved or removed, or its host does not share that path: "+
			"give every host an AWS_ENDPOINT_URL of the same store", ErrNotShared, u.Staging)
	}
	return err
}

// Discard leaves the records and the pieces to CleanUp. Publish takes only the pieces
// that a result lists, which have then been written again.
func (u uploader) Discard(ctx context.Context, attempt string, _ []*pb.StagedFile) error {
	records, err := u.list(ctx, u.recordAt(attempt+"."))
	if err != nil {
		return err
	}
	return u.abortRecorded(ctx, records...)
}

// list returns the objects with a prefix, but for those that only mark a directory.
func (u uploader) list(ctx context.Context, prefix string) (paths []string, err error) {
	objects, err := u.client.List(ctx, prefix, s3.All)
	for _, object := range objects {
		if object.Size > 0 || !strings.HasSuffix(object.Path, "/") {
			paths = append(paths, object.Path)
		}
	}
	return paths, err
}
