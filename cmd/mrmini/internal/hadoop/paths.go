package hadoop

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/jobspec"
	"github.com/mrmini/mrmini/internal/mapred/storage"
)

const hdfsRoot = "hdfs:///"

func (t *translation) readPaths() error {
	if !t.given.has("input") || t.given.last("output") == "" {
		return errors.New("-input and -output are required")
	}
	for _, list := range t.given["input"] {
		paths := splitOutsideBraces(anyDepth.ReplaceAllString(list, "$1*"))
		if exists(t.qualify(list)) {
			paths = []string{list}
		}
		for _, path := range paths {
			if path == "" {
				return fmt.Errorf("-input %q holds an empty path", list)
			}
			t.Job.Inputs = append(t.Job.Inputs, t.qualify(path))
		}
	}
	t.Job.Output = t.qualify(t.given.last("output"))
	return nil
}

// anyDepth matches the ** of a glob, which to Hadoop is only a *.
var anyDepth = regexp.MustCompile(`(^|[/{,])\*{2,}`)

// storeURI matches a file system with or without a host, which the client checks.
var storeURI = regexp.MustCompile(`^hdfs://([^/]+/?|/)$`)

func (t *translation) defaultsToStore() bool { return storeURI.MatchString(t.fileSystem) }

// qualify returns a path in mrmini's form, in which a bare path is local.
func (t *translation) qualify(path string) string {
	switch resolved, err := storage.Resolve(path); {
	case err == nil && strings.HasPrefix(path, "file:/"):
		return resolved
	case strings.Contains(path, "://"):
		return path
	case strings.HasPrefix(path, "hdfs:/"):
		return hdfsRoot + strings.TrimPrefix(path, "hdfs:/")
	case t.defaultsToStore():
		if !strings.HasPrefix(path, "/") {
			path = t.home + "/" + path
		}
		return strings.TrimSuffix(t.fileSystem, "/") + "/" + strings.TrimLeft(path, "/")
	}
	return path
}

// splitOutsideBraces splits a list of globs at its commas.
func splitOutsideBraces(list string) []string {
	var items []string
	start, depth := 0, 0
	for i := 0; i < len(list); i++ {
		switch list[i] {
		case '\\':
			i++
		case '{':
			depth++
		case '}':
			depth = max(0, depth-1)
		case ',':
			if depth == 0 {
				items, start = append(items, list[start:i]), i+1
			}
		}
	}
	return append(items, list[start:])
}

// exists lets the name of a local file win over the syntax that it resembles.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// readFiles ships what -file names, and the items of the lists "path,path#alias".
func (t *translation) readFiles() error {
	var files []jobspec.File
	for _, option := range []string{"file", "files", "archives"} {
		for _, list := range t.given[option] {
			if option == "file" || exists(list) {
				files = append(files, jobspec.File{Path: list, Archive: option == "archives"})
				continue
			}
			for item := range strings.SplitSeq(list, ",") {
				files = append(files, jobspec.ParseFile(item, option == "archives"))
			}
		}
	}
	for _, file := range files {
		if !strings.HasPrefix(file.Path, "hdfs://") { // The client checks the host.
			var err error
			if file.Path, err = storage.Resolve(file.Path); err != nil {
				return fmt.Errorf("cannot ship a file: %w", err)
			}
		}
		file.Name = cmp.Or(file.Name, filepath.Base(file.Path))
		if !slices.Contains(t.Job.Files, file) {
			t.Job.Files = append(t.Job.Files, file)
		}
	}
	return nil
}
