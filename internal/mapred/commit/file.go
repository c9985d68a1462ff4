package commit

import (
	"cmp"
	"crypto/sha256"
	"hash"
	"io"
	"sync"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A File is a file that an attempt is staging.
type File interface {
	io.Writer
	// Finish makes the file durable, and returns its entry for the attempt's result.
	Finish() (*pb.StagedFile, error)
	// Abort gives the file up. After Finish it does nothing.
	Abort()
}

// A stagedFile is the File of both committers, which say where it goes and how it ends.
type stagedFile struct {
	out    io.Writer
	finish func(*pb.StagedFile) error // which may add to the entry
	abort  func()

	entry  *pb.StagedFile
	digest hash.Hash // nil unless the output gets a Manifest
}

func (o Options) newFile(name string, out io.Writer, finish func(*pb.StagedFile) error, abort func()) File {
	file := &stagedFile{out: out, finish: finish, abort: abort, entry: &pb.StagedFile{Name: []byte(name)}}
	if o.hasManifest() {
		file.digest = sha256.New()
		file.out = io.MultiWriter(out, file.digest)
	}
	return file
}

func (f *stagedFile) Write(p []byte) (int, error) {
	n, err := f.out.Write(p)
	f.entry.Size += int64(n)
	return n, err
}

func (f *stagedFile) Finish() (*pb.StagedFile, error) {
	if err := f.finish(f.entry); err != nil {
		return nil, err
	}
	f.abort = func() {}
	if f.digest != nil {
		f.entry.Sha256 = f.digest.Sum(nil)
	}
	return f.entry, nil
}

func (f *stagedFile) Abort() { f.abort() }

type abortable interface{ Abort() }

// createAll creates something for each name, side by side. After an error none is left.
func createAll[T abortable](names []string, create func(i int, name string) (T, error)) ([]T, error) {
	all, failures := make([]T, len(names)), make([]error, len(names))
	var creating sync.WaitGroup
	for i, name := range names {
		creating.Go(func() { all[i], failures[i] = create(i, name) })
	}
	creating.Wait()
	var created []T
	for i, one := range all {
		if failures[i] == nil {
			created = append(created, one)
		}
	}
	if err := cmp.Or(failures...); err != nil {
		AbortAll(created)
		return nil, err
	}
	return created, nil
}

// AbortAll aborts some files side by side.
func AbortAll[T abortable](files []T) {
	var aborting sync.WaitGroup
	for _, file := range files {
		aborting.Go(file.Abort)
	}
	aborting.Wait()
}
