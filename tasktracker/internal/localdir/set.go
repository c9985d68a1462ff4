package localdir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/base/sleep"
	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A Set is a tracker's local directories. No method but Open and Close touches
// a disk, so a hung disk cannot hold up a heartbeat.
type Set struct {
	minFree   int64
	timeout   time.Duration
	leastUsed bool
	log       hclog.Logger
	disks     []*disk
	changed   func()
	closed    context.Context
	shutDown  context.CancelFunc

	mu   sync.Mutex
	turn [2]int // by id.Kind: the index of the disk after the last home
}

// A disk is a configured path, through all its failures and returns.
type disk struct {
	set  *Set
	path string

	checking   sync.Mutex // held through a check, and guards the next two
	lock       *os.File
	identities map[string]fs.FileInfo // what must not be replaced, by path

	// Guarded by set.mu.
	dir     *Dir // the latest, which may have failed
	free    int64
	problem error // why it takes no new files
}

// Open creates, locks and checks the directories that the settings name. One
// that does not work is left out until it does. changed, which must not block, is
// called when a directory fails, fills or comes back.
func Open(settings config.Settings, log hclog.Logger, changed func()) (*Set, error) {
	s := &Set{
		minFree:   config.LocalDirMinSpace.Get(settings),
		timeout:   config.LocalDirTimeout.Get(settings),
		leastUsed: config.LocalDirPolicy.Get(settings) == "least-used",
		log:       log,
		changed:   changed,
	}
	for _, path := range config.LocalDirs.Get(settings) {
		path, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		d := &disk{set: s, path: path}
		d.dir = newDir(d)
		s.disks = append(s.disks, d)
	}
	if len(s.disks) == 0 {
		return nil, fmt.Errorf("a tracker needs a local directory: set %s", config.LocalDirs.Name)
	}
	s.closed, s.shutDown = context.WithCancel(context.Background())
	for _, dir := range s.Working() {
		_ = dir.Do(func() error {
			defer dir.disk.failUnlessQuick().Stop()
			return os.MkdirAll(dir.Path, dirMode) // If this fails, so does the check.
		})
		if err := dir.check(); errors.Is(err, errInUse) {
			s.Close()
			return nil, fmt.Errorf("%w: give each tracker directories of its own in %s", err, config.LocalDirs.Name)
		}
		go dir.disk.watch(config.LocalDirCheckInterval.Get(settings))
	}
	return s, nil
}

// check returns Err once a new check has ended, or the directory has failed.
func (d *Dir) check() error {
	return d.Do(func() error {
		d.disk.check()
		return d.Err()
	})
}

// Close unlocks the directories. It does not wait for those that hang.
func (s *Set) Close() {
	s.shutDown()
	for _, dir := range s.Working() {
		_ = dir.check()
	}
}

func (d *disk) watch(interval time.Duration) {
	for d.set.closed.Err() == nil {
		_ = sleep.For(d.set.closed, interval)
		d.check()
	}
}

func (d *disk) failUnlessQuick() *time.Timer {
	return time.AfterFunc(d.set.timeout, func() {
		d.set.failed(d, fmt.Errorf("it has not answered for %v", d.set.timeout))
	})
}

// check probes the disk and records the outcome. After Close it only unlocks.
func (d *disk) check() {
	d.checking.Lock()
	defer d.checking.Unlock()
	if d.set.closed.Err() != nil {
		d.unlock()
		return
	}
	d.set.mu.Lock()
	dir := d.dir
	d.set.mu.Unlock()

	timer := d.failUnlessQuick()
	free, err := d.probe()
	timer.Stop()
	if err == nil && dir.Err() != nil {
		dir = newDir(d)
		err = dir.removeJobs()
	}
	if err != nil {
		d.unlock()
		d.set.failed(d, err)
		return
	}
	d.set.works(dir, free)
}

// removeJobs clears a directory that comes back: its output was reported lost,
// and jobs have ended without it.
func (d *Dir) removeJobs() error {
	jobs, err := d.Jobs()
	for _, job := range jobs {
		err = errors.Join(err, forceRemove(d.Job(job)))
	}
	return err
}

func (s *Set) failed(d *disk, cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	d.dir.fail(fmt.Errorf("local directory %s has failed: %w", d.path, cause)) // The first cause stays.
	d.free = 0
	s.setProblem(d, cause)
}

func (s *Set) works(dir *Dir, free int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if dir.Err() != nil {
		return // The answer came too late.
	}
	d := dir.disk
	d.dir, d.free = dir, free
	if free > 0 && free >= s.minFree {
		s.setProblem(d, nil)
		return
	}
	if d.problem == nil {
		dir.fills.Add(1)
	}
	s.setProblem(d, fmt.Errorf("it is full: it needs more free space than %s, which is %d MiB",
		config.LocalDirMinSpace.Name, s.minFree>>20))
}

func (s *Set) setProblem(d *disk, problem error) {
	if fmt.Sprint(problem) == fmt.Sprint(d.problem) {
		return
	}
	d.problem = problem
	if problem != nil {
		s.log.Warn("local directory taken out", "dir", d.path, "reason", problem)
	} else {
		s.log.Info("local directory is back", "dir", d.path)
	}
	s.changed()
}

// Working returns the directories that can be read. Some may be full.
func (s *Set) Working() []*Dir {
	s.mu.Lock()
	defer s.mu.Unlock()
	var dirs []*Dir
	for _, d := range s.disks {
		if d.dir.Err() == nil {
			dirs = append(dirs, d.dir)
		}
	}
	return dirs
}

// Status describes each directory. The error says why, if none takes new files.
func (s *Set) Status() ([]*pb.LocalDir, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var dirs []*pb.LocalDir
	for _, d := range s.disks {
		status := &pb.LocalDir{Path: printable.Line(d.path), FreeBytes: d.free}
		if d.problem != nil {
			status.Problem, status.Full = printable.Line(d.problem.Error()), d.dir.Err() == nil
		}
		dirs = append(dirs, status)
	}
	return dirs, s.noneUsable()
}

func (s *Set) noneUsable() error {
	var problems []string
	for _, d := range s.disks {
		if d.problem == nil {
			return nil
		}
		problems = append(problems, fmt.Sprintf("%s: %v", d.path, d.problem))
	}
	return fmt.Errorf("no local directory is usable (%s)", strings.Join(problems, "; "))
}
