package commit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/mrmini/mrmini/internal/mapred/skipreport"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/mapred/storage/s3"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const recordFormat = 1

// An uploadRecord lets CleanUp find an upload whose attempt never reported it. S3's own
// list does not say whose an upload is, and MinIO's must be asked for each key.
type uploadRecord struct {
	Format int    `json:"format"`
	Key    string `json:"key"`
	// ID is empty while the upload is being created. It is set before any data is sent.
	ID string `json:"id,omitempty"`
}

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
func (u uploader) Create(ctx context.Context, attempt string, n int, name string) (File, error) {
	path, err := storage.Resolve(u.stagedPath(attempt, n, name))
	if err == nil {
		err = u.checkRunning(ctx)
	}
	if err != nil {
		return nil, err
	}
	record := u.recordAt(fileID(attempt, n, name))
	out, err := u.beginUpload(ctx, path, u.label(attempt), record)
	if err != nil {
		return nil, err
	}
	if err := u.checkRunning(ctx); err != nil {
		out.Abort()
		if errors.Is(err, ErrNotShared) {
			err = errors.Join(err, u.client.Remove(ctx, record))
		}
		return nil, err
	}
	return u.newFile(name, out, func(staged *pb.StagedFile) error { return u.finish(ctx, out, staged) }, out.Abort), nil
}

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

func (u uploader) recordAt(fileID string) string { return storage.Join(u.Staging, "uploads/"+fileID) }

func (u uploader) beginUpload(ctx context.Context, path, label, record string) (*s3.Writer, error) {
	writeRecord := func(id string) error {
		_, key := s3.Split(path)
		content, _ := json.Marshal(uploadRecord{Format: recordFormat, Key: key, ID: id}) // Strings cannot fail.
		return u.client.Put(ctx, record, u.label("staging"), content)
	}
	if err := writeRecord(""); err != nil {
		return nil, err
	}
	out, err := u.client.NewWriter(ctx, path, label)
	if err != nil {
		return nil, err
	}
	if err := writeRecord(out.ID); err != nil {
		out.Abort()
		return nil, err
	}
	return out, nil
}

func (u uploader) checkRunning(ctx context.Context) error {
	running, err := u.client.Head(ctx, runningMarker(u.Staging))
	if err == nil && !running.Exists() {
		return fmt.Errorf("%w %s. Either that has been moved or removed, or its host does not share that path: "+
			"give every host an AWS_ENDPOINT_URL of the same store", ErrNotShared, u.Staging)
	}
	return err
}

// abortRecorded aborts the upload that a record names, and returns the upload's path.
// That is empty if the record has gone.
func (u uploader) abortRecorded(ctx context.Context, path string) (string, error) {
	content, err := u.client.Get(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	var record uploadRecord
	if json.Unmarshal(content, &record) != nil || record.Format != recordFormat {
		return "", fmt.Errorf("%s is no record of an upload in format %d", path, recordFormat)
	}
	bucket, _ := s3.Split(path)
	target := s3.Path(bucket, record.Key)
	if record.ID == "" {
		return target, nil
	}
	return target, u.client.Abort(ctx, target, record.ID)
}

// Discard leaves the records and the pieces to CleanUp. Publish takes only the pieces
// that a result lists, which have then been written again.
func (u uploader) Discard(ctx context.Context, attempt string, _ []*pb.StagedFile) error {
	records, err := u.list(ctx, u.recordAt(attempt+"."))
	if err != nil {
		return err
	}
	return forEach(records, func(record string) error {
		_, err := u.abortRecorded(ctx, record)
		return err
	})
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
