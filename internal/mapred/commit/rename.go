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
	files    storage.RenameFS
	output   string
	root     string // .mrmini-JOB
	attempts string
	result   string

	fingerprint []byte
	// For a job that overwrites: see rename_overwrite.go.
	label, replaced string
	permissions     storage.PermissionFS // nil if files has none
}

// ByRename returns the Committer for a job whose output is in files.
func ByRename(files storage.RenameFS, job *pb.Job) Committer {
	output := string(job.GetSpec().GetOutput())
	root := hiddenDir(job.Id, output)
	r := renamer{
		files:    files,
		output:   output,
		root:     root,
		attempts: string(job.Staging),
		result:   storage.Join(root, "result"),

		fingerprint: job.GetSpec().GetFingerprint(),
	}
	if Overwrites(job) {
		r.label, r.replaced = labelPrefix+job.Id, storage.Join(root, "replaced")
		r.permissions, _ = files.(storage.PermissionFS)
	}
	return r
}

func hiddenDir(job, output string) string {
	parent, _ := storage.Split(output)
	return storage.Join(parent, ".mrmini-"+job)
}

func (r renamer) stagedPath(attempt string, n int) string {
	return storage.Join(r.attempts, attempt+"."+strconv.Itoa(n))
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
	if r.overwrites() {
		if err := writeAfresh(ctx, r.files, r.unpublished(), nil, nil); err != nil {
			return err
		}
	}
	return r.files.MkdirAll(ctx, r.attempts)
}

// Check names the highest directory that is missing, since that is the one that
// someone has moved or removed.
func (r renamer) Check(ctx context.Context) error {
	var missing string
	for path := r.unpublished(); path != missing; path, _ = storage.Split(path) {
		_, err := r.files.Stat(ctx, path)
		if err == nil {
			break
		}
		if !isAbsent(err) {
			return err
		}
		missing = path
	}
	if missing == "" {
		return nil
	}
	if _, err := r.files.Stat(ctx, r.published()); err == nil {
		return fmt.Errorf("%w, and %s exists: if the journal is from a backup, the job may have published it since",
			ErrStagingGone, r.output)
	}
	return fmt.Errorf("%w: %s was moved or removed while the job ran; run the job again", ErrStagingGone, missing)
}

// CleanUp removes the hidden directory. Attempts never create it, so it stays away.
func (r renamer) CleanUp(ctx context.Context) error {
	if r.overwrites() {
		if err := r.restoreOutput(ctx); err != nil {
			return fmt.Errorf("cannot put back the old output, which may be in %s: %w", r.replaced, err)
		}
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
	return err
}

func (r renamer) Create(ctx context.Context, attempt string, n int, name string) (File, error) {
	path := r.stagedPath(attempt, n)
	writer, err := r.files.Create(ctx, path)
	if errors.Is(err, fs.ErrNotExist) && storage.IsLocal(path) {
		return nil, ErrNotShared
	}
	if err != nil {
		return nil, err
	}
	return &stagedFile{writer: writer, name: name}, nil
}

// Discard goes on past the known files up to the first number that has none,
// since an attempt leaves no gaps.
func (r renamer) Discard(ctx context.Context, attempt string, known []*pb.StagedFile) error {
	for n := 0; ; n++ {
		path := r.stagedPath(attempt, n)
		_, err := r.files.Stat(ctx, path)
		missing := errors.Is(err, fs.ErrNotExist)
		if err != nil && !missing {
			return err
		}
		// Stat need not show a file that was begun and never closed.
		if err := r.files.RemoveAll(ctx, path); err != nil {
			return err
		}
		if missing && n >= len(known) {
			return nil
		}
	}
}

// A stagedFile is the File of a renamer.
type stagedFile struct {
	writer storage.Writer
	name   string
	size   int64
}

func (f *stagedFile) Write(p []byte) (int, error) {
	n, err := f.writer.Write(p)
	f.size += int64(n)
	return n, err
}

func (f *stagedFile) Finish() (*pb.StagedFile, error) {
	if err := f.writer.Close(); err != nil {
		return nil, err
	}
	return &pb.StagedFile{Name: []byte(f.name), Size: f.size}, nil
}

func (f *stagedFile) Abort() { f.writer.Abort() }
