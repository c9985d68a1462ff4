package hadoop

import (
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
	if err := t.checkFileSystem(); err != nil {
		return err
	}
	for _, list := range t.given["input"] {
		paths := splitOutsideBraces(list)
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

func (t *translation) checkFileSystem() error {
	if slices.Contains([]string{"", "local", "file:///"}, t.fileSystem) || t.defaultsToStore() {
		return nil
	}
	return fmt.Errorf("the file system %q is not supported: -fs takes file:/// or %s, which is the cluster's hdfsmini",
		t.fileSystem, hdfsRoot)
}

// storeURI matches a file system with or without a host, which the client checks.
var storeURI = regexp.MustCompile(`^hdfs://([^/]+/?|/)$`)

func (t *translation) defaultsToStore() bool { return storeURI.MatchString(t.fileSystem) }

// qualify returns a path in mrmini's form, in which a bare path is local.
func (t *translation) qualify(path string) string {
	if local, ok := cutFileScheme(path); ok {
		return local
	}
	switch {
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

// cutFileScheme turns file:/path and file:///path into /path.
func cutFileScheme(path string) (string, bool) {
	if rest, ok := strings.CutPrefix(path, "file:///"); ok {
		return "/" + rest, true
	}
	if strings.HasPrefix(path, "file:/") && !strings.HasPrefix(path, "file://") {
		return strings.TrimPrefix(path, "file:"), true
	}
	return path, false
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

func (t *translation) readFiles() error {
	for _, path := range t.given["file"] {
		if err := t.ship(path, "", false); err != nil {
			return err
		}
	}
	for _, option := range []string{"files", "archives"} {
		for _, list := range t.given[option] {
			if err := t.shipList(list, option == "archives"); err != nil {
				return err
			}
		}
	}
	return nil
}

// shipList ships the items of "path,path#alias".
func (t *translation) shipList(list string, archives bool) error {
	if exists(list) {
		return t.ship(list, "", archives)
	}
	for item := range strings.SplitSeq(list, ",") {
		file := jobspec.ParseFile(item, archives)
		if err := t.ship(file.Path, file.Name, archives); err != nil {
			return err
		}
	}
	return nil
}

func (t *translation) ship(path, name string, archive bool) (err error) {
	if !strings.HasPrefix(path, "hdfs://") { // The client checks the host.
		path, err = storage.Resolve(path)
		if err != nil {
			return fmt.Errorf("cannot ship a file: %w", err)
		}
	}
	if name == "" {
		name = filepath.Base(path)
	}
	if file := (jobspec.File{Path: path, Name: name, Archive: archive}); !slices.Contains(t.Job.Files, file) {
		t.Job.Files = append(t.Job.Files, file)
	}
	return nil
}
