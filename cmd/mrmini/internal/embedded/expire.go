package embedded

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/mrmini/mrmini/internal/config"
)

const (
	// retention is how long a state directory is kept after its last use.
	retention = 7 * 24 * time.Hour
	// mostExpired bounds what one run spends on what others have left.
	mostExpired = 16
)

// expire removes state directories that have gone unused, with the staged
// output of their interrupted jobs. What it cannot remove is no reason to fail
// the run in hand, and is tried again by a later one.
func expire(ctx context.Context) {
	dirs, _ := allDirs()
	removed := 0
	for _, dir := range dirs {
		if info, err := os.Stat(string(dir)); err != nil || time.Since(info.ModTime()) < retention {
			continue
		}
		if lock, _ := dir.tryLock(); lock != nil {
			dir.discardJobs(ctx)
			if ctx.Err() == nil && dir.remove() == nil {
				removed++
			}
			lock.Close()
		}
		if removed == mostExpired {
			return
		}
	}
}

// discardJobs has the JobTracker clean up after an interrupted job, as far as
// its journal can still be read.
func (d stateDir) discardJobs(ctx context.Context) {
	if !exists(d.path(unfinishedFile)) {
		return
	}
	if daemons, err := startDaemons(ctx, d, 0, killJobs); err == nil {
		_ = daemons.stop()
	}
}

func (d stateDir) remove() error {
	if err := d.removeLocalDirs(nil); err != nil {
		return err
	}
	return os.RemoveAll(string(d))
}

// removeLocalDirs removes those of the tracker's directories that the next
// settings do not have.
func (d stateDir) removeLocalDirs(next config.Settings) (err error) {
	for _, dir := range config.LocalDirs.Get(d.settings()) {
		if exists(dir) && !slices.Contains(config.LocalDirs.Get(next), dir) {
			err = errors.Join(err, os.RemoveAll(dir))
		}
	}
	return err
}
