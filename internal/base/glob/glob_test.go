package glob

import (
	"path"
	"slices"
	"strings"
	"testing"
)

// paths is a Tree of files, and of the directories that they imply.
type paths []string

func (p paths) Entries(dir string, _ Element) (entries []string, _ error) {
	for _, file := range p {
		if rest, isBelow := strings.CutPrefix("/"+file, dir+"/"); isBelow {
			name, _, _ := strings.Cut(rest, "/")
			entries = append(entries, dir+"/"+name)
		}
	}
	return slices.Compact(entries), nil
}

func (paths) Takes(entry string, element Element) bool { return element.Matches(path.Base(entry)) }

func (p paths) check(t *testing.T, pattern string, anyDepth bool, want []string) {
	t.Helper()
	got, err := Find(p, "", pattern, anyDepth)
	for i := range got {
		got[i] = got[i][1:]
	}
	if slices.Sort(got); err != nil || !slices.Equal(got, want) {
		t.Errorf("%q gave %q, %v; want %q", pattern, got, err, want)
	}
}

func TestFindAndMatchAgree(t *testing.T) {
	names := paths{"caf\xe8.1", "caf\xe9.1", "log-1", "log.1", "log_1"}
	for pattern, want := range map[string][]string{
		"log[_-]*":    {"log-1", "log_1"},
		"log[!_-]*":   {"log.1"},
		"caf\xe9.*":   {"caf\xe9.1"},
		"caf[\xe8].1": {"caf\xe8.1"},
		"caf?.1":      {"caf\xe8.1", "caf\xe9.1"},
	} {
		names.check(t, pattern, true, want)
		for _, name := range names {
			if got := Match(pattern, name); got != slices.Contains(want, name) {
				t.Errorf("Match(%q, %q) = %v", pattern, name, got)
			}
		}
	}
}

func TestSingleLevel(t *testing.T) {
	files := paths{"a/*x", "a/b/two.tmp", "a/one.tmp", "top.tmp"}
	for pattern, want := range map[string][]string{
		"**/*.tmp":     {"a/one.tmp"},
		"{x,*}*/*.tmp": {"a/one.tmp"},
		"**":           {"a", "top.tmp"},
		`a/\**`:        {"a/*x"},
	} {
		files.check(t, pattern, false, want)
	}
}

func TestAnyDepth(t *testing.T) {
	files := paths{"a/b/two.tmp", "a/one.tmp", "top.tmp"}
	for pattern, want := range map[string][]string{
		"**/*.tmp":    files,
		"a/**/**/t*":  {"a/b/two.tmp"},
		"a/**":        {"a/b", "a/b/two.tmp", "a/one.tmp"},
		"a/**.tmp":    {"a/one.tmp"},
		"{top*,**/b}": {"a/b", "top.tmp"},
	} {
		files.check(t, pattern, true, want)
	}
}
