// Package commit makes a job's output appear whole, or not at all.
//
// Many attempts may run one task, and any of them may die or live on unwanted.
// So no attempt writes to the output. It stages its files where no reader looks,
// and lists them in its result. The JobTracker picks one winner for each task,
// and when all have one, it publishes the winners' files. Then it cleans up the
// rest.
//
// How that is done depends on what the output's file system can do. A Committer
// is one such way, and For chooses among them.
package commit

import (
	"context"
	"errors"
	"fmt"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

var (
	// ErrInDoubt marks an error of Publish after which nobody can tell whether the
	// output is in place. Only another call can settle that.
	ErrInDoubt = errors.New("cannot tell whether the output is in place")
	// ErrNotSynced marks an error of Publish that came with the output in place.
	ErrNotSynced = errors.New("the output is in place, but a power cut could still take its name away")
	// ErrInTheWay marks an error of Publish that a later call gets past, once something has been moved.
	ErrInTheWay = errors.New("the output's name is taken")
	// ErrOutOfReach marks an error of Verify for a file whose holders are away.
	ErrOutOfReach = errors.New("a staged file is out of reach")
	// ErrStagingGone is the error of Check when what Prepare made is not there.
	ErrStagingGone = errors.New("the job's staging directory is gone")
	// ErrNotShared is the error of Create on a host that does not see the
	// directory which the JobTracker prepared. Check tells whether any host does.
	// Its text is to follow the host's name.
	ErrNotShared = errors.New("does not see the job's staging directory")
)

// A Committer commits the output of one job. The JobTracker and each attempt
// have their own, so it keeps nothing in memory from one call to the next.
type Committer interface {
	// The JobTracker's side. Each call can be repeated after a crash at any of
	// its steps.

	// Prepare comes before any attempt, and never once Publish has been called.
	Prepare(ctx context.Context) error
	// Check returns an ErrStagingGone if what Prepare made has been removed, or
	// has been published.
	Check(ctx context.Context) error
	// Verify comes before Publish, and fails if the data of a winner's file is lost
	// although its name is there. It reads the files that the store has doubts about,
	// or with readAll every one.
	Verify(ctx context.Context, winners []*pb.Attempt, readAll bool) error
	// Publish makes the winners' files the output. They come in task order. After
	// an error that is not marked otherwise, they are not the output.
	//
	// If the job overwrites, they replace what passes CheckReplaceable, which is
	// whole after any failure, or else holds a storage.IncompleteMarker and no
	// success marker.
	Publish(ctx context.Context, winners []*pb.Attempt) error
	// CleanUp removes all that was staged and not published, however the job ended.
	CleanUp(ctx context.Context) error
	// Fenced returns a Committer that asks fence before each change. It is for a
	// JobTracker that may be frozen within a step, and wake after another has taken over.
	Fenced(fence Fence) Committer
	// With returns a Committer whose Verify and Publish know a plan's splits, and what it
	// keeps of the old output.
	With(splits []*pb.Split, kept []*pb.Kept) Committer

	// An attempt's side.

	// Create begins the attempt's files from its nth on, which are to have the given names
	// in the output. Files are numbered from 0, and begun in about that order.
	Create(ctx context.Context, attempt string, n int, names ...string) ([]File, error)
	// FilesAtOnce is how many files to create in one call, and to finish side by side.
	FilesAtOnce() int
	// Discard removes an attempt's files, so that it can start again from 0. They
	// are the known ones, and any that a crashed process began or finished
	// without telling.
	Discard(ctx context.Context, attempt string, known []*pb.StagedFile) error
	// EntryOverhead is about how many bytes it adds to a file's entry in a result.
	EntryOverhead() int
}

// Options are all that a Committer knows of its job.
type Options struct {
	Job, Output, Staging string
	// Overwrite is set if an earlier output is to be replaced.
	Overwrite bool
	// Fingerprint, if any, becomes the FingerprintFile.
	Fingerprint []byte
	// KeepsPartitions is set if the job replaces only those partitions that it writes.
	KeepsPartitions bool
	// ProgramVersion is empty unless the job is one of "mrmini each". It and SkipRules go
	// into the Manifest.
	ProgramVersion, SkipRules string

	splits []*pb.Split
	kept   []*pb.Kept
}

func (o Options) hasManifest() bool { return o.Overwrite || o.ProgramVersion != "" }

// OptionsOf returns those of a job that has been planned.
func OptionsOf(job *pb.Job) Options {
	settings, err := config.Check(job.GetSpec().GetSettings())
	if err != nil {
		settings = nil
	}
	return Options{
		Job: job.Id, Output: string(job.GetSpec().GetOutput()), Staging: string(job.Staging),
		Overwrite: config.Overwrites(settings), Fingerprint: job.GetSpec().GetFingerprint(),
		KeepsPartitions: config.OverwritePartitions.Get(settings),
		ProgramVersion:  job.GetSpec().GetProgramVersion(), SkipRules: SkipRules(settings),
	}
}

func (o Options) inOutput(name string) string { return storage.Join(o.Output, name) }

// StagingDir returns the value of Job.Staging for a new job. It does no I/O.
func StagingDir(job id.Job, output string) string {
	if storage.IsObjectStore(output) {
		return uploadStagingDir(job.String(), output)
	}
	return storage.Join(hiddenDir(job.String(), output), "attempts")
}

// For returns the Committer that suits the file system of a job's output.
func For(store *storage.Store, job *pb.Job) (Committer, error) {
	output := string(job.GetSpec().GetOutput())
	switch files := store.FSOf(output).(type) {
	case storage.RenameFS:
		return ByRename(files, job), nil
	case storage.UploadFS:
		return uploader{Options: OptionsOf(job), files: files, client: files.Uploader()}, nil
	}
	return nil, fmt.Errorf("%s is on a file system that cannot take a job's output", output)
}

// outcome judges a try to publish by looking, and not by what its calls returned. A change
// can take effect and still report an error, as when its answer is lost, and one from
// before a crash can have done the work already.
func outcome(ctx context.Context, failure error, isInPlace func(context.Context) (bool, error)) error {
	if failure == nil {
		return nil
	}
	if errors.Is(failure, storage.ErrUnavailable) { // looking would only wait again
		return inDoubt(failure)
	}
	if inPlace, err := isInPlace(ctx); inPlace || err != nil {
		return inDoubt(err)
	}
	return failure
}

// inDoubt marks an error, if there is one.
func inDoubt(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrInDoubt, err)
}
