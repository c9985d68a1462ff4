package input

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/mrmini/mrmini/internal/base/glob"
	"github.com/mrmini/mrmini/internal/mapred/storage"
)

// Package glob says whether one name matches. This file walks the directories,
// because input has two rules that apply at each level of a pattern:
//
//   - A name that exists beats a glob: in logs/*/[ab], a file called "[ab]" is
//     taken in the place of its neighbours a and b.
//   - A wildcard leaves out names that start with _ or . unless its own element
//     does: out/* has no _SUCCESS, and out/_* has. On the way to the last
//     element it does enter directories that start with _, as Hadoop and a shell
//     do, but for the one in which a job's output lists its bad records.
//
// Braces are expanded first, as in a shell, so each alternative is held to those
// rules by itself.

// maxAlternatives bounds the patterns that a glob's braces may stand for.
const maxAlternatives = 10_000

var (
	errDoubleStar = errors.New("** is not supported; use * for each level, or name the directory and add --recursive")
	errMalformed  = fmt.Errorf("%w, and as a glob it is malformed", fs.ErrNotExist)
)

// noMatch is the error of a glob that matches nothing.
type noMatch struct{}

func (noMatch) Error() string {
	return "no file has that name or matches it (wildcards leave out names that start with _ or .)"
}

func (noMatch) Is(target error) bool { return target == fs.ErrNotExist }

// Pattern makes a user's path or glob absolute. It needs no escapes for the
// working directory, since List takes a directory that exists literally.
func Pattern(userText string) (string, error) {
	pattern, err := storage.Resolve(userText)
	// In an object store a directory may have a file's name, and only the slash tells them apart.
	namesDirectory := strings.HasSuffix(userText, "/") && !glob.HasSyntax(pattern)
	if err == nil && storage.IsObjectStore(pattern) && namesDirectory {
		pattern = storage.Join(pattern, "")
	}
	return pattern, err
}

// match returns what a pattern names: the file of that very name, or else the
// matches of the glob that follows its longest existing directory.
func (l *listing) match(ctx context.Context, pattern string) ([]storage.Info, error) {
	literal, err := l.fsys.Stat(ctx, pattern)
	if err == nil {
		return []storage.Info{literal}, nil
	}
	if !absent(err) || !glob.HasSyntax(pattern) {
		return nil, err
	}
	base, err := existingAncestor(ctx, l.fsys, pattern)
	if err != nil {
		return nil, err
	}
	alternatives, err := expandBraces(strings.TrimPrefix(pattern, base.Path))
	if err != nil {
		return nil, err
	}
	var matches []storage.Info
	for _, alternative := range alternatives {
		found, err := l.matchBelow(ctx, base, alternative)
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

// absent reports whether an error of Stat means that nothing has that name.
func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG)
}

// existingAncestor returns the nearest thing above path that exists.
func existingAncestor(ctx context.Context, fsys storage.FS, path string) (storage.Info, error) {
	for {
		parent, name := storage.Split(path)
		if name == "" || parent == "" {
			return storage.Info{}, noMatch{}
		}
		info, err := fsys.Stat(ctx, parent)
		if !absent(err) {
			return info, err
		}
		path = parent
	}
}

// matchBelow follows a pattern with no braces down from base, a level at a time.
func (l *listing) matchBelow(ctx context.Context, base storage.Info, pattern string) ([]storage.Info, error) {
	level := []storage.Info{base}
	elements := strings.FieldsFunc(pattern, func(char rune) bool { return char == '/' })
	for i, element := range elements {
		if element == "**" {
			return nil, errDoubleStar
		}
		var below []storage.Info
		for _, dir := range level {
			if !dir.Dir {
				continue
			}
			found, err := l.matchIn(ctx, dir.Path, element, i == len(elements)-1)
			if err != nil {
				return nil, err
			}
			below = append(below, found...)
		}
		level = below
	}
	return level, nil
}

func hiddenOnTheWay(name string) bool { return strings.HasPrefix(name, ".") || name == "_skipped" }

// matchIn returns the entries of a directory that one element of a pattern names.
func (l *listing) matchIn(ctx context.Context, dir, element string, isLast bool) ([]storage.Info, error) {
	literal, err := l.fsys.Stat(ctx, storage.Join(dir, element))
	switch {
	case err == nil:
		return []storage.Info{literal}, nil
	case !absent(err):
		return nil, err
	case !glob.HasSyntax(element):
		return nil, nil
	}
	pattern := elementPattern(element)
	if !glob.Valid(pattern) {
		return nil, errMalformed
	}
	entries, err := storage.ReadDirStarting(ctx, l.fsys, dir, fixedStart(element))
	if err != nil {
		return nil, err
	}
	var matches []storage.Info
	for _, entry := range entries {
		_, name := storage.Split(entry.Path)
		leftOut := hiddenOnTheWay(name)
		if isLast {
			leftOut = leftOutAsHidden(name, entry.Dir, l.settings)
		}
		switch {
		case !glob.Match(pattern, name):
		case !leftOut || hidden(element):
			matches = append(matches, entry)
		case isLast:
			l.noteHidden(entry.Path)
		}
	}
	return matches, nil
}

// fixedStart returns what every name that an element matches begins with.
func fixedStart(element string) string {
	if special := strings.IndexAny(element, `*?[{\`); special >= 0 {
		return element[:special]
	}
	return element
}

// escapeBraceOrStars matches an escaped character, a brace, or a run of stars.
var escapeBraceOrStars = regexp.MustCompile(`(?s)\\.|[{}]|\*+`)

// elementPattern spells an element for package glob. A brace that expandBraces
// left has no partner, so it stands for itself, and a run of stars is one star.
func elementPattern(element string) string {
	return escapeBraceOrStars.ReplaceAllStringFunc(element, func(found string) string {
		switch found[0] {
		case '{', '}':
			return `\` + found
		case '*':
			return "*"
		}
		return found
	})
}

// expandBraces turns a{b,c/d} into ab and ac/d.
func expandBraces(pattern string) ([]string, error) {
	var expanded []string
	pending := []string{pattern}
	for len(pending) > 0 {
		last := len(pending) - 1
		next := pending[last]
		pending = pending[:last]

		before, choices, after := cutBraces(next)
		if choices == nil {
			expanded = append(expanded, next)
		}
		for _, choice := range choices {
			pending = append(pending, before+choice+after)
		}
		if len(expanded)+len(pending) > maxAlternatives {
			return nil, fmt.Errorf("its braces stand for more than %d patterns; use wildcards", maxAlternatives)
		}
	}
	return expanded, nil
}

// cutBraces cuts a pattern around its first pair of braces: a{b,c{d,e}}f has the
// choices b and c{d,e}. With no such pair, there are no choices.
func cutBraces(pattern string) (before string, choices []string, after string) {
	depth, choiceStart := 0, 0
	for i := 0; i < len(pattern); i++ {
		switch char := pattern[i]; {
		case char == '\\':
			i++
		case char == '{':
			if depth == 0 {
				before, choiceStart = pattern[:i], i+1
			}
			depth++
		case char == ',' && depth == 1:
			choices = append(choices, pattern[choiceStart:i])
			choiceStart = i + 1
		case char == '}' && depth == 1:
			return before, append(choices, pattern[choiceStart:i]), pattern[i+1:]
		case char == '}' && depth > 1:
			depth--
		}
	}
	return pattern, nil, ""
}
