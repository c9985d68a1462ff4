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

	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/mapred/storage/memfs"
)

// A subject is a directory of a file system under test.
type subject struct {
	*testing.T
	fsys storage.RenameFS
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

// checkContract holds a file system to the comments on storage.RenameFS.
func checkContract(t *testing.T, fsys storage.RenameFS, root string) {
	for name, check := range map[string]func(subject){
		"read": checkRead, "create": checkCreate, "rename": checkRename, "replace": checkReplace,
	} {
		t.Run(name, func(t *testing.T) {
			s := subject{t, fsys, storage.Join(root, name)}
			s.must(fsys.MkdirAll(t.Context(), s.path("d")), fsys.MkdirAll(t.Context(), s.path("d")))
			check(s)
		})
	}
}

// checkReadContract holds a file system to the comments on storage.FS. put makes or
// replaces a file, in root/d.
func checkReadContract(t *testing.T, fsys storage.FS, root string, put func(path string, data []byte)) {
	const offset = 1<<20 + 3
	s := subject{T: t, root: root}
	path := s.path("d/f\u00e9")
	data := bytes.Repeat([]byte("0123456789"), 1<<20) // more than a syncStep
	put(path, data)
	file, err := fsys.Open(s.Context(), path)
	s.must(err)
	_, err = file.Seek(offset, io.SeekStart)
	s.must(err)
	got, err := io.ReadAll(file)
	s.must(err, file.Close())
	if !bytes.Equal(got, data[offset:]) {
		s.Errorf("got %d bytes that differ from the %d written", len(got), len(data)-offset)
	}
	_, err = fsys.Open(s.Context(), s.path("missing"))
	s.refuses(err, fs.ErrNotExist, "missing")
	_, err = fsys.Stat(s.Context(), s.path("missing/f"))
	s.refuses(err, fs.ErrNotExist, "missing/f")

	put(path, []byte("old"))
	listed, err := fsys.ReadDir(s.Context(), s.path("d"))
	s.must(err)
	file, err = fsys.Open(s.Context(), path)
	s.must(err)
	defer file.Close()
	put(path, []byte("new"))
	replaced, err := fsys.Stat(s.Context(), path)
	s.must(err)
	if opened := file.Info().Version; opened != listed[0].Version || !opened.Differs(replaced.Version) {
		s.Errorf("listed as %x, opened as %x, replaced by %x; want only the last to differ",
			listed[0].Version, opened, replaced.Version)
	}
}

func checkRead(s subject) {
	checkReadContract(s.T, s.fsys, s.root, func(path string, data []byte) {
		const next = "f\xe9" // A name need not be UTF-8.
		s.must(s.create(next, data).Close(), s.fsys.RemoveAll(s.Context(), path))
		s.must(s.fsys.Rename(s.Context(), s.path(next), path))
	})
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

func checkReplace(s subject) {
	replace := func(aside string) error {
		return s.fsys.Replace(s.Context(), s.path("new"), s.path("d"), s.path(aside))
	}
	s.must(s.fsys.MkdirAll(s.Context(), s.path("new")))
	s.must(s.create("d/old", []byte("o")).Close(), s.create("new/new", []byte("nn")).Close())
	s.must(replace("aside"))
	if err := replace("again"); !errors.Is(err, fs.ErrNotExist) {
		s.Errorf("a repeat gave %v, want it to find nothing to move", err)
	}
	s.holds("d", "new:2")
	s.holds("aside", "old:1")
}

func TestLocal(t *testing.T) {
	root := t.TempDir()
	checkContract(t, storage.New(nil, nil).FSOf(root).(storage.RenameFS), root)
}

func TestMemory(t *testing.T) { checkContract(t, memfs.New(), "hdfs:///") }

func TestNoHDFS(t *testing.T) {
	_, err := storage.New(nil, nil).Stat(t.Context(), "hdfs:///f")
	if err == nil || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "hdfs:///f: there is no hdfsmini") {
		t.Errorf("got %v, want an error that says there is no hdfsmini", err)
	}
}
