package glob

import (
	"io/fs"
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
