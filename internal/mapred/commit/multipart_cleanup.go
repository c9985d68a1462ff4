package commit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/mapred/storage/s3"
)

// CleanUp gives the claim up last, when nothing of the job can change the output.
func (u uploader) CleanUp(ctx context.Context) error {
	var failures error
	for _, step := range []func(context.Context) error{u.removeStaging, u.releaseOutput} {
		err := step(ctx)
		if errors.Is(err, storage.ErrUnavailable) {
			return err
		}
		failures = errors.Join(failures, err)
	}
	return failures
}

// removeStaging goes round until it finds nothing, since dying attempts may still write.
func (u uploader) removeStaging(ctx context.Context) error {
	if err := u.client.Remove(ctx, runningMarker(u.Staging)); err != nil {
		return err
	}
	isNoRecord := func(path string) bool { return !strings.HasPrefix(path, u.recordAt("")) }
	for range removeTries {
		left, err := u.list(ctx, storage.Join(u.Staging, ""))
		if err != nil || len(left) == 0 {
			return err
		}
		uploads, err := u.readRecords(ctx, slices.DeleteFunc(slices.Clone(left), isNoRecord))
		if err == nil {
			err = forEach(uploads, func(upload s3.Upload) error { return u.abortAll(ctx, upload) })
		}
		if err == nil {
			err = forEach(left, func(path string) error { return u.client.Remove(ctx, path) })
		}
		if err != nil {
			return err
		}
	}
	return fmt.Errorf("something still writes to %s", u.Staging)
}

// abortAll aborts a recorded upload, unless it has ended, and the strays to the same key. A
// stray is an upload whose id was lost to a crash or on the network, and so holds no data.
//
// It cannot be told from another job's upload. But a job's running marker is older than
// its uploads, so if there is none after the listing, no job needs what was listed.
// Otherwise the strays are left to the job that ends last.
func (u uploader) abortAll(ctx context.Context, recorded s3.Upload) error {
	target := recorded.Path
	open, err := u.client.Uploads(ctx, target)
	if errors.Is(err, storage.ErrRefused) { // This takes leave for the whole bucket, which many users lack.
		return u.abort(ctx, recorded)
	}
	if err != nil || len(open) == 0 {
		return err
	}
	strays := slices.DeleteFunc(open, func(id string) bool { return id == recorded.ID })
	if err := u.abort(ctx, recorded); err != nil || len(strays) == 0 {
		return err
	}
	if isShared := !strings.HasPrefix(target, storage.Join(u.Staging, "")); isShared {
		if running, err := u.anyJobRuns(ctx); running || err != nil {
			return err
		}
	}
	return forEach(strays, func(id string) error { return u.client.Abort(ctx, target, id) })
}

// anyJobRuns reports whether a job for the same output, on any cluster, has yet to end.
func (u uploader) anyJobRuns(ctx context.Context) (bool, error) {
	shared, _ := storage.Split(u.Staging)
	jobs, err := u.files.ReadDir(ctx, shared)
	for _, job := range jobs {
		if running, err := u.client.Head(ctx, runningMarker(job.Path)); running.Exists() || err != nil {
			return running.Exists(), err
		}
	}
	return false, err
}

func (u uploader) releaseOutput(ctx context.Context) error {
	claim, err := u.client.Head(ctx, u.inOutput(claimFile))
	if err != nil || jobOf(claim) != u.Job {
		return err
	}
	if err := u.settleOutput(ctx); err != nil {
		return err
	}
	return u.client.RemoveSeen(ctx, claim)
}

// settleOutput takes back the files of a publication that failed. Where those have
// replaced others there is no way back, so the output stays marked as incomplete.
func (u uploader) settleOutput(ctx context.Context) error {
	incomplete, err := u.client.Head(ctx, u.inOutput(storage.IncompleteMarker))
	if err != nil || jobOf(incomplete) != u.Job {
		return err
	}
	success, err := u.client.Head(ctx, u.inOutput(successMarker))
	switch {
	case err != nil, u.Overwrite && !success.Exists():
		return err
	case !u.Overwrite && jobOf(success) != u.Job:
		if err := u.removePublished(ctx); err != nil {
			return err
		}
	}
	return u.client.RemoveSeen(ctx, incomplete)
}

func (u uploader) removePublished(ctx context.Context) error {
	present, err := u.listOutput(ctx, nil)
	if err != nil {
		return err
	}
	err = forEach(present, func(path string) error {
		object, err := u.client.Head(ctx, path)
		if err != nil || jobOf(object) != u.Job {
			return err
		}
		return u.remove(ctx, path)
	})
	if err != nil {
		return err
	}
	return u.removeStaging(ctx) // It has the records of any placeholders.
}
