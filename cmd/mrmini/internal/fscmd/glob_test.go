package fscmd

import (
	"errors"
	"os"
	"slices"
	"testing"
)

func TestGlobsOnLocalFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	err := errors.Join(os.MkdirAll("a/b", 0o755), os.WriteFile("a/b/f", nil, 0o644), os.WriteFile("a/f", nil, 0o644),
		os.Symlink("..", "a/b/up"))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		pattern string
		hadoop  bool
		want    []string
	}{
		{"a/**/f", false, []string{"a/b/f", "a/f"}},
		{"a/**/f", true, []string{"a/b/f"}},
		{"a/f*", true, []string{"a/f"}},
		{"a/f/*", false, nil},
		{"{a,absent}/?", false, []string{"a/b", "a/f"}},
	} {
		shell := &call{Shell: &Shell{LocalByDefault: true, HadoopGlobs: c.hadoop}}
		items, err := shell.match(t.Context(), c.pattern)
		var got []string
		for _, match := range items {
			got = append(got, match.String())
		}
		if err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}
