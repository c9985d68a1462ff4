package commit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"syscall"

	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// removeTries bounds the race with dying attempts that still create files.
const removeTries = 10

// A renamer commits by rename. The job has a hidden directory beside its output:
//
//	.mrmini-JOB/attempts/ATTEMPT.N   written by attempts, winners and losers alike
//	.mrmini-JOB/result/              written only by Publish, and renamed to the output
//	.mrmini-JOB/winners-DIGEST/      empty; says whose files are gathered in result
//	.mrmini-JOB/replaced/            the old output, once it has been overwritten
//
// The layout is part of the protocol. A compiled job has its own copy of this
// code, and writes ATTEMPT.N into the directory that Job.Staging names.
type renamer struct {
	Options
	files  storage.RenameFS
	root   string // .mrmini-JOB
	result string
	// unpublished exists from Prepare until the output is in place, and is then at published.
	unpublished, published string

	// For a job that overwrites: see rename_overwrite.go.
	replaced    string
	permissions storage.PermissionFS // nil if files has none
	// One of these is files, and takes over what is kept.
	linker storage.LinkFS
	merger storage.MergeFS
	fence  Fence // for changes through those three; files asks it by itself
}

// ByRename returns the Committer for a job whose output is in files.
func ByRename(files storage.RenameFS, job *pb.Job) Committer {
	r := renamer{Options: OptionsOf(job), files: files}
	r.root = hiddenDir(r.Job, r.Output)
	r.result, r.replaced = storage.Join(r.root, "result"), storage.Join(r.root, "replaced")
	r.unpublished, r.published = r.result, r.Output
	if r.Overwrite {
		r.unpublished, r.published = storage.Join(r.result, labelPrefix+r.Job), r.inOutput(labelPrefix+r.Job)
		r.permissions, _ = files.(storage.PermissionFS)
		r.linker, _ = files.(storage.LinkFS)
		r.merger, _ = files.(storage.MergeFS)
	}
	return r
}

func hiddenDir(job, output string) string {
	parent, _ := storage.Split(output)
	return storage.Join(parent, ".mrmini-"+job)
}

func (r renamer) stagedPath(attempt string, n int, _ string) string {
	return storage.Join(r.Staging, attempt+"."+strconv.Itoa(n))
}

func (r renamer) exists(ctx context.Context, path string) (bool, error) {
	_, err := r.files.Stat(ctx, path)
	if isAbsent(err) {
		return false, nil
	}
	return err == nil, err
}

// Prepare makes the result directory now, so that Publish can take its absence
// to mean that it has been renamed.
func (r renamer) Prepare(ctx context.Context) error {
	if err := r.preparePrivately(ctx); err != nil {
		return err
	}
	if err := r.files.MkdirAll(ctx, r.result); err != nil {
		return err
	}
	if r.Overwrite {
		if err := r.writeAfresh(ctx, entryOf(labelPrefix+r.Job, nil)); err != nil {
			return err
		}
	}
	return r.files.MkdirAll(ctx, r.Staging)
}

// Check names the highest directory that is missing, since that is the one that
// someone has moved or removed.
func (r renamer) Check(ctx context.Context) error {
	var missing string
	for path := r.unpublished; path != missing; path, _ = storage.Split(path) {
		if exists, err := r.exists(ctx, path); err != nil {
			return err
		} else if exists {
			break
		}
		missing = path
	}
	if missing == "" {
		return nil
	}
	if _, err := r.files.Stat(ctx, r.published); err == nil {
		return fmt.Errorf("%w, and %s exists: if the journal is from a backup, the job may have published it since",
			ErrStagingGone, r.Output)
	}
	return fmt.Errorf("%w: %s was moved or removed while the job ran, "+
		"or a master on a host that does not share it has taken over; run the job again", ErrStagingGone, missing)
}

// CleanUp removes the hidden directory. Attempts never create it, so it stays away.
func (r renamer) CleanUp(ctx context.Context) error {
	if err := r.restoreOutput(ctx); err != nil {
		return fmt.Errorf("cannot put back the old output, which may be in %s: %w", r.replaced, err)
	}
	var err error
	for range removeTries {
		err = r.files.RemoveAll(ctx, r.root)
		if !errors.Is(err, fs.ErrExist) { // which "directory not empty" matches
			break
		}
	}
	if errors.Is(err, syscall.ENOTDIR) { // Prepare failed for the same reason
		return nil
	}
	if err == nil && r.linker != nil {
		r.settleManifest(ctx)
	}
	return err
}

// settleManifest follows the removal of the old output: see PublishedFile.Kept. If it fails, the
// next job only has to read the kept files.
func (r renamer) settleManifest(ctx context.Context) {
	if isOwn, _ := r.exists(ctx, r.published); isOwn {
		_ = r.fence.then(ctx, func() error { return r.linker.Touch(ctx, r.inOutput(manifestFile)) })
	}
}

func (r renamer) Create(ctx context.Context, attempt string, n int, names ...string) ([]File, error) {
	return createAll(names, func(i int, name string) (File, error) {
		writer, err := r.files.Create(ctx, r.stagedPath(attempt, n+i, name))
		if err != nil {
			return nil, err
		}
		return r.newFile(name, writer, func(*pb.StagedFile) error { return writer.Close() }, writer.Abort), nil
	})
}

// FilesAtOnce is enough for a disk to sync several together.
func (renamer) FilesAtOnce() int { return 8 }

func (renamer) EntryOverhead() int { return 0 }

// Discard goes on past the known files up to the first number that has none,
// since an attempt leaves no gaps.
func (r renamer) Discard(ctx context.Context, attempt string, known []*pb.StagedFile) error {
	for n := 0; ; n++ {
		path := r.stagedPath(attempt, n, "")
		exists, err := r.exists(ctx, path)
		if err != nil {
			return err
		}
		// Stat need not show a file that was begun and never closed.
		if err := r.files.RemoveAll(ctx, path); err != nil {
			return err
		}
		if !exists && n >= len(known) {
			return nil
		}
	}
}
