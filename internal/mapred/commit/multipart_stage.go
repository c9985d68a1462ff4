package commit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/mapred/storage/s3"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const (
	recordFormat = 1
	// abortPatience bounds the tidying of a file that is given up. CleanUp does the rest.
	abortPatience = 5 * time.Second
)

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
	if strings.HasPrefix(name, joinedPrefix) {
		return storage.Join(u.staging, "pieces/"+fileID(attempt, n, name))
	}
	return storage.Join(u.output, name)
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
	file, err := u.beginUpload(ctx, storage.S3Location(path), u.label(attempt), record)
	if err != nil {
		return nil, storage.FromS3(err)
	}
	if err := u.checkRunning(ctx); err != nil {
		file.Abort()
		if errors.Is(err, ErrNotShared) {
			err = errors.Join(err, storage.FromS3(u.client.Remove(ctx, record)))
		}
		return nil, err
	}
	file.name, file.completes = name, strings.HasPrefix(name, joinedPrefix)
	return file, nil
}

func (u uploader) recordAt(fileID string) s3.Location { return below(u.staging, "uploads/"+fileID) }

func (u uploader) beginUpload(ctx context.Context, at s3.Location, label string, record s3.Location,
) (*uploadedFile, error) {
	if err := u.writeRecord(ctx, record, uploadRecord{Key: at.Key}); err != nil {
		return nil, err
	}
	writer, err := u.client.NewWriter(ctx, at, label)
	if err != nil {
		return nil, err
	}
	file := &uploadedFile{ctx: ctx, client: u.client, at: at, writer: writer}
	if err := u.writeRecord(ctx, record, uploadRecord{Key: at.Key, ID: writer.ID()}); err != nil {
		file.Abort()
		return nil, err
	}
	return file, nil
}

func (u uploader) checkRunning(ctx context.Context) error {
	running, err := u.lookUp(ctx, runningMarker(u.staging))
	if err == nil && !isThere(running) {
		return ErrNotShared
	}
	return err
}

func (u uploader) writeRecord(ctx context.Context, at s3.Location, record uploadRecord) error {
	record.Format = recordFormat
	content, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return u.client.Put(ctx, at, u.label("staging"), content)
}

// abortRecorded aborts the upload that a record names, and returns the upload's place.
// That has no key if the record has gone.
func (u uploader) abortRecorded(ctx context.Context, at s3.Location) (s3.Location, error) {
	content, err := u.client.Get(ctx, at)
	if errors.Is(err, fs.ErrNotExist) {
		return s3.Location{}, nil
	}
	if err != nil {
		return s3.Location{}, err
	}
	var record uploadRecord
	if json.Unmarshal(content, &record) != nil || record.Format != recordFormat {
		return s3.Location{}, fmt.Errorf("%s is no record of an upload in format %d", at, recordFormat)
	}
	target := s3.Location{Bucket: at.Bucket, Key: record.Key}
	if record.ID == "" {
		return target, nil
	}
	return target, u.client.Abort(ctx, target, record.ID)
}

// Discard leaves the records and the pieces to CleanUp. Publish takes only the pieces
// that a result lists, which have then been written again.
func (u uploader) Discard(ctx context.Context, attempt string, _ []*pb.StagedFile) error {
	records, err := u.list(ctx, u.recordAt(attempt+"."))
	if err == nil {
		err = forEach(records, func(record s3.Location) error {
			_, err := u.abortRecorded(ctx, record)
			return err
		})
	}
	return storage.FromS3(err)
}

// list returns the objects with a prefix, but for those that only mark a directory.
func (u uploader) list(ctx context.Context, prefix s3.Location) (found []s3.Location, err error) {
	objects, err := u.client.List(ctx, prefix, s3.Query{Deep: true})
	for _, object := range objects {
		if object.Size > 0 || !strings.HasSuffix(object.Key, "/") {
			found = append(found, s3.Location{Bucket: prefix.Bucket, Key: object.Key})
		}
	}
	return found, err
}

// An uploadedFile is the File of an uploader.
type uploadedFile struct {
	ctx    context.Context
	client *s3.Client
	at     s3.Location
	writer *s3.Writer

	name string
	// completes is set if Finish is to make the object, and not leave that to Publish.
	completes bool
	size      int64
	ended     bool
}

func (f *uploadedFile) Write(p []byte) (int, error) {
	n, err := f.writer.Write(p)
	f.size += int64(n)
	return n, storage.FromS3(err)
}

// Finish keeps no upload for an empty file, since not every server takes an empty part.
func (f *uploadedFile) Finish() (*pb.StagedFile, error) {
	staged := &pb.StagedFile{Name: []byte(f.name), Size: f.size}
	if f.size == 0 {
		f.Abort()
		return staged, nil
	}
	upload, err := f.writer.Finish()
	if err == nil && f.completes {
		_, err = f.client.Complete(f.ctx, f.at, upload)
	} else {
		staged.UploadId, staged.PartTags = upload.ID, upload.Parts
	}
	if err != nil {
		return nil, storage.FromS3(err)
	}
	f.ended = true
	return staged, nil
}

func (f *uploadedFile) Abort() {
	if f.ended {
		return
	}
	f.ended = true
	f.writer.Stop()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(f.ctx), abortPatience)
	defer cancel()
	_ = f.client.Abort(ctx, f.at, f.writer.ID()) // It has a record.
}
