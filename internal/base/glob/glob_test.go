package glob

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"testing"
	"testing/fstest"
)

func TestWalkAndMatchAgree(t *testing.T) {
	names := []string{"caf\xe8.1", "caf\xe9.1", "log-1", "log.1", "log_1"}
	fsys := fstest.MapFS{}
	for _, name := range names {
		fsys[name] = &fstest.MapFile{}
	}
	for pattern, want := range map[string][]string{
		"log[_-]*":    {"log-1", "log_1"},
		"log[!_-]*":   {"log.1"},
		"caf\xe9.*":   {"caf\xe9.1"},
		"caf[\xe8].1": {"caf\xe8.1"},
		"caf?.1":      {"caf\xe8.1", "caf\xe9.1"},
	} {
		var walked []string
		err := Walk(fsys, pattern, func(path string, _ fs.DirEntry) error {
			walked = append(walked, path)
			return nil
		})
		if err != nil || !slices.Equal(walked, want) {
			t.Errorf("Walk(%q) gave %q, %v; want %q", pattern, walked, err, want)
		}
		for _, name := range names {
			if got := Match(pattern, name); got != slices.Contains(want, name) {
				t.Errorf("Match(%q, %q) = %v", pattern, name, got)
			}
		}
	}
}

func TestSingleLevel(t *testing.T) {
	fsys := fstest.MapFS{"top.tmp": {}, "a/one.tmp": {}, "a/b/two.tmp": {}, "a/*x": {}}
	for pattern, want := range map[string][]string{
		"**/*.tmp":     {"a/one.tmp"},
		"{x,*}*/*.tmp": {"a/one.tmp"},
		"**":           {"a", "top.tmp"},
		`a/\**`:        {"a/*x"},
	} {
		var walked []string
		err := Walk(fsys, SingleLevel(pattern), func(path string, _ fs.DirEntry) error {
			walked = append(walked, path)
			return nil
		})
		if err != nil || !slices.Equal(walked, want) {
			t.Errorf("%q gave %q, %v; want %q", pattern, walked, err, want)
		}
	}
}

// followingFS shows a link as what it leads to, as the fs commands' volumes do.
type followingFS struct{ fs.FS }

func (f followingFS) ReadDir(dir string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(f.FS, dir)
	for i, entry := range entries {
		if info, err := fs.Stat(f.FS, dir+"/"+entry.Name()); err == nil {
			entries[i] = fs.FileInfoToDirEntry(info)
		}
	}
	return entries, err
}

func TestAnyDepthEndsAtALoop(t *testing.T) {
	t.Chdir(t.TempDir())
	err := errors.Join(os.MkdirAll("a/b", 0o755), os.WriteFile("a/b/f", nil, 0o644), os.Symlink("..", "a/b/up"))
	var walked []string
	err = errors.Join(err, Walk(followingFS{os.DirFS(".")}, "a/**/f", func(path string, _ fs.DirEntry) error {
		walked = append(walked, path)
		return nil
	}))
	if err != nil || !slices.Equal(walked, []string{"a/b/f"}) {
		t.Errorf("got %q, %v; want a/b/f", walked, err)
	}
}
