// Package localdir looks after a tracker's local directories: it locks them,
// checks them, takes them out and back, and spreads work over them.
//
// A local directory holds:
//
//	tracker.lock                  locked by the tracker that uses the directory
//	jobs/JOB/ATTEMPT              the output of a successful map
//	jobs/JOB/ATTEMPT.partial      the same, while the map runs
//	jobs/JOB/ATTEMPT.scratch/     a running attempt's spills
//	jobs/JOB/workspace-N/         a working directory with the job's files, and a $TMPDIR
//	logs/JOB/ATTEMPT              an attempt's log
//	logs/JOB/expires              its modification time is when the logs go
//	cache/SHA256                  a shipped file
//
// Files with other names are not ours, and are left alone.
package localdir

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/mrmini/mrmini/internal/mapred/id"
)

const (
	lockName  = "tracker.lock"
	probeName = "tracker.probe"
	jobsName  = "jobs"
	logsName  = "logs"
	cacheName = "cache"
	dirMode   = 0o700
)

// A Dir is a local directory for as long as it works. One that fails and comes
// back is a new Dir, so nothing that was put in a failed Dir is trusted again.
type Dir struct {
	Path string

	disk *disk
	life context.Context
	fail context.CancelCauseFunc
	// used is the bytes of map output held, and expected of running attempts. Free space
	// would not tell apart directories that share a volume.
	used  atomic.Int64
	fills atomic.Int64 // times that it has filled up
}

func newDir(disk *disk) *Dir {
	life, fail := context.WithCancelCause(context.Background())
	return &Dir{Path: disk.path, disk: disk, life: life, fail: fail}
}

// Err says why the directory has failed, or is nil.
func (d *Dir) Err() error { return context.Cause(d.life) }

// OnFailure calls f if the directory fails before stop is called.
func (d *Dir) OnFailure(f func()) (stop func() bool) { return context.AfterFunc(d.life, f) }

// Do runs f, which uses the directory, but waits for it only while the directory
// works: a system call on a dead disk may never return.
func (d *Dir) Do(f func() error) error {
	if err := d.Err(); err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() { done <- f() }()
	select {
	case err := <-done:
		return err
	case <-d.life.Done():
		return d.Err()
	}
}

// Job is where a job's intermediate files lie.
func (d *Dir) Job(job id.Job) string { return filepath.Join(d.Path, jobsName, job.String()) }

// Output is where a successful map's output lies.
func (d *Dir) Output(attempt id.Attempt) string {
	return filepath.Join(d.Job(attempt.Task.Job), attempt.String())
}

// PartialOutput is where a running map writes its output.
func (d *Dir) PartialOutput(attempt id.Attempt) string { return d.Output(attempt) + ".partial" }

// Scratch is a running attempt's own directory.
func (d *Dir) Scratch(attempt id.Attempt) string { return d.Output(attempt) + ".scratch" }

// Logs is where a job's logs lie.
func (d *Dir) Logs(job id.Job) string { return filepath.Join(d.Path, logsName, job.String()) }

// Log is where an attempt's log lies.
func (d *Dir) Log(attempt id.Attempt) string {
	return filepath.Join(d.Logs(attempt.Task.Job), attempt.String())
}

// Cache is where shipped files are cached.
func (d *Dir) Cache() string { return filepath.Join(d.Path, cacheName) }

// Jobs lists the jobs that have intermediate files here.
func (d *Dir) Jobs() ([]id.Job, error) { return jobsIn(filepath.Join(d.Path, jobsName)) }

// JobsWithLogs lists the jobs that have logs here.
func (d *Dir) JobsWithLogs() ([]id.Job, error) { return jobsIn(filepath.Join(d.Path, logsName)) }

func jobsIn(path string) ([]id.Job, error) {
	entries, err := os.ReadDir(path)
	var jobs []id.Job
	for _, entry := range entries {
		if job, err := id.ParseJob(entry.Name()); err == nil {
			jobs = append(jobs, job)
		}
	}
	return jobs, err
}

// Mkdir makes a directory unless it exists. It makes no parents, so a local
// directory that has vanished with its disk is not made again on another.
func Mkdir(path string) error {
	if err := os.Mkdir(path, dirMode); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// Remove removes a file or a tree in the directory, also one that a task has
// made read-only.
func (d *Dir) Remove(path string) error { return d.Do(func() error { return forceRemove(path) }) }

func forceRemove(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	// What these calls cannot mend, the second removal reports.
	_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, dirMode)
		}
		return nil
	})
	return os.RemoveAll(path)
}
