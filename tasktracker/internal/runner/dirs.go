package runner

import (
	"maps"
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
		outputs, leftovers := sortOut(dir, name)
		r.config.Log.Info("found files of an earlier run", "job", name, "dir", dir.Path, "outputs", len(outputs))
		r.mu.Lock()
		j := r.job(name)
		for attempt, size := range outputs {
			j.hold(attempt, output{dir, size})
		}
		r.mu.Unlock()
		r.workFor(j, func() {
			for _, path := range leftovers {
				r.remove(dir, path)
			}
		})
	}
}

// sortOut returns the sizes of a job's whole outputs, and its other paths. What
// cannot be listed goes when the job is purged.
func sortOut(dir *localdir.Dir, job id.Job) (outputs map[id.Attempt]int64, leftovers []string) {
	outputs = map[id.Attempt]int64{}
	entries, _ := os.ReadDir(dir.Job(job))
	for _, entry := range entries {
		path := filepath.Join(dir.Job(job), entry.Name())
		attempt, nameErr := id.ParseAttempt(entry.Name())
		info, statErr := entry.Info()
		if nameErr == nil && statErr == nil && attempt.Task.Job == job && shuffle.Verify(path) == nil {
			outputs[attempt] = info.Size()
		} else {
			leftovers = append(leftovers, path)
		}
	}
	return outputs, leftovers
}

// watchDirs follows the local directories as they fail and come back.
func (r *Runner) watchDirs() {
	known := map[*localdir.Dir]bool{}
	for {
		maps.DeleteFunc(known, hasFailed)
		for _, dir := range r.config.Dirs.Working() {
			if !known[dir] {
				known[dir] = true
				r.work.Go(func() { r.adoptLogs(dir) })
			}
		}
		select {
		case <-r.config.Dirs.Changed():
			r.dropFailedDirs()
		case <-r.closing:
			return
		}
	}
}

func hasFailed[V any](dir *localdir.Dir, _ V) bool { return dir.Err() != nil }

func (r *Runner) adoptLogs(dir *localdir.Dir) {
	if err := dir.Do(func() error { return r.config.Logs.Adopt(dir) }); err != nil {
		r.config.Log.Warn("cannot look for earlier logs", "error", err)
	}
}

func (r *Runner) dropFailedDirs() {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.caches, hasFailed)
	for _, j := range r.jobs {
		maps.DeleteFunc(j.spare, hasFailed)
		for name, held := range j.outputs {
			if held.dir.Err() == nil {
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

func (r *Runner) cache(dir *localdir.Dir) *jobfiles.Cache {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.caches[dir] == nil {
		r.caches[dir] = jobfiles.NewCache(dir.Cache(), config.FileCacheSize.Get(r.config.Settings), r.config.Files)
	}
	return r.caches[dir]
}
