package commit

import (
	"context"
	"fmt"

	"github.com/mrmini/mrmini/internal/mapred/storage"
)

// A Fence returns an error unless this JobTracker still leads.
//
// A deposed leader can still make one late change, if it was frozen between the answer and
// the change. A repeated rename is harmless, or fails the job and leaves the output as it
// was. A late request to an object store could delete a later job's _SUCCESS: see
// multipart_write.go for what prevents that.
type Fence func(context.Context) error

// ask marks an error so that the step is held up, and does not fail. A nil Fence allows all.
func (f Fence) ask(ctx context.Context) error {
	if f == nil {
		return nil
	}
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

func (r renamer) Fenced(fence Fence) Committer {
	r.files, r.fence = fencedFS{r.files, r.files, fence}, fence
	return r
}

// Fenced has the client ask, since that repeats requests by itself.
func (u uploader) Fenced(fence Fence) Committer {
	u.client, u.fenced = u.client.Guarded(fence.ask), true
	return u
}

// A fencedFS inherits only the methods that read, so that a new way to write cannot
// be left out.
type fencedFS struct {
	storage.FS
	files storage.RenameFS
	fence Fence
}

func (f fencedFS) SyncDir(ctx context.Context, path string) error { return f.files.SyncDir(ctx, path) }

func (f fencedFS) Create(ctx context.Context, path string) (storage.Writer, error) {
	if err := f.fence.ask(ctx); err != nil {
		return nil, err
	}
	return f.files.Create(ctx, path)
}

func (f fencedFS) MkdirAll(ctx context.Context, path string) error {
	return f.fence.then(ctx, func() error { return f.files.MkdirAll(ctx, path) })
}

func (f fencedFS) Rename(ctx context.Context, from, to string) error {
	return f.fence.then(ctx, func() error { return f.files.Rename(ctx, from, to) })
}

func (f fencedFS) Replace(ctx context.Context, from, to, aside string) error {
	return f.fence.then(ctx, func() error { return f.files.Replace(ctx, from, to, aside) })
}

func (f fencedFS) RemoveAll(ctx context.Context, path string) error {
	return f.fence.then(ctx, func() error { return f.files.RemoveAll(ctx, path) })
}
