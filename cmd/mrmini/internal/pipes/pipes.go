// Package pipes lets a job read from pipes and print its output.
//
// A task may run many times, and a pipe can be read only once; output is whole or
// absent, and what is printed cannot be taken back. So both go through files, in a
// spool directory that lasts as long as the command:
//
//	.mrmini-pipe-RANDOM/in/N/NAME   the copy of the Nth pipe
//	.mrmini-pipe-RANDOM/out/        the job's output
package pipes

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/fingerprint"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/storage"
)

// Standard is the path that stands for standard input or output.
const Standard = "-"

const (
	dirPrefix = ".mrmini-pipe-"
	// retention is the age at which a spool is taken to be that of a killed command.
	retention = 7 * 24 * time.Hour
)

// descriptorPath matches the paths that mean another file to each process.
var descriptorPath = regexp.MustCompile(`^(/dev/fd|/proc/self/fd)/\d+$`)

// IsStdin reports whether an input path names standard input.
func IsStdin(path string) bool {
	return path == Standard || path == "/dev/stdin" || path == "/dev/fd/0" || path == "/proc/self/fd/0"
}

// IsPipe reports whether an input path names something that only this process can
// read, or that can be read only once.
func IsPipe(path string) bool {
	if IsStdin(path) || descriptorPath.MatchString(path) {
		return true
	}
	info, err := os.Stat(path)
	return err == nil && info.Mode()&fs.ModeNamedPipe != 0
}

// A Spool is the directory of one command.
type Spool struct {
	files  storage.RenameFS
	dir    string
	copies int
}

// NewSpool makes a spool in a directory that every tracker sees. The caller removes it.
func NewSpool(ctx context.Context, files storage.RenameFS, parent string) (*Spool, error) {
	// What cannot be tidied is no reason to fail, and a later command tries again.
	others, _ := files.ReadDir(ctx, parent)
	for _, other := range others {
		_, name := storage.Split(other.Path)
		if other.Dir && strings.HasPrefix(name, dirPrefix) && time.Since(other.Modified) > retention {
			_ = files.RemoveAll(ctx, other.Path)
		}
	}
	s := &Spool{files: files, dir: storage.Join(parent, dirPrefix+rand.Text())}
	if err := files.MkdirAll(ctx, s.InputDir()); err != nil {
		return nil, fmt.Errorf("cannot make a place for piped data: %w", err)
	}
	return s, nil
}

// InputDir returns the directory of the copies, which is empty before the first.
func (s *Spool) InputDir() string { return storage.Join(s.dir, "in") }

// OutputDir returns the path for the output that Print prints.
func (s *Spool) OutputDir() string { return storage.Join(s.dir, "out") }

// Remove removes the spool with all that it holds.
func (s *Spool) Remove(ctx context.Context) error { return s.files.RemoveAll(ctx, s.dir) }

// Copy reads a pipe to its end. The copy keeps the pipe's name, which may tell its format.
func (s *Spool) Copy(ctx context.Context, pipe string, stdin io.Reader) (fingerprint.InputCopy, error) {
	origin, name := pipe, filepath.Base(pipe)
	if IsStdin(pipe) {
		origin, name = "stdin", "stdin"
	}
	dir := storage.Join(s.InputDir(), strconv.Itoa(s.copies))
	s.copies++
	source := readInBackground(ctx, pipe, stdin)
	defer source.Close()
	digest := sha256.New()
	path := storage.Join(dir, name)
	if err := s.write(ctx, path, io.TeeReader(source, digest)); err != nil {
		return fingerprint.InputCopy{}, fmt.Errorf("cannot copy %s: %w", printable.Line(origin), err)
	}
	return fingerprint.InputCopy{Path: path, Origin: origin, SHA256: digest.Sum(nil)}, nil
}

func (s *Spool) write(ctx context.Context, path string, content io.Reader) error {
	dir, _ := storage.Split(path)
	if err := s.files.MkdirAll(ctx, dir); err != nil {
		return err
	}
	file, err := s.files.Create(ctx, path)
	if err != nil {
		return err
	}
	defer file.Abort()
	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	return file.Close()
}

// readInBackground returns a reader of a pipe that gives up when ctx ends. Opening
// or reading the pipe itself cannot be interrupted, so its goroutine is then left to
// end with the process.
func readInBackground(ctx context.Context, pipe string, stdin io.Reader) io.ReadCloser {
	reader, writer := io.Pipe()
	stop := context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	go func() {
		defer stop()
		writer.CloseWithError(readPipe(writer, pipe, stdin))
	}()
	return reader
}

func readPipe(to io.Writer, pipe string, stdin io.Reader) error {
	if IsStdin(pipe) {
		_, err := io.Copy(to, stdin)
		return err
	}
	file, err := os.Open(pipe)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(to, file)
	return err
}
