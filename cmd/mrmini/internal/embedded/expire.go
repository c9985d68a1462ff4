package embedded

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

const (
	// retention is how long a state directory is kept after its last use.
	retention = 7 * 24 * time.Hour
	// mostExpired bounds what one run spends on what others have left.
	mostExpired = 16
)

// expire removes state directories that have gone unused, and frees the work whose time is up. What
// it cannot remove is no reason to fail the run in hand, and is tried again by a later one.
func expire(ctx context.Context) {
	dirs, _ := allDirs()
	removed := 0
	for _, dir := range dirs {
		info, err := os.Stat(string(dir))
		if err != nil || removed == mostExpired {
			continue
		}
		job := dir.workHolder()
		until := job.GetResumableUntilMs()
		if job != nil && isRunning(job) { // If the lock is free, it was interrupted.
			until = info.ModTime().Add(config.ResumeRetention.Get(dir.settings())).UnixMilli()
		}
		isUnused, isKept := time.Since(info.ModTime()) >= retention, until > time.Now().UnixMilli()
		if isKept || !isUnused && until == 0 {
			continue
		}
		if lock, _ := dir.tryLock(); lock != nil {
			dir.freeWork(ctx)
			if ctx.Err() == nil && (!isUnused || dir.remove() == nil) {
				removed++
			}
			lock.Close()
		}
	}
}

// workHolder returns the job that holds work, if one is recorded.
func (d stateDir) workHolder() *pb.JobStatus {
	if exists(d.path(unfinishedFile)) {
		for _, job := range d.jobs() {
			if holdsWork(job) {
				return job
			}
		}
	}
	return nil
}

// freeWork has the JobTracker of a locked directory end and remove the jobs that hold work, as far
// as its journal can still be read.
func (d stateDir) freeWork(ctx context.Context) {
	if !exists(d.path(unfinishedFile)) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, settleTimeout)
	defer cancel()
	daemons, err := startDaemons(ctx, d, loopback, 0, killJobs)
	if err != nil {
		return
	}
	jobs, _ := daemons.client.Jobs(ctx)
	for _, job := range jobs {
		if ended, err := daemons.client.Watch(ctx, &client.Watch{Job: job.Id}); err == nil && holdsWork(ended) {
			_ = daemons.client.Remove(ctx, job.Id)
		}
	}
	_ = daemons.close()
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
