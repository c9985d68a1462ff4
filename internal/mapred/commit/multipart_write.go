package commit

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"

	"github.com/mrmini/mrmini/internal/mapred/storage/s3"
)

// These are the ways in which a JobTracker changes an output on S3. A leader that is
// frozen after it has passed the Fence sends its request late, when the output may be a
// later job's. Two things make that harmless.
//
// A completion needs its upload, and before the job ends the next leader has completed or
// aborted them all. So with a Fence, content is written by upload.
//
// Any other request is conditional on the ETag that was seen before the Fence was passed.
// But an ETag follows from the content, and a later job may write the same bytes. So the
// condition must be on content that no other job writes: a marker that holds its job's
// name, or a placeholder that is first uploaded to the key.

// write makes the object of an entry that has no upload of its own. Pieces are copied,
// since only an upload's last part may be small.
func (u uploader) write(ctx context.Context, e *entry, label string) error {
	path := u.inOutput(e.name)
	if len(e.pieces) > 0 || u.fenced && e.size > 0 { // Not every server takes an empty part.
		return u.upload(ctx, path, label, e)
	}
	if err := u.holdPlace(ctx, path); err != nil {
		return err
	}
	return u.putOverPresent(ctx, path, label, e.content)
}

func (u uploader) remove(ctx context.Context, path string) error {
	if err := u.holdPlace(ctx, path); err != nil {
		return err
	}
	return u.removePresent(ctx, path)
}

func (u uploader) holdPlace(ctx context.Context, path string) error {
	if !u.fenced {
		return nil
	}
	return u.upload(ctx, path, u.label("placeholder"), entryOf("", []byte(rand.Text())))
}

func (u uploader) putOverPresent(ctx context.Context, path, label string, content []byte) error {
	seen, err := u.client.Head(ctx, path)
	if err != nil {
		return err
	}
	if err := u.client.PutOver(ctx, path, seen, label, content); !errors.Is(err, fs.ErrExist) {
		return err
	}
	// An earlier try may have taken effect, or an earlier leader's.
	if now, err := u.client.Head(ctx, path); err != nil || now.Label == label {
		return err
	}
	return fmt.Errorf("%w: %s changed just as it was to be written", ErrInDoubt, path)
}

func (u uploader) removePresent(ctx context.Context, path string) error {
	seen, err := u.client.Head(ctx, path)
	if !seen.Exists() {
		return err
	}
	return u.client.RemoveSeen(ctx, seen)
}

func (u uploader) upload(ctx context.Context, path, label string, e *entry) error {
	_, key := s3.Split(path)
	record := u.recordAt(fileID("publisher", 0, key))
	// An earlier call's upload must be aborted before its record is written over.
	if err := u.abortRecorded(ctx, record); err != nil {
		return err
	}
	writers, err := u.beginUploads(ctx, record, label, path)
	if err != nil {
		return err
	}
	out := writers[0]
	if err = e.writeTo(ctx, out, u.files); err == nil {
		err = u.complete(ctx, out)
	}
	if err != nil {
		out.Abort()
	}
	return err
}

func (u uploader) complete(ctx context.Context, out *s3.Writer) error {
	if err := out.Close(); err != nil {
		return err
	}
	_, err := u.client.Complete(ctx, out.Upload)
	return err
}
