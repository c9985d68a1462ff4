package storage

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestRenameByLinkNeverReplaces(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("a", []byte("a"), 0o644), os.WriteFile("b", []byte("b"), 0o644), os.Mkdir("dir", 0o755), os.Mkdir("empty", 0o755))
	for _, pair := range [][2]string{{"a", "b"}, {"a", "a"}, {"a", "empty"}, {"dir", "empty"}, {"dir", "b"}} {
		if err := renameByLink(pair[0], pair[1]); !errors.Is(err, fs.ErrExist) {
			t.Errorf("%s to %s: got %v, want ErrExist", pair[0], pair[1], err)
		}
	}
	must(t, os.Link("b", "dir/b")) // as a crash would leave a rename
	must(t, renameByLink("a", "dir/a"), renameByLink("b", "dir/b"), renameByLink("dir", "moved"))
	for _, name := range []string{"a", "b"} {
		if got, err := os.ReadFile("moved/" + name); string(got) != name {
			t.Errorf("moved/%s holds %q, %v; want its name", name, got, err)
		}
		if _, err := os.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("the old %s: got %v, want ErrNotExist", name, err)
		}
	}
}

func TestRewriteInPlaceChangesTheVersion(t *testing.T) {
	path, date := filepath.Join(t.TempDir(), "f"), time.Unix(1e9, 0)
	rewrite := func() Version {
		must(t, os.WriteFile(path, []byte("x"), 0o644), os.Chtimes(path, date, date))
		info, err := local{}.Stat(t.Context(), path)
		must(t, err)
		return info.Version
	}
	// The kernel's clock for files moves in ticks.
	first, deadline := rewrite(), time.Now().Add(time.Minute)
	for !rewrite().Differs(first) {
		if time.Now().After(deadline) {
			t.Fatalf("the version stays %x", first)
		}
	}
}
