package commit

import (
	"context"
	"fmt"

	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/mapred/storage/s3"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A Fence returns an error unless this JobTracker still leads.
//
// One that is frozen just after an answer makes that one change late. Its successor
// makes the same changes. A renamer's late change does nothing, or at worst fails the job
// and leaves the output as it was. For an uploader's, see multipart_change.go.
type Fence func(context.Context) error

func (r renamer) Fenced(fence Fence) Committer {
	r.files = fencedFS{r.files, r.files, fence}
	return r
}

func (u uploader) Fenced(fence Fence) Committer {
	u.fenced = true
	return fencedUploader{u, fence}
}

// ask marks an error so that the step is held up, and does not fail.
func (f Fence) ask(ctx context.Context) error {
	if err := f(ctx); err != nil {
		return fmt.Errorf("%w: %w", storage.ErrUnavailable, err)
	}
	return nil
}

// then makes a change if the fence allows it.
func (f Fence) then(ctx context.Context, change func() error) error {
	if err := f.ask(ctx); err != nil {
		return err
	}
	return change()
}

// fencedUploader has the S3 client ask, since that repeats requests by itself.
type fencedUploader struct {
	committer uploader
	fence     Fence
}

func (f fencedUploader) Fenced(fence Fence) Committer { return f.committer.Fenced(fence) }

func (f fencedUploader) Prepare(ctx context.Context) error {
	return f.committer.Prepare(s3.Guarded(ctx, f.fence.ask))
}

func (f fencedUploader) Check(ctx context.Context) error { return f.committer.Check(ctx) }

func (f fencedUploader) Verify(ctx context.Context, winners []*pb.Attempt, readAll bool) error {
	return f.committer.Verify(ctx, winners, readAll)
}

func (f fencedUploader) Publish(ctx context.Context, winners []*pb.Attempt) error {
	return f.committer.Publish(s3.Guarded(ctx, f.fence.ask), winners)
}

func (f fencedUploader) CleanUp(ctx context.Context) error {
	return f.committer.CleanUp(s3.Guarded(ctx, f.fence.ask))
}

func (f fencedUploader) Create(ctx context.Context, attempt string, n int, name string) (File, error) {
	return f.committer.Create(s3.Guarded(ctx, f.fence.ask), attempt, n, name)
}

func (f fencedUploader) Discard(ctx context.Context, attempt string, known []*pb.StagedFile) error {
	return f.committer.Discard(s3.Guarded(ctx, f.fence.ask), attempt, known)
}

// A fencedFS inherits only the methods that read, so that a new way to write cannot
// be left out.
type fencedFS struct {
	storage.FS
	files storage.RenameFS
	fence Fence
}

func (f fencedFS) SyncDir(ctx context.Context, path string) error { return f.files.SyncDir(ctx, path) }

func (f fencedFS) Replace(ctx context.Context, from, to, aside string) error {
	return f.fence.then(ctx, func() error { return f.files.Replace(ctx, from, to, aside) })
}

func (f fencedFS) Create(ctx context.Context, path string) (writer storage.Writer, err error) {
	err = f.fence.then(ctx, func() error {
		writer, err = f.files.Create(ctx, path)
		return err
	})
	return writer, err
}

func (f fencedFS) MkdirAll(ctx context.Context, path string) error {
	return f.fence.then(ctx, func() error { return f.files.MkdirAll(ctx, path) })
}

func (f fencedFS) Rename(ctx context.Context, from, to string) error {
	return f.fence.then(ctx, func() error { return f.files.Rename(ctx, from, to) })
}

func (f fencedFS) RemoveAll(ctx context.Context, path string) error {
	return f.fence.then(ctx, func() error { return f.files.RemoveAll(ctx, path) })
}
