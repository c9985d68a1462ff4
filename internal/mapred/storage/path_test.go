package storage

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestResolve(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err, os.MkdirAll(root+"/real/deep", 0o755), os.Symlink("real/deep", root+"/link"))
	t.Chdir(root + "/link")
	for userPath, want := range map[string]string{
		"a//b/./":           root + "/link/a/b",
		"12:30 100%,[x]":    root + "/link/12:30 100%,[x]",
		"hdfs:notes":        root + "/link/hdfs:notes",
		"missing/../a":      root + "/link/a",
		"../a":              root + "/real/a",
		root + "/link/..":   root + "/real",
		"/":                 "/",
		"file:///a/b%20":    "/a/b%20",
		"file:/a":           "/a",
		"hdfs:///":          "hdfs:///",
		"hdfs:/":            "hdfs:///",
		"hdfs:/a":           "hdfs:///a",
		"hdfs:///a/../../b": "hdfs:///b",
	} {
		if got, err := Resolve(userPath); got != want || err != nil {
			t.Errorf("Resolve(%q) = %q, %v; want %q", userPath, got, err, want)
		}
	}
	for _, userPath := range []string{"", "hdfs://", "hdfs://host:8020/a", "file://host/a", "gs://bucket/a"} {
		if got, err := Resolve(userPath); err == nil || !strings.Contains(err.Error(), userPath) {
			t.Errorf("Resolve(%q) = %q, %v; want an error that names it", userPath, got, err)
		}
	}
}

func TestSplitUndoesJoin(t *testing.T) {
	for _, want := range []string{"/", "/a", "hdfs:///", "hdfs:///a/b"} {
		if dir, name := Split(Join(want, "x")); dir != want || name != "x" {
			t.Errorf("got %q and %q, want %q and x", dir, name, want)
		}
	}
}
