package commit

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/mapred/storage/s3"
)

const recordFormat = 1

// A recordedUpload lets CleanUp find an upload whose attempt never reported it. S3's own
// list does not say whose an upload is, and MinIO's must be asked for each key. A record
// is an object that holds one or more, as lines of JSON.
type recordedUpload struct {
	Format int    `json:"format"`
	Key    string `json:"key"`
	// ID is empty while the upload is being created. It is set before any data is sent.
	ID string `json:"id,omitempty"`
}

func (u uploader) recordAt(fileID string) string { return storage.Join(u.Staging, "uploads/"+fileID) }

// beginUploads returns a Writer for each path, and notes them all in one record.
func (u uploader) beginUploads(ctx context.Context, record, label string, paths ...string) ([]*s3.Writer, error) {
	writeRecord := func(idOf func(i int) string) error {
		var content bytes.Buffer
		for i, path := range paths {
			_, key := s3.Split(path)
			_ = json.NewEncoder(&content).Encode(recordedUpload{recordFormat, key, idOf(i)}) // Strings cannot fail.
		}
		return u.client.Put(ctx, record, u.label("staging"), content.Bytes())
	}
	if err := writeRecord(func(int) string { return "" }); err != nil {
		return nil, err
	}
	writers, err := createAll(paths, func(_ int, path string) (*s3.Writer, error) { return u.client.NewWriter(ctx, path, label) })
	if err != nil {
		return nil, err
	}
	if err := writeRecord(func(i int) string { return writers[i].ID }); err != nil {
		AbortAll(writers)
		return nil, err
	}
	return writers, nil
}

// readRecords returns the uploads in those of some records that are still there.
func (u uploader) readRecords(ctx context.Context, records []string) (uploads []s3.Upload, err error) {
	var adding sync.Mutex
	bucket, _ := s3.Split(u.Output)
	err = forEach(records, func(record string) error {
		content, err := u.client.Get(ctx, record)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		adding.Lock()
		defer adding.Unlock()
		for line := range bytes.Lines(content) {
			var recorded recordedUpload
			if json.Unmarshal(line, &recorded) != nil || recorded.Format != recordFormat {
				return fmt.Errorf("%s is no record of uploads in format %d", record, recordFormat)
			}
			uploads = append(uploads, s3.Upload{Path: s3.Path(bucket, recorded.Key), ID: recorded.ID})
		}
		return nil
	})
	return uploads, err
}

func (u uploader) abortRecorded(ctx context.Context, records ...string) error {
	uploads, err := u.readRecords(ctx, records)
	if err != nil {
		return err
	}
	return forEach(uploads, func(upload s3.Upload) error { return u.abort(ctx, upload) })
}

func (u uploader) abort(ctx context.Context, upload s3.Upload) error {
	if upload.ID == "" {
		return nil
	}
	return u.client.Abort(ctx, upload.Path, upload.ID)
}
