package input

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/printable"
	"github.com/mrmini/mrmini/internal/storage"
)

// maxProblems is how many unreadable files one error names.
const maxProblems = 50

var (
	errSubdirectory = errors.New("it is a directory inside an input directory; add --recursive to read it too")
	errNoSize       = errors.New("it has data but a size of 0, so it changes or is made as it is read; copy it to a file")
	errLoop         = errors.New("a symbolic link leads back to a directory above it, so reading it would never end")
)

// List returns the files that patterns name, in name order. As with cat, a file
// that two patterns name is there twice. The error names each file that cannot
// be read, and matches fs.ErrNotExist if a pattern names nothing.
func List(ctx context.Context, fsys storage.FS, patterns []string, settings config.Settings) ([]storage.Info, error) {
	l := lister{ctx: ctx, fsys: fsys, recursive: config.Recursive.Get(settings)}
	for _, pattern := range patterns {
		if l.fatal != nil {
			break
		}
		matches, err := l.match(pattern)
		if err != nil {
			l.report(pattern, err)
			continue
		}
		for _, match := range matches {
			l.add(match, nil)
		}
	}
	if err := l.err(); err != nil {
		return nil, err
	}
	slices.SortFunc(l.files, byPath)
	return l.files, nil
}

func byPath(a, b storage.Info) int { return strings.Compare(a.Path, b.Path) }

func hidden(name string) bool { return strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") }

type lister struct {
	ctx       context.Context
	fsys      storage.FS
	recursive bool

	files    []storage.Info
	problems []error
	unnamed  int   // problems past maxProblems
	fatal    error // what makes it useless to go on
}

// add takes a file, or the files of a directory. Above are the directories
// through which it was reached.
func (l *lister) add(info storage.Info, above []storage.Identity) {
	switch {
	case l.fatal != nil:
	case info.Unreadable != nil:
		l.report(info.Path, info.Unreadable)
	case !info.Dir:
		l.addFile(info)
	case len(above) > 0 && !l.recursive:
		l.report(info.Path, errSubdirectory)
	case info.Identity != storage.Identity{} && slices.Contains(above, info.Identity):
		l.report(info.Path, errLoop)
	default:
		l.addDir(info.Path, append(above, info.Identity))
	}
}

func (l *lister) addFile(file storage.Info) {
	switch codec := codecOf(file.Path); {
	case file.Size > 0 && codec != nil && codec.open == nil:
		l.report(file.Path, codec.unsupported())
	case file.Size == 0 && !storage.IsHDFS(file.Path) && l.hasData(file.Path):
		l.report(file.Path, errNoSize)
	default:
		l.files = append(l.files, file)
	}
}

// hasData catches files like those of /proc, which would pass for empty.
func (l *lister) hasData(path string) bool {
	file, err := l.fsys.Open(l.ctx, path)
	if err != nil {
		return false
	}
	defer file.Close()
	n, _ := file.Read(make([]byte, 1))
	return n > 0
}

func (l *lister) addDir(dir string, above []storage.Identity) {
	if l.fatal = l.ctx.Err(); l.fatal != nil {
		return
	}
	entries, err := l.fsys.ReadDir(l.ctx, dir)
	if err != nil {
		l.report(dir, err)
		return
	}
	for _, entry := range entries {
		if _, name := storage.Split(entry.Path); !hidden(name) {
			l.add(entry, above)
		}
	}
}

func (l *lister) report(path string, cause error) {
	if pathErr, ok := cause.(*fs.PathError); ok && pathErr.Path == path { //nolint:errorlint // a wrapper's words must stay
		cause = pathErr.Err
	}
	problem := fmt.Errorf("cannot read input %s: %w", printable.Line(path), cause)
	switch {
	case l.ctx.Err() != nil, errors.Is(cause, storage.ErrUnavailable):
		l.fatal = problem
	case len(l.problems) < maxProblems:
		l.problems = append(l.problems, problem)
	default:
		l.unnamed++
	}
}

func (l *lister) err() error {
	if l.fatal != nil {
		return l.fatal
	}
	if l.unnamed > 0 {
		return fmt.Errorf("%w\nand %d more", errors.Join(l.problems...), l.unnamed)
	}
	return errors.Join(l.problems...)
}
