package sim

import (
	"context"
	"fmt"
	"syscall"

	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/mapred/storage/memfs"
)

const (
	stagingPrefix = "/data/.mrmini-"
	// lostByte fills a file whose data is lost.
	lostByte = '?'
)

var errOutage = fmt.Errorf("%w: the NameNode is down", storage.ErrUnavailable)

// A faultyFS is the shared storage as the JobTracker meets it. Its reads fail
// here, and its changes through the hook: before they take effect, or after.
type faultyFS struct {
	*memfs.FS
	w *world
}

// trouble returns the error of one call, or nil. It may begin an outage, so that
// outages strike between any two calls of a step.
func (f faultyFS) trouble() error {
	w := f.w
	if w.outages == 0 && !w.calm && w.weather.has(storageOutage) && w.oneIn(25) {
		w.log("fault: %s, in mid-step", storageOutage)
		w.weather.cures = append(w.weather.cures, cure{w.now.Add(w.duration(expiry)), raise(&w.outages)})
	}
	switch {
	case w.outages > 0:
		return errOutage
	case !w.calm && w.weather.has(outputDiskFull) && w.oneIn(25):
		return syscall.ENOSPC
	}
	return nil
}

func (f faultyFS) Stat(ctx context.Context, path string) (storage.Info, error) {
	if err := f.trouble(); err != nil {
		return storage.Info{}, err
	}
	return f.FS.Stat(ctx, path)
}

func (f faultyFS) ReadDir(ctx context.Context, path string) ([]storage.Info, error) {
	if err := f.trouble(); err != nil {
		return nil, err
	}
	return f.FS.ReadDir(ctx, path)
}

func (f faultyFS) Open(ctx context.Context, path string) (storage.File, error) {
	if err := f.trouble(); err != nil {
		return nil, err
	}
	if content, _ := f.ReadFile(path); len(content) > 0 && content[0] == lostByte {
		return nil, storage.ErrCorrupt
	}
	return f.FS.Open(ctx, path)
}
