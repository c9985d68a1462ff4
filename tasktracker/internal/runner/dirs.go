package runner

import (
	"os"
	"path/filepath"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/mapred/jobfiles"
	"github.com/mrmini/mrmini/internal/mapred/shuffle"
	"github.com/mrmini/mrmini/internal/mapred/workerproc"
	"github.com/mrmini/mrmini/tasktracker/internal/localdir"
)

// recoverFiles takes over the whole map outputs that an earlier run left in a
// directory, and removes the rest of its jobs' files.
func (r *Runner) recoverFiles(dir *localdir.Dir) {
	jobs, err := dir.Jobs()
	if err != nil {
		r.config.Log.Warn("cannot look for earlier map output", "error", err)
	}
	if len(jobs) > 0 {
		workerproc.RemoveTempLinks(dir.Path)
	}
	for _, name := range jobs {
		r.config.Log.Info("found files of an earlier run", "job", name, "dir", dir.Path)
		r.mu.Lock()
		j := r.job(name)
		r.mu.Unlock()
		entries, _ := os.ReadDir(dir.Job(name)) // What cannot be listed goes when the job is purged.
		for _, entry := range entries {
			path := filepath.Join(dir.Job(name), entry.Name())
			attempt, nameErr := id.ParseAttempt(entry.Name())
			info, statErr := entry.Info()
			if nameErr != nil || statErr != nil || attempt.Task.Job != name || shuffle.Verify(path) != nil {
				r.workFor(j, func() { r.remove(dir, path) })
				continue
			}
			r.mu.Lock()
			j.hold(attempt, output{dir, info.Size()})
			r.mu.Unlock()
		}
	}
}

// adopt returns a directory's cache of shipped files. From its first call on, the
// directory's old logs expire, and its failure is reported.
func (r *Runner) adopt(dir *localdir.Dir) *jobfiles.Cache {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.caches[dir] == nil {
		r.caches[dir] = jobfiles.NewCache(dir.Cache(), config.FileCacheSize.Get(r.config.Settings), r.config.Files)
		dir.OnFailure(func() { r.dropDir(dir) })
		r.work.Go(func() {
			if err := dir.Do(func() error { return r.adoptLogs(dir) }); err != nil {
				r.config.Log.Warn("cannot look for earlier logs", "error", err)
			}
		})
	}
	return r.caches[dir]
}

// dropDir forgets what a failed directory held, and reports its map output as lost.
func (r *Runner) dropDir(dir *localdir.Dir) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.caches, dir)
	for _, j := range r.jobs {
		delete(j.spare, dir)
		for name, held := range j.outputs {
			if held.dir != dir {
				continue
			}
			j.forget(name)
			r.lost = append(r.lost, name.String())
			if a := r.attempts[name]; a != nil {
				a.outputLost = true
			}
		}
	}
	r.notify()
}
