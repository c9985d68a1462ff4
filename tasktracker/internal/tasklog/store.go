package tasklog

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/tasktracker/internal/localdir"
)

const expiresName = "expires"

// A Store is the logs in a tracker's local directories.
type Store struct {
	dirs      *localdir.Set
	retention time.Duration // for jobs whose own is not known
	log       hclog.Logger

	mu      sync.Mutex
	running map[id.Attempt]*Log
	expiry  map[id.Job]*time.Timer // holds nil for a job whose logs must stay
	closed  bool
}

// NewStore returns a store that knows of no logs yet.
func NewStore(dirs *localdir.Set, retention time.Duration, log hclog.Logger) *Store {
	return &Store{
		dirs: dirs, retention: retention, log: log, running: map[id.Attempt]*Log{}, expiry: map[id.Job]*time.Timer{},
	}
}

func logPath(dir *localdir.Dir, attempt id.Attempt) string {
	return filepath.Join(dir.Logs(attempt.Task.Job), attempt.String())
}

// Create starts an attempt's log, which keeps about limit bytes; 0 is no limit.
func (s *Store) Create(dir *localdir.Dir, attempt id.Attempt, limit int64) (*Log, error) {
	if err := localdir.Mkdir(dir.Logs(attempt.Task.Job)); err != nil {
		return nil, err
	}
	file, err := os.Create(logPath(dir, attempt))
	if err != nil {
		return nil, err
	}
	log := newLog(file, limit, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.running, attempt)
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running[attempt] = log
	return log, nil
}

// Read calls use with an attempt's log as it is now. The error matches
// fs.ErrNotExist if there is none.
func (s *Store) Read(attempt id.Attempt, use func(io.Reader) error) error {
	for _, dir := range s.dirs.Working() {
		file, err := os.Open(logPath(dir, attempt))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		return errors.Join(use(s.content(attempt, file)), file.Close())
	}
	return fs.ErrNotExist
}

func (s *Store) content(attempt id.Attempt, file *os.File) io.Reader {
	s.mu.Lock()
	log := s.running[attempt]
	s.mu.Unlock()
	if log == nil {
		return file
	}
	head, rest := log.snapshot()
	return io.MultiReader(io.LimitReader(file, head), bytes.NewReader(rest))
}

// Keep stops a job's logs from expiring, until Expire. It touches no disk.
func (s *Store) Keep(job id.Job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if timer := s.expiry[job]; timer != nil {
		timer.Stop()
	}
	s.expiry[job] = nil
}

// Expire has a job's logs removed after retention, also if the tracker is
// restarted meanwhile.
func (s *Store) Expire(job id.Job, retention time.Duration) {
	due := time.Now().Add(retention)
	for _, dir := range s.dirs.Working() {
		// This fails where the job has no logs. Elsewhere the default stands in.
		_ = dir.Do(func() error {
			marker := filepath.Join(dir.Logs(job), expiresName)
			return errors.Join(os.WriteFile(marker, nil, 0o600), os.Chtimes(marker, due, due))
		})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.schedule(job, due)
}

// Adopt arranges the expiry of the logs that a directory already holds.
func (s *Store) Adopt(dir *localdir.Dir) error {
	jobs, err := dir.JobsWithLogs()
	for _, job := range jobs {
		due := time.Now().Add(s.retention)
		if marker, err := os.Stat(filepath.Join(dir.Logs(job), expiresName)); err == nil {
			due = marker.ModTime()
		}
		s.mu.Lock()
		if _, known := s.expiry[job]; !known {
			s.schedule(job, due)
		}
		s.mu.Unlock()
	}
	return err
}

func (s *Store) schedule(job id.Job, due time.Time) {
	if !s.closed {
		s.expiry[job] = time.AfterFunc(time.Until(due), func() { s.remove(job) })
	}
}

func (s *Store) remove(job id.Job) {
	s.mu.Lock()
	expired := s.expiry[job] != nil
	if expired {
		delete(s.expiry, job)
	}
	s.mu.Unlock()
	if !expired {
		return
	}
	for _, dir := range s.dirs.Working() {
		if err := dir.Remove(dir.Logs(job)); err != nil {
			s.log.Warn("cannot remove expired logs", "job", job, "error", err)
		}
	}
}

// Close stops logs from expiring.
func (s *Store) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	for _, timer := range s.expiry {
		if timer != nil {
			timer.Stop()
		}
	}
}
