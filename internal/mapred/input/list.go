package input

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/storage"
)

// maxProblems is how many unreadable files one error names.
const maxProblems = 50

var (
	errSubdirectory = errors.New("it is a directory inside an input directory; add --recursive to read it too")
	errNoSize       = errors.New("it has data but a size of 0, so it changes or is made as it is read; " +
		"copy it to a file")
	errLoop = errors.New("a symbolic link leads back to a directory above it, so reading it would never end")
)

// List returns the files that patterns name, in name order. As with cat, a file
// that two patterns name is there twice. The error names each file that cannot
// be read, and matches fs.ErrNotExist if a pattern names nothing. If the job may
// skip bad files, such files are returned instead, with Unreadable set.
func List(ctx context.Context, fsys storage.FS, patterns []string, settings config.Settings) ([]storage.Info, error) {
	files, _, err := ListAndWarn(ctx, fsys, patterns, settings)
	return files, err
}

// ListAndWarn is List, and also tells where the user may have meant other files.
func ListAndWarn(ctx context.Context, fsys storage.FS, patterns []string, settings config.Settings,
) (files []storage.Info, warnings []string, err error) {
	l := listing{fsys: fsys, settings: settings, checkedDirs: map[string]bool{}}
	for _, pattern := range patterns {
		if err := l.addPattern(ctx, pattern); err != nil {
			return nil, nil, err
		}
	}
	if l.moreProblems > 0 {
		return nil, nil, fmt.Errorf("%w\nand %d more", errors.Join(l.problems...), l.moreProblems)
	}
	if len(l.problems) > 0 {
		return nil, nil, errors.Join(l.problems...)
	}
	slices.SortFunc(l.files, byPath)
	return l.files, l.warnings(), nil
}

// ListingDigest tells whether two hosts, or two moments, have listed the same input.
func ListingDigest(files []storage.Info) []byte {
	digest := sha256.New()
	for _, file := range files {
		fmt.Fprintf(digest, "%q %d %d\n", file.Path, file.Size, file.Modified.UnixNano())
	}
	return digest.Sum(nil)
}

func byPath(a, b storage.Info) int { return strings.Compare(a.Path, b.Path) }

// A listing collects the files of the input, and the problems with those that
// cannot be read, so that the user learns of them all at once. Its methods
// return an error only when it is useless to go on.
type listing struct {
	fsys     storage.FS
	settings config.Settings

	files        []storage.Info
	problems     []error
	moreProblems int // those past maxProblems

	checkedDirs map[string]bool // by checkOutputAbove
	hiddenPaths []string
	// A job's output in a subdirectory may be there by accident, unless that is
	// all that the input has.
	earlierOutputs []string
	outputFiles    int
}

func (l *listing) warnings() []string {
	var warnings []string
	leftOut := slices.DeleteFunc(l.hiddenPaths, func(path string) bool {
		_, namedAfterAll := slices.BinarySearchFunc(l.files, storage.Info{Path: path}, byPath)
		return namedAfterAll
	})
	if len(leftOut) > 0 {
		warnings = append(warnings, fmt.Sprintf("%s is left out of the input, "+
			"since its name starts with _ or . (%s in all); "+
			"to read it, give it to --input by name",
			printable.Line(leftOut[0]), printable.Count(len(leftOut), "such name")))
	}
	if len(l.earlierOutputs) > 0 && l.outputFiles < len(l.files) {
		warnings = append(warnings, fmt.Sprintf("%s is the output of an earlier job, "+
			"and --recursive reads it with the other input; "+
			"if that is not meant, move it away or name the input with a glob", printable.Line(l.earlierOutputs[0])))
	}
	for i := 1; i < len(l.files); i++ {
		if path := l.files[i].Path; path == l.files[i-1].Path {
			return append(warnings, printable.Line(path)+" is in the input more than once, and is read each time; "+
				"if that is not meant, give --input or --inputs-from either a directory or its files")
		}
	}
	return warnings
}

func (l *listing) noteHidden(path string) {
	if _, name := storage.Split(path); !isOurMarker(name) {
		l.hiddenPaths = append(l.hiddenPaths, path)
	}
}

