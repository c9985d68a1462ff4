package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/mrmini/mrmini/internal/mapred/commit"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// mostFinishing bounds the bytes of the files that are finished in the background. A
// store's writer may hold them in memory.
const mostFinishing = 16 << 20

// A fileQueue takes an attempt's files through the job's committer. To create a file and to
// finish one each wait for a disk or a store, so it does both for several at a time.
type fileQueue struct {
	runner *runner
	// expected holds the names of the next files, as far as they are known.
	expected []string

	// A file moves through these in turn, and keeps its order.
	created        []commit.File
	finishing      []*finishingFile
	finishingBytes int
	files          []*pb.StagedFile
}

type finishingFile struct {
	size   int
	done   chan struct{}
	staged *pb.StagedFile
	err    error
}

func (q *fileQueue) meter() *meter {
	return q.runner.fs.meterOf(string(q.runner.launch.Job.Spec.Output))
}

// next returns the next file, which the caller must abort or give to finish before it takes another.
func (q *fileQueue) next(ctx context.Context, name string) (_ commit.File, err error) {
	if len(q.expected) == 0 {
		q.expected = []string{name}
	} else if q.expected[0] != name {
		panic("engine: " + name + " is staged in the place of " + q.expected[0])
	}
	if r := q.runner; len(q.created) == 0 {
		defer q.meter().begin()()
		names := q.expected[:min(len(q.expected), r.committer.FilesAtOnce())]
		q.created, err = r.committer.Create(ctx, r.launch.Attempt, len(q.files)+len(q.finishing), names...)
		if errors.Is(err, commit.ErrNotShared) {
			err = fmt.Errorf("%s %w", r.assignment.Tracker, err)
		}
		if err != nil {
			return nil, err
		}
	}
	file := q.created[0]
	q.expected, q.created = q.expected[1:], q.created[1:]
	return file, nil
}

// finish may return the error of an earlier file, and leave that of this one to a later call.
func (q *fileQueue) finish(file commit.File, size int) (err error) {
	f := &finishingFile{size: size, done: make(chan struct{})}
	q.finishing, q.finishingBytes = append(q.finishing, f), q.finishingBytes+size
	go func() {
		defer close(f.done)
		defer file.Abort()
		f.staged, f.err = file.Finish()
	}()
	for err == nil && (len(q.finishing) > q.runner.committer.FilesAtOnce() || q.finishingBytes > mostFinishing) {
		err = q.waitForOldest()
	}
	return err
}

// waitForOldest needs no deadline beside those of the store.
func (q *fileQueue) waitForOldest() error {
	defer q.meter().begin()()
	f := q.finishing[0]
	<-f.done
	q.finishing, q.finishingBytes, q.files = q.finishing[1:], q.finishingBytes-f.size, append(q.files, f.staged)
	return f.err
}

// wait ends all work on files, also after an error. Unless it fails, files then lists them.
func (q *fileQueue) wait() (err error) {
	commit.AbortAll(q.created)
	q.expected, q.created = nil, nil
	for len(q.finishing) > 0 {
		err = cmp.Or(err, q.waitForOldest())
	}
	return err
}
