package embedded

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"syscall"

	"github.com/mrmini/mrmini/internal/base/diskspace"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/storage"
)

// No JobTracker runs for the work that other runs have kept, so a run that is short of room frees it.

// disksOf returns a path on each device that a run with some settings writes to.
func (d stateDir) disksOf(settings config.Settings, output []byte) map[uint64]string {
	disks := map[uint64]string{}
	for _, path := range append(config.LocalDirs.Get(settings), string(d), string(output)) {
		for storage.IsLocal(path) && !exists(path) {
			path = filepath.Dir(path)
		}
		if info, err := os.Stat(path); err == nil {
			disks[uint64(info.Sys().(*syscall.Stat_t).Dev)] = path //nolint:unconvert // Dev is narrower on macOS
		}
	}
	return disks
}

// makeRoom frees the work of other runs on the disks of this one that are nearly full, and
// reports whether there was any. With own, it also frees that of this run's directory, whose
// daemons must not be running.
func (r *Run) makeRoom(ctx context.Context, own bool) (freed bool) {
	// Twice the least that a tracker needs, so that mostly no task meets a full disk.
	enough := max(2*config.LocalDirMinSpace.Get(r.settings), 1<<20)
	short := r.dir.disksOf(r.settings, r.output)
	maps.DeleteFunc(short, func(_ uint64, path string) bool {
		free, err := diskspace.Free(path)
		return err != nil || free >= enough
	})
	if len(short) == 0 {
		return false
	}
	dirs, _ := allDirs()
	for _, dir := range dirs {
		job := dir.workHolder()
		if job == nil || dir == r.dir && !own {
			continue
		}
		shared := dir.disksOf(dir.settings(), job.Output)
		maps.DeleteFunc(shared, func(device uint64, _ string) bool { return short[device] == "" })
		lock, _ := dir.tryLock()
		if len(shared) > 0 && (lock != nil || dir == r.dir) {
			dir.freeWork(ctx)
			if dir.workHolder() == nil {
				r.warn("a disk is nearly full, so the work that " + job.Id + " kept for " + string(job.Output) + " was removed")
				freed = true
			}
		}
		lock.Close()
	}
	return freed
}
