package storage

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/mrmini/mrmini/internal/printable"
)

const hdfsPrefix = "hdfs://"

// uri matches "hdfs:///path", "hdfs:/path" and the same with "file:".
var uri = regexp.MustCompile(`^(hdfs|file):(///|/[^/]|/$)`)

// otherURI matches a scheme or a host that we do not serve.
var otherURI = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*://`)

// IsHDFS reports whether a path is in hdfsmini.
func IsHDFS(path string) bool { return strings.HasPrefix(path, hdfsPrefix+"/") }

// Resolve makes a user's path absolute and clean.
func Resolve(userPath string) (string, error) {
	switch {
	case userPath == "":
		return "", errors.New("the path is empty")
	case strings.HasPrefix(userPath, "hdfs:") && uri.MatchString(userPath):
		return hdfsPrefix + path.Clean(strings.TrimPrefix(userPath, "hdfs:")), nil
	case uri.MatchString(userPath):
		return cleanLocal(strings.TrimPrefix(userPath, "file:")), nil
	case otherURI.MatchString(userPath):
		return "", fmt.Errorf("%s is not supported: give a local path, or hdfs:///path (no host) for the cluster's hdfsmini",
			printable.Line(userPath))
	case filepath.IsAbs(userPath):
		return cleanLocal(userPath), nil
	}
	dir, err := os.Getwd()
	if err != nil {
		return "", fmt.Errorf("resolve %s: %w", printable.Line(userPath), err)
	}
	return cleanLocal(Join(dir, userPath)), nil
}

// cleanLocal cleans an absolute path. After a symbolic link, ".." is the parent
// of the link's target, so dropping it with the name before it would lead to
// another file than the one that the user's shell shows.
func cleanLocal(absolute string) string {
	if last := strings.LastIndex(absolute+"/", "/../"); last >= 0 {
		cut := last + len("/..")
		if dir, err := filepath.EvalSymlinks(absolute[:cut]); err == nil {
			return filepath.Join(dir, absolute[cut:])
		}
	}
	return filepath.Clean(absolute)
}

// Join returns the path of the relative name under dir.
func Join(dir, name string) string {
	return strings.TrimSuffix(dir, "/") + "/" + name
}

// Split returns the directory and the last element of a path. The name of a
// root is empty.
func Split(path string) (dir, name string) {
	slash := strings.LastIndexByte(path, '/')
	dir, name = path[:slash+1], path[slash+1:]
	if dir != "/" && dir != "hdfs:///" {
		dir = strings.TrimSuffix(dir, "/")
	}
	return dir, name
}
