package engine

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/id"
	"github.com/mrmini/mrmini/internal/mapred/shuffle"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// Bounds on what a task's reports carry, in bytes and in warnings.
const (
	longestStatus  = 1 << 10
	longestMessage = 2 << 10
	mostWarnings   = 16
)

// A Task is the surroundings of one call of a Program. Whatever the call gives
// to it counts only if the call's output is kept. Its methods are safe for
// concurrent use, and its fields, but for User, are read-only.
type Task struct {
	Job     *pb.Job
	Attempt id.Attempt
	// Slot is a number that no other attempt on the tracker has.
	Slot int
	Options
	// Access leads to the cluster. It is nil for a call outside one.
	Access *pb.Access
	// ScratchDirs are for spills, to be used in turn.
	ScratchDirs []string
	// Log takes what the user's program prints on stderr.
	Log io.Writer
	// User is for a program that counts from one goroutine. Others call Count.
	User Counters

	// SaveStdout, if set, takes a copy of what a mapper prints. See TakeSaved.
	SaveStdout io.Writer

	ctx   context.Context
	gauge *gauge
	store *storage.Store // nil outside a cluster
	saved map[string]savedFile

	mu        sync.Mutex
	standard  pb.Counters
	status    string
	notices   []*pb.Notice
	sideFiles []sideFile
	tempDirs  []string
}

type sideFile struct{ name, path string }

// Context ends when the call should give up.
func (t *Task) Context() context.Context { return t.ctx }

// IsOnThisHost reports whether a program can open an input file by its path.
func (t *Task) IsOnThisHost(path string) bool {
	return storage.IsLocal(path) && (t.store == nil || !t.store.IsLent(path))
}

// Progress says that the program is not stuck. Reading, writing, counting and
// setting a status imply it. It is cheap enough to call for every record.
func (t *Task) Progress() { t.gauge.ticks++ }

// SetStatus sets the text that is shown beside the running attempt.
func (t *Task) SetStatus(status string) {
	t.Progress()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.status = printable.Short(status, longestStatus)
}

// Add adds n to a standard counter. It takes a lock, so add totals.
func (t *Task) Add(counter pb.StandardCounter, n int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.standard.Add(counter, n)
}

// Count is User.Add under a lock.
func (t *Task) Count(group, name string, n int64) error {
	t.Progress()
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.User.Add(group, name, n)
}

// Warn tells the user something although the attempt succeeds. A job shows
// each text once.
func (t *Task) Warn(text string) { t.WarnOnce(printable.Short(text, longestMessage), text) }

// WarnOnce is Warn for what many tasks may say in different words. A job shows
// only the first text of each topic, which is a short fixed name.
func (t *Task) WarnOnce(topic, text string) {
	notice := &pb.Notice{Topic: topic, Text: printable.Short(text, longestMessage)}
	t.mu.Lock()
	defer t.mu.Unlock()
	known := slices.ContainsFunc(t.notices, func(other *pb.Notice) bool { return other.Topic == topic })
	if !known && len(t.notices) < mostWarnings {
		t.notices = append(t.notices, notice)
	}
}

// TempDir makes an empty directory, which the engine removes after the call. It is in
// the worker's $TMPDIR, so its path is short.
func (t *Task) TempDir() (string, error) {
	dir := t.TempPath()
	return dir, os.Mkdir(dir, 0o700)
}

// TempPath is TempDir for a path at which the caller is to put something.
func (t *Task) TempPath() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	path := filepath.Join(os.TempDir(), rand.Text()[:10])
	t.tempDirs = append(t.tempDirs, path)
	return path
}

// NewSorter returns a Sorter that spills to ScratchDirs and shows its progress.
func (t *Task) NewSorter(partitions int, memory int64) *shuffle.Sorter {
	return shuffle.NewSorter(shuffle.SorterConfig{
		Partitions: partitions, Memory: memory, Dirs: t.ScratchDirs, Activity: t.Progress,
		Compress: t.Job.GetCompressMapOutput(),
	})
}

// Publish asks for the local file at path, which may be in a TempDir, to appear
// in the job's output under a relative name. It is read after the call.
func (t *Task) Publish(name, path string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sideFiles = append(t.sideFiles, sideFile{name, path})
}

// SideFileClash is the error for a name that two starts of a task's commands have both given to a
// file. It takes what each was started for.
func SideFileClash(name, first, second string) error {
	return &UserError{
		Err: fmt.Errorf("a side file named %s was written for both %s and %s",
			printable.Line(name), printable.Line(first), printable.Line(second)),
		Hint:     "give each a name of its own; for one output from each input file, use 'mrmini each'",
		FailsJob: true,
	}
}

func (t *Task) removeTempDirs() {
	for _, dir := range t.tempDirs {
		os.RemoveAll(dir) // The tracker removes what this cannot.
	}
}

func (t *Task) currentStatus() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.status
}

// counters returns the counters of a call that has ended.
func (t *Task) counters() *pb.Counters {
	return &pb.Counters{Standard: t.standard.Standard, User: t.User.list()}
}
