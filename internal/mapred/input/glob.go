package input

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/mrmini/mrmini/internal/storage"
)

const (
	globSyntax = `*?[{\`
	// maxAlternatives bounds the patterns that a glob's braces may stand for.
	maxAlternatives = 10_000
)

var errDoubleStar = errors.New("** is not supported; use * for each level, or name the directory and add --recursive")

// noMatch is the error of a glob that matches nothing.
type noMatch struct{}

func (noMatch) Error() string {
	return "no file has that name or matches it (wildcards leave out names that start with _ or .)"
}

func (noMatch) Is(target error) bool { return target == fs.ErrNotExist }

// Pattern makes a user's path or glob absolute. It needs no escapes for the
// working directory, since List takes a directory that exists literally.
func Pattern(userText string) (string, error) { return storage.Resolve(userText) }

// match returns what a pattern names: the file of that very name, or else the
// matches of the glob that follows its longest existing directory.
func (l *lister) match(pattern string) ([]storage.Info, error) {
	base, err := l.fsys.Stat(l.ctx, pattern)
	if !absent(err) || !strings.ContainsAny(pattern, globSyntax) {
		return []storage.Info{base}, err
	}
	dir := pattern
	for absent(err) {
		parent, name := storage.Split(dir)
		if name == "" || parent == "" {
			break
		}
		dir = parent
		base, err = l.fsys.Stat(l.ctx, dir)
	}
	if err != nil {
		return nil, err
	}
	globs, err := expandBraces(pattern[len(dir):])
	if err != nil {
		return nil, err
	}
	var matches []storage.Info
	for _, glob := range globs {
		found, err := l.matchBelow(base, glob)
		if err != nil {
			return nil, err
		}
		matches = append(matches, found...)
	}
	if len(matches) == 0 {
		return nil, noMatch{}
	}
	slices.SortFunc(matches, byPath)
	return slices.CompactFunc(matches, func(a, b storage.Info) bool { return a.Path == b.Path }), nil
}

func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG)
}

// matchBelow follows a glob with no braces down from base, a level at a time.
func (l *lister) matchBelow(base storage.Info, glob string) ([]storage.Info, error) {
	level := []storage.Info{base}
	for element := range strings.FieldsFuncSeq(glob, func(r rune) bool { return r == '/' }) {
		if element == "**" {
			return nil, errDoubleStar
		}
		var below []storage.Info
		for _, dir := range level {
			if !dir.Dir {
				continue
			}
			found, err := l.matchIn(dir.Path, element)
			if err != nil {
				return nil, err
			}
			below = append(below, found...)
		}
		level = below
	}
	return level, nil
}

// matchIn returns the entries of a directory that one element of a glob names.
func (l *lister) matchIn(dir, element string) ([]storage.Info, error) {
	literal, err := l.fsys.Stat(l.ctx, storage.Join(dir, element))
	if !absent(err) {
		return []storage.Info{literal}, err
	}
	if !strings.ContainsAny(element, globSyntax) {
		return nil, nil
	}
	entries, err := l.fsys.ReadDir(l.ctx, dir)
	if err != nil {
		return nil, err
	}
	var matches []storage.Info
	glob := negateWithCaret(element)
	for _, entry := range entries {
		_, name := storage.Split(entry.Path)
		ok, err := path.Match(glob, name)
		if err != nil {
			return nil, fmt.Errorf("%w, and as a glob it is malformed", fs.ErrNotExist)
		}
		if ok && (!hidden(name) || hidden(element)) {
			matches = append(matches, entry)
		}
	}
	return matches, nil
}

// negateWithCaret turns [!a] into the [^a] that path.Match knows.
func negateWithCaret(element string) string {
	glob := []byte(element)
	for i, inClass := 0, false; i < len(glob)-1; i++ {
		switch {
		case glob[i] == '\\':
			i++
		case glob[i] == ']':
			inClass = false
		case glob[i] == '[' && !inClass:
			inClass = true
			if glob[i+1] == '!' {
				glob[i+1] = '^'
			}
		}
	}
	return string(glob)
}

// expandBraces turns a{b,c/d} into ab and ac/d.
func expandBraces(glob string) ([]string, error) {
	var done []string
	for pending := []string{glob}; len(pending) > 0; {
		glob, pending = pending[len(pending)-1], pending[:len(pending)-1]
		marks := firstBraces(glob)
		if marks == nil {
			done = append(done, glob)
		}
		for i := 1; i < len(marks); i++ {
			pending = append(pending, glob[:marks[0]]+glob[marks[i-1]+1:marks[i]]+glob[marks[len(marks)-1]+1:])
		}
		if len(done)+len(pending) > maxAlternatives {
			return nil, fmt.Errorf("its braces stand for more than %d patterns; use wildcards", maxAlternatives)
		}
	}
	return done, nil
}

// firstBraces returns the places of the first {, of its commas and of its }, or
// nil if there is no such pair.
func firstBraces(glob string) []int {
	var marks []int
	for i, depth := 0, 0; i < len(glob); i++ {
		switch c := glob[i]; {
		case c == '\\':
			i++
		case c == '{':
			if depth++; depth == 1 {
				marks = append(marks, i)
			}
		case c == ',' && depth == 1:
			marks = append(marks, i)
		case c == '}' && depth > 0:
			if depth--; depth == 0 {
				return append(marks, i)
			}
		}
	}
	return nil
}
