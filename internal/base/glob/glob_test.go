package glob

import (
	"path"
	"slices"
	"strings"
	"testing"
)

// A pathTree has files with these paths.
type pathTree []string

func (t pathTree) Entries(dir string, _ Element) (entries []string, _ error) {
	for _, file := range t {
		if rest, below := strings.CutPrefix(file, strings.TrimPrefix(dir+"/", "/")); below {
			name, _, _ := strings.Cut(rest, "/")
			entries = append(entries, path.Join(dir, name))
		}
	}
	slices.Sort(entries)
	return slices.Compact(entries), nil
}

func (pathTree) Takes(entry string, element Element) bool { return element.Matches(path.Base(entry)) }

func TestFindAndMatchAgree(t *testing.T) {
	names := []string{"caf\xe8.1", "caf\xe9.1", "log-1", "log.1", "log_1"}
	for pattern, want := range map[string][]string{
		"log[_-]*":    {"log-1", "log_1"},
		"log[!_-]*":   {"log.1"},
		"caf\xe9.*":   {"caf\xe9.1"},
		"caf[\xe8].1": {"caf\xe8.1"},
		"caf?.1":      {"caf\xe8.1", "caf\xe9.1"},
	} {
		walked, err := Find(pathTree(names), "", pattern)
		if err != nil || !slices.Equal(walked, want) {
			t.Errorf("Find(%q) gave %q, %v; want %q", pattern, walked, err, want)
		}
		for _, name := range names {
			if got := Match(pattern, name); got != slices.Contains(want, name) {
				t.Errorf("Match(%q, %q) = %v", pattern, name, got)
			}
		}
	}
}

func TestSingleLevel(t *testing.T) {
	tree := pathTree{"top.tmp", "a/one.tmp", "a/b/two.tmp", "a/*x"}
	for pattern, want := range map[string][]string{
		"**/*.tmp":     {"a/one.tmp"},
		"{x,*}*/*.tmp": {"a/one.tmp"},
		"**":           {"a", "top.tmp"},
		`a/\**`:        {"a/*x"},
	} {
		walked, err := Find(tree, "", SingleLevel(pattern))
		if err != nil || !slices.Equal(walked, want) {
			t.Errorf("%q gave %q, %v; want %q", pattern, walked, err, want)
		}
	}
}
