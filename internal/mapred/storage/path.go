package storage

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
)

// fileURI matches "file:///path" and "file:/path".
var fileURI = regexp.MustCompile(`^file:(///|/[^/]|/$)`)

// otherURI matches a scheme or a host that we do not serve.
var otherURI = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*://`)

// IsLocal reports whether a path is in this host's own directory tree. Such a
// path may pass through symbolic links, and another host may not see it.
func IsLocal(path string) bool { return SchemeOf(path) == Local }

// IsAbs reports whether a path names a file whatever the working directory.
func IsAbs(path string) bool { return !IsLocal(path) || filepath.IsAbs(path) }

// Resolve makes a user's path absolute and clean.
func Resolve(userPath string) (string, error) {
	for _, s := range schemes {
		if path, ok, err := s.resolve(userPath); ok {
			return path, err
		}
	}
	switch {
	case userPath == "":
		return "", errors.New("the path is empty")
	case fileURI.MatchString(userPath):
		return cleanLocal(strings.TrimPrefix(userPath, "file:")), nil
	case otherURI.MatchString(userPath):
		return "", fmt.Errorf("%s is not supported: give %s", printable.Line(userPath),
			listSchemes(func(s *Scheme) string { return s.form }))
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
	if !isRoot(dir) {
		dir = strings.TrimSuffix(dir, "/")
	}
	return dir, name
}

// isRoot reports whether a directory, given with its final slash, is "/" or of
// the form "scheme://authority/", where the authority may be empty.
func isRoot(dir string) bool {
	if IsLocal(dir) {
		return dir == "/"
	}
	_, afterScheme, _ := strings.Cut(dir, "://")
	return strings.Count(afterScheme, "/") == 1
}
