package storage_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/mrmini/mrmini/internal/storage"
	"github.com/mrmini/mrmini/internal/storage/memfs"
)

// A subject is a directory of a file system under test.
type subject struct {
	*testing.T
	fsys storage.FS
	root string
}

func (s subject) path(name string) string { return storage.Join(s.root, name) }

func (s subject) must(errs ...error) {
	s.Helper()
	if err := errors.Join(errs...); err != nil {
		s.Fatal(err)
	}
}

func (s subject) refuses(err, want error, name string) {
	s.Helper()
	if !errors.Is(err, want) || !strings.Contains(err.Error(), s.path(name)) {
		s.Errorf("got %v, want %q for %s", err, want, s.path(name))
	}
}

func (s subject) create(name string, data []byte) storage.Writer {
	s.Helper()
	writer, err := s.fsys.Create(s.Context(), s.path(name))
	s.must(err)
	s.Cleanup(writer.Abort)
	_, err = writer.Write(data)
	s.must(err)
	return writer
}

// holds compares the entries of a directory with want, which are name:size or name/.
func (s subject) holds(dir string, want ...string) {
	s.Helper()
	entries, err := s.fsys.ReadDir(s.Context(), s.path(dir))
	s.must(err)
	var got []string
	for _, entry := range entries {
		name, suffix := strings.TrimPrefix(entry.Path, s.path(dir)+"/"), fmt.Sprint(":", entry.Size)
		if entry.Dir {
			suffix = "/"
		}
		got = append(got, name+suffix)
	}
	if !slices.Equal(got, want) {
		s.Errorf("%s holds %q, want %q", dir, got, want)
	}
}

// checkContract holds a file system to the comments on storage.FS.
func checkContract(t *testing.T, fsys storage.FS, root string) {
	for name, check := range map[string]func(subject){"read": checkRead, "create": checkCreate, "rename": checkRename} {
		t.Run(name, func(t *testing.T) {
			s := subject{t, fsys, storage.Join(root, name)}
			s.must(fsys.MkdirAll(t.Context(), s.path("d")), fsys.MkdirAll(t.Context(), s.path("d")))
			check(s)
		})
	}
}

func checkRead(s subject) {
	const offset = 1<<20 + 3
	data := bytes.Repeat([]byte("0123456789"), 1<<20) // more than a step of writeback
	s.must(s.create("d/f\xe9", data).Close())
	file, err := s.fsys.Open(s.Context(), s.path("d/f\xe9"))
	s.must(err)
	_, err = file.Seek(offset, io.SeekStart)
	s.must(err)
	got, err := io.ReadAll(file)
	s.must(err, file.Close())
	if !bytes.Equal(got, data[offset:]) {
		s.Errorf("got %d bytes that differ from the %d written", len(got), len(data)-offset)
	}
	_, err = s.fsys.Open(s.Context(), s.path("missing"))
	s.refuses(err, fs.ErrNotExist, "missing")
	_, err = s.fsys.Stat(s.Context(), s.path("missing/f"))
	s.refuses(err, fs.ErrNotExist, "missing/f")
}

func checkCreate(s subject) {
	kept := s.create("d/kept", []byte("abc"))
	s.must(kept.Close())
	kept.Abort()
	s.create("d/aborted", []byte("abc")).Abort()
	_, err := s.fsys.Create(s.Context(), s.path("d/kept"))
	s.refuses(err, fs.ErrExist, "d/kept")
	s.holds("d", "kept:3")

	// A writer that outlives its directory must neither succeed nor bring it back.
	late := s.create("d/late", []byte("abc"))
	s.must(s.fsys.RemoveAll(s.Context(), s.path("d")), s.fsys.RemoveAll(s.Context(), s.path("d")))
	s.refuses(late.Close(), fs.ErrNotExist, "d")
	_, err = s.fsys.Create(s.Context(), s.path("d/f"))
	s.refuses(err, fs.ErrNotExist, "d/f")
}

func checkRename(s subject) {
	rename := func(from, to string) error { return s.fsys.Rename(s.Context(), s.path(from), s.path(to)) }
	s.must(s.create("d/b", []byte("bb")).Close(), s.create("d/a", []byte("a")).Close(), s.fsys.MkdirAll(s.Context(), s.path("empty")))
	s.refuses(rename("d/a", "d/b"), fs.ErrExist, "d/a")
	s.refuses(rename("d", "empty"), fs.ErrExist, "d")
	s.refuses(rename("missing", "new"), fs.ErrNotExist, "missing")
	s.refuses(rename("d/a", "missing/a"), fs.ErrNotExist, "d/a")
	if err := rename("d", "d/inside"); err == nil {
		s.Error("a directory moved into itself")
	}
	s.must(rename("d/a", "d/c"), rename("d", "empty/moved"), s.fsys.SyncDir(s.Context(), s.path("empty")))
	s.holds("empty", "moved/")
	s.holds("empty/moved", "b:2", "c:1")
}

func TestLocal(t *testing.T) { checkContract(t, storage.New(nil, nil), t.TempDir()) }

func TestMemory(t *testing.T) { checkContract(t, memfs.New(), "hdfs:///") }

func TestNoHDFS(t *testing.T) {
	_, err := storage.New(nil, nil).Stat(t.Context(), "hdfs:///f")
	if err == nil || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "hdfs:///f: there is no hdfsmini") {
		t.Errorf("got %v, want an error that says there is no hdfsmini", err)
	}
}
