package commit

import (
	"context"
	"errors"
	"fmt"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/storage"
)

// Overwriting by rename
//
// The result directory and the old output change places in one step. After a
// crash, both paths then hold a complete output, perhaps with the same names and
// sizes, and a second exchange would bring the old one back. So the new one is
// labelled: Prepare puts an empty file, named after the job, into the result
// directory, and nothing ever makes that file again. Wherever the label is, there
// is this job's output.
//
// Some file systems, such as NFS, have no exchange. There the old output is renamed
// into the hidden directory, and then the result is renamed into its place. A crash
// between the two leaves the path empty for a while, but loses nothing: the repeated
// Publish makes the second rename, and if it cannot, CleanUp undoes the first.

// labelPrefix and the job's id make the name of the label.
const labelPrefix = "_mrmini_"

// preparePrivately hides what is staged from other users. Within, files are made as
// they would be in the old output, with its group and its default ACL.
func (r renamer) preparePrivately(ctx context.Context) error {
	return r.keepPermissions(ctx,
		func() error { return r.permissions.MkdirPrivate(r.root) },
		func() error { return r.permissions.MkdirLike(r.result, r.Output) },
		func() error { return r.permissions.MkdirLike(r.Staging, r.Output) })
}

// copyPermissions gives the result the permissions that the old output has now.
func (r renamer) copyPermissions(ctx context.Context) error {
	return r.keepPermissions(ctx, func() error { return r.permissions.CopyPermissions(r.Output, r.result) })
}

// keepPermissions makes changes if there is an old output, and it has permissions.
func (r renamer) keepPermissions(ctx context.Context, changes ...func() error) error {
	if r.permissions == nil {
		return nil
	}
	old, err := r.files.Stat(ctx, r.Output)
	if isAbsent(err) || err == nil && !old.Dir {
		return nil
	}
	for _, change := range changes {
		if err == nil {
			err = r.fence.then(ctx, change)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot replace %s and keep its permissions: %w; change them, or remove it",
			printable.Line(r.Output), err)
	}
	return nil
}

// replaceOutput puts the result directory in the place of an output that exists. The files
// that toMerge names come along.
func (r renamer) replaceOutput(ctx context.Context, toMerge []string) error {
	// Something else may have been put there since the job was accepted.
	if err := CheckReplaceable(ctx, r.files, r.Output, nil); err != nil {
		return err
	}
	if err := r.Check(ctx); err != nil {
		return err
	}
	if len(toMerge) > 0 {
		return r.fence.then(ctx, func() error { return r.merger.Merge(ctx, r.result, r.Output, r.replaced, toMerge) })
	}
	err := r.files.Replace(ctx, r.result, r.Output, r.replaced)
	if err == nil {
		return r.checkExchanged(ctx)
	}
	if !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	if err := r.files.Rename(ctx, r.Output, r.replaced); err != nil {
		return err
	}
	return r.files.Rename(ctx, r.result, r.Output)
}

// checkExchanged finds out if a deposed JobTracker woke and made the same exchange, so
// that the two cancelled out. From now on it cannot, since the result directory is gone.
func (r renamer) checkExchanged(ctx context.Context) error {
	_, err := r.files.Stat(ctx, r.published)
	if isAbsent(err) {
		return fmt.Errorf("something else changed %s just as it was replaced; run the job again", r.Output)
	}
	return err
}

// restoreOutput puts back an old output that was moved aside and never replaced.
func (r renamer) restoreOutput(ctx context.Context) error {
	if !r.Overwrite {
		return nil
	}
	for _, path := range []string{r.replaced, r.unpublished} {
		if exists, err := r.exists(ctx, path); !exists {
			return err
		}
	}
	if exists, err := r.exists(ctx, r.Output); exists || err != nil {
		return err
	}
	if err := r.files.Rename(ctx, r.replaced, r.Output); err != nil {
		return err
	}
	parent, _ := storage.Split(r.Output)
	return r.files.SyncDir(ctx, parent)
}
