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

// write makes a small object.
func (u uploader) write(ctx context.Context, at s3.Location, label string, content []byte) error {
	if u.fenced && len(content) > 0 { // Not every server takes an empty part.
		return u.uploadBytes(ctx, at, label, content)
	}
	if err := u.holdPlace(ctx, at); err != nil {
		return err
	}
	return u.putOverPresent(ctx, at, label, content)
}

func (u uploader) remove(ctx context.Context, at s3.Location) error {
	if err := u.holdPlace(ctx, at); err != nil {
		return err
	}
	return u.removePresent(ctx, at)
}

func (u uploader) holdPlace(ctx context.Context, at s3.Location) error {
	if !u.fenced {
		return nil
	}
	return u.uploadBytes(ctx, at, u.label("placeholder"), []byte(rand.Text()))
}

func (u uploader) putOverPresent(ctx context.Context, at s3.Location, label string, content []byte) error {
	seen, err := u.lookUp(ctx, at)
	if err != nil {
		return err
	}
	if err := u.client.PutOver(ctx, at, seen, label, content); !errors.Is(err, fs.ErrExist) {
		return err
	}
	// An earlier try may have taken effect, or an earlier leader's.
	if now, err := u.lookUp(ctx, at); err != nil || now.Label == label {
		return err
	}
	return fmt.Errorf("%w: %s changed just as it was to be written", ErrInDoubt, at)
}

func (u uploader) removePresent(ctx context.Context, at s3.Location) error {
	seen, err := u.lookUp(ctx, at)
	if err != nil || !isThere(seen) {
		return err
	}
	return u.client.RemoveSeen(ctx, at, seen)
}

func (u uploader) uploadBytes(ctx context.Context, at s3.Location, label string, content []byte) error {
	return u.upload(ctx, at, label, func(out *uploadedFile) error {
		_, err := out.Write(content)
		return err
	})
}

// upload makes an object of what fill writes.
func (u uploader) upload(ctx context.Context, at s3.Location, label string, fill func(*uploadedFile) error) error {
	// An earlier call's upload must be aborted before its record is written over.
	record := u.recordAt(fileID("publisher", 0, at.Key))
	if _, err := u.abortRecorded(ctx, record); err != nil {
		return err
	}
	out, err := u.beginUpload(ctx, at, label, record)
	if err != nil {
		return err
	}
	defer out.Abort()
	out.completes = true
	if err := fill(out); err != nil {
		return err
	}
	_, err = out.Finish()
	return err
}
