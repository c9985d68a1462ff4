package list

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/base/glob"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/storage"
)

const noDirectoryAdvice = "matches no directory, so --recursive adds nothing to it; " +
	"to match names at any depth, put **/ before them"

var (
	errMalformed = fmt.Errorf("%w, and as a glob it is malformed", fs.ErrNotExist)
	errNoMatch   = errkind.Errorf(fs.ErrNotExist,
		"no file has that name or matches it (wildcards leave out hidden names)")
)

// Pattern makes a user's path or glob absolute. It needs no escapes for the
// working directory, since Files takes a directory that exists literally.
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
// matches of the glob that follows its longest existing directory. It sets the root.
func (l *listing) match(pattern string) ([]storage.Info, error) {
	base, err := l.fsys.Stat(l.ctx, pattern)
	defer func() {
		if l.root = base.Path; !base.Dir {
			l.root, _ = storage.Split(pattern)
		}
	}()
	if err == nil || !absent(err) || !glob.HasSyntax(pattern) {
		return []storage.Info{base}, err
	}
	for path := pattern; absent(err); base, err = l.fsys.Stat(l.ctx, path) {
		var name string
		if path, name = storage.Split(path); name == "" || path == "" {
			return nil, errNoMatch
		}
	}
	if err != nil {
		return nil, err
	}
	tree := globTree{l, map[storage.Identity]string{}}
	matches, err := glob.Find(tree, base, strings.TrimPrefix(pattern, base.Path), true)
	isFlat := l.Recursive && !strings.Contains(pattern, "**") &&
		!slices.ContainsFunc(matches, func(match storage.Info) bool { return match.Dir })
	switch {
	case err != nil:
		return nil, err
	case len(matches) == 0 && isFlat:
		return nil, fmt.Errorf("%w; it %s", errNoMatch, noDirectoryAdvice)
	case len(matches) == 0:
		return nil, errNoMatch
	case isFlat:
		l.flatGlob = pattern
	}
	slices.SortFunc(matches, func(a, b storage.Info) int { return strings.Compare(slashed(a), slashed(b)) })
	return slices.CompactFunc(matches, func(a, b storage.Info) bool { return slashed(a) == slashed(b) }), nil
}

// slashed tells a directory from a file of the same name, as an object store may have.
func slashed(entry storage.Info) string {
	if entry.Dir {
		return entry.Path + "/"
	}
	return entry.Path
}

// absent reports whether an error of Stat means that nothing has that name.
func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG)
}

// A globTree holds a glob to the rules of input, at each of its levels.
type globTree struct {
	*listing
	entered map[storage.Identity]string // the last path by which ** came to each local directory
}

// Entries lets a name that exists beat a glob: in logs/*/[ab], a file called "[ab]"
// is taken in the place of its neighbours a and b.
func (t globTree) Entries(dir storage.Info, element glob.Element) ([]storage.Info, error) {
	if !dir.Dir || t.ctx.Err() != nil {
		return nil, t.ctx.Err()
	}
	if element.AnyDepth {
		above, seen := t.entered[dir.Identity]
		if seen && dir.Identity != (storage.Identity{}) && strings.HasPrefix(dir.Path, storage.Join(above, "")) {
			return nil, fmt.Errorf("at %s, %w", printable.Line(dir.Path), errLoop)
		}
		t.entered[dir.Identity] = dir.Path
		return t.fsys.ReadDir(t.ctx, dir.Path)
	}
	switch literal, err := t.fsys.Stat(t.ctx, storage.Join(dir.Path, element.Text)); {
	case !absent(err):
		return []storage.Info{literal}, err
	case !glob.HasSyntax(element.Text):
		return nil, nil
	case !element.Valid:
		return nil, errMalformed
	}
	return storage.ReadDirStarting(t.ctx, t.fsys, dir.Path, element.Prefix())
}

// Takes leaves out a hidden name unless the element starts with _ or . too: out/* has
// no _SUCCESS, and out/_* has. ** enters the directories that --recursive does. Another
// wildcard on the way enters those that start with _ too, as Hadoop and a shell do,
// but for the one in which a job's output lists its bad records.
func (t globTree) Takes(entry storage.Info, element glob.Element) bool {
	switch _, name := storage.Split(entry.Path); {
	case element.AnyDepth:
		return entry.Dir && !t.leavesOut(entry)
	case name == element.Text:
		return true
	case !element.Matches(name):
		return false
	case strings.HasPrefix(element.Text, "_"), strings.HasPrefix(element.Text, "."):
		return true
	case element.Last:
		return !t.leavesOut(entry)
	default:
		return !strings.HasPrefix(name, ".") && name != "_skipped"
	}
}