func (l *listing) addPattern(ctx context.Context, pattern string) error {
	matches, err := l.match(ctx, pattern)
	if err != nil {
		return l.addProblem(ctx, pattern, err)
	}
	for _, info := range matches {
		if err := l.checkOutputAbove(ctx, info.Path); err != nil {
			return err
		}
		if err := l.add(ctx, info, nil); err != nil {
			return err
		}
	}
	return nil
}

// add takes a file, or the files of a directory. The ancestors are the
// directories through which it was reached.
func (l *listing) add(ctx context.Context, info storage.Info, ancestors []storage.Identity) error {
	hasIdentity := info.Identity != storage.Identity{}
	switch {
	case info.Unreadable != nil:
		return l.addBadFile(ctx, info, info.Unreadable)
	case !info.Dir:
		return l.addFile(ctx, info)
	case len(ancestors) > 0 && !config.Recursive.Get(l.settings):
		return l.addProblem(ctx, info.Path, errSubdirectory)
	case hasIdentity && slices.Contains(ancestors, info.Identity):
		return l.addProblem(ctx, info.Path, errLoop)
	}
	return l.addDir(ctx, info.Path, append(ancestors, info.Identity))
}

func (l *listing) addFile(ctx context.Context, file storage.Info) error {
	// Tasks refuse these too, by their content. The name lets us do it before any work.
	named := containerNamed(file.Path)
	if named != nil && named.advice != "" && file.Size > 0 && !IsWholeFile(l.settings) {
		head, err := readHead(ctx, l.fsys, file)
		if found := containerOf(head, file.Path); err == nil && found != nil && found.advice != "" {
			return l.addBadFile(ctx, file, found.refusal())
		}
	}
	// Files like those of /proc would pass for empty.
	if file.Size == 0 && storage.IsLocal(file.Path) && hasData(ctx, l.fsys, file.Path) {
		return l.addProblem(ctx, file.Path, errNoSize)
	}
	l.files = append(l.files, file)
	return nil
}

// addBadFile takes a file that cannot be read. A job that may skip such files gets
// it all the same, so that its output lists it.
func (l *listing) addBadFile(ctx context.Context, file storage.Info, cause error) error {
	if config.SkipFiles.Get(l.settings) == 0 || file.Dir {
		return l.addProblem(ctx, file.Path, cause)
	}
	l.files = append(l.files, storage.Info{Path: file.Path, Unreadable: cause})
	return nil
}

func hasData(ctx context.Context, fsys storage.FS, path string) bool {
	file, err := fsys.Open(ctx, path)
	if err != nil {
		return false
	}
	defer file.Close()
	n, _ := file.Read(make([]byte, 1))
	return n > 0
}

func (l *listing) addDir(ctx context.Context, dir string, ancestors []storage.Identity) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	entries, err := l.fsys.ReadDir(ctx, dir)
	if err != nil {
		return l.addProblem(ctx, dir, err)
	}
	if isIncomplete(entries) {
		return l.addProblem(ctx, dir, errIncomplete)
	}
	filesBefore, outputFilesBefore, isOutput := len(l.files), l.outputFiles, false
	for _, entry := range entries {
		_, name := storage.Split(entry.Path)
		isOutput = isOutput || name == successMarker
		if leftOutAsHidden(name, entry.Dir, l.settings) {
			l.noteHidden(entry.Path)
			continue
		}
		if err := l.add(ctx, entry, ancestors); err != nil {
			return err
		}
	}
	if isOutput {
		l.outputFiles = outputFilesBefore + len(l.files) - filesBefore
	}
	if isSubdirectory := len(ancestors) > 1; isOutput && isSubdirectory {
		l.earlierOutputs = append(l.earlierOutputs, dir)
	}
	return nil
}

// addProblem notes why a path cannot be read. It returns the problem instead if
// every other path would have it too.
func (l *listing) addProblem(ctx context.Context, path string, cause error) error {
	pathErr, ok := cause.(*fs.PathError) //nolint:errorlint // a wrapper's words must stay
	if ok && pathErr.Path == path {
		cause = pathErr.Err // so that the path is named once
	}
	problem := fmt.Errorf("cannot read input %s: %w", printable.Line(path), cause)
	switch {
	case ctx.Err() != nil, errors.Is(cause, storage.ErrUnavailable), errors.Is(cause, storage.ErrRefused):
		return problem
	case len(l.problems) < maxProblems:
		l.problems = append(l.problems, problem)
	default:
		l.moreProblems++
	}
	return nil
}
