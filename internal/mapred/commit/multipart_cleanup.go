package commit

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/mapred/storage/s3"
)

// CleanUp gives the claim up last, when nothing of the job can change the output.
func (u uploader) CleanUp(ctx context.Context) error {
	var failures error
	for _, step := range []func(context.Context) error{u.removeStaging, u.releaseOutput} {
		err := storage.FromS3(step(ctx))
		if errors.Is(err, storage.ErrUnavailable) {
			return err
		}
		failures = errors.Join(failures, err)
	}
	return failures
}

// removeStaging goes round until it finds nothing, since dying attempts may still write.
func (u uploader) removeStaging(ctx context.Context) error {
	if err := u.client.Remove(ctx, runningMarker(u.staging)); err != nil {
		return err
	}
	records := u.recordAt("").Key
	for range removeTries {
		left, err := u.list(ctx, below(u.staging, ""))
		if err != nil || len(left) == 0 {
			return err
		}
		err = forEach(left, func(at s3.Location) error {
			if strings.HasPrefix(at.Key, records) {
				if err := u.abortAll(ctx, at); err != nil {
					return err
				}
			}
			return u.client.Remove(ctx, at)
		})
		if err != nil {
			return err
		}
	}
	return fmt.Errorf("something still writes to %s", u.staging)
}

// abortAll aborts a record's upload, and the strays to the same key. A stray is an
// upload whose id was lost to a crash or on the network, and so holds no data.
//
// It cannot be told from another job's upload. But a job's running marker is older than
// its uploads, so if there is none after the listing, no job needs what was listed.
// Otherwise the strays are left to the job that ends last.
func (u uploader) abortAll(ctx context.Context, record s3.Location) error {
	target, err := u.abortRecorded(ctx, record)
	if err != nil || target.Key == "" {
		return err
	}
	strays, err := u.client.Uploads(ctx, target)
	if errors.Is(err, s3.ErrRefused) {
		return nil // This takes leave for the whole bucket, which many users lack.
	}
	if err != nil || len(strays) == 0 {
		return err
	}
	if isShared := !strings.HasPrefix(target.Key, below(u.staging, "").Key); isShared {
		if running, err := u.anyJobRuns(ctx); running || err != nil {
			return err
		}
	}
	return forEach(strays, func(id string) error { return u.client.Abort(ctx, target, id) })
}

// anyJobRuns reports whether a job for the same output, on any cluster, has yet to end.
func (u uploader) anyJobRuns(ctx context.Context) (bool, error) {
	shared, _ := storage.Split(u.staging)
	jobs, err := u.files.ReadDir(ctx, shared)
	for _, job := range jobs {
		if running, err := u.lookUp(ctx, runningMarker(job.Path)); isThere(running) || err != nil {
			return isThere(running), err
		}
	}
	return false, err
}

func (u uploader) releaseOutput(ctx context.Context) error {
	claim, err := u.lookUp(ctx, u.inOutput(claimFile))
	if err != nil || jobOf(claim) != u.job {
		return err
	}
	if err := u.settleOutput(ctx); err != nil {
		return err
	}
	return u.client.RemoveSeen(ctx, u.inOutput(claimFile), claim)
}

// settleOutput takes back the files of a publication that failed. Where those have
// replaced others there is no way back, so the output stays marked as incomplete.
func (u uploader) settleOutput(ctx context.Context) error {
	marker := u.inOutput(storage.IncompleteMarker)
	incomplete, err := u.lookUp(ctx, marker)
	if err != nil || jobOf(incomplete) != u.job {
		return err
	}
	success, err := u.lookUp(ctx, u.inOutput(successMarker))
	switch {
	case err != nil, u.overwrites && !isThere(success):
		return err
	case !u.overwrites && jobOf(success) != u.job:
		if err := u.removePublished(ctx); err != nil {
			return err
		}
	}
	return u.client.RemoveSeen(ctx, marker, incomplete)
}

func (u uploader) removePublished(ctx context.Context) error {
	present, err := u.list(ctx, u.inOutput(""))
	if err != nil {
		return err
	}
	err = forEach(present, func(at s3.Location) error {
		if at == u.inOutput(claimFile) || at == u.inOutput(storage.IncompleteMarker) {
			return nil
		}
		object, err := u.lookUp(ctx, at)
		if err != nil || jobOf(object) != u.job {
			return err
		}
		return u.remove(ctx, at)
	})
	if err != nil {
		return err
	}
	return u.removeStaging(ctx) // It has the records of any placeholders.
}
