// Package list finds the files that a job's paths and globs name.
package list

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/storage"
)

// maxProblems is how many unreadable files one error names.
const maxProblems = 50

var (
	errNoSize = errors.New("it has data but a size of 0, so it changes or is made as it is read; " +
		"copy it to a file")
	errDeltaTable = errors.New("it is a Delta table, of whose files only its log knows which are current; " +
		"export it, or name the files")
	errLoop = errors.New("a symbolic link leads back to a directory above it, so reading it would never end")
)

// Options say which files are input.
type Options struct {
	Recursive, IgnoresSubdirectories bool
	// RecursiveFlag is how the user sets Recursive.
	RecursiveFlag string
	// HidesUnderscore leaves out every name that starts with _, as Hadoop does.
	HidesUnderscore bool
	SkipsFiles      bool
	// MostFiles, unless 0, is the limit of "mrmini each".
	MostFiles int
	// Refuse, if set, returns why a file cannot be read, where that is quick to tell.
	Refuse func(context.Context, storage.Info) error
}

// Files returns the files that patterns name, in name order. As with cat, a file
// that two patterns name is there twice. The error names each file that cannot
// be read, and matches fs.ErrNotExist if a pattern names nothing. If the job may
// skip bad files, such files are returned instead, with Unreadable set. The warnings
// tell where the user may have meant other files.
func Files(ctx context.Context, fsys storage.FS, patterns []string, options Options,
) (files []storage.Info, warnings []string, err error) {
	l := listing{Options: options, fsys: fsys, ctx: ctx, checkedDirs: map[string]bool{}}
	for _, pattern := range patterns {
		if err := l.addPattern(pattern); err != nil {
			return nil, nil, err
		}
	}
	if l.moreProblems > 0 {
		l.problems = append(l.problems, fmt.Errorf("and %d more", l.moreProblems))
	}
	if len(l.problems) > 0 {
		return nil, nil, errors.Join(l.problems...)
	}
	slices.SortFunc(l.files, byPath)
	return l.files, l.warnings(), nil
}

// Digest tells whether two hosts, or two moments, have listed the same input.
func Digest(files []storage.Info) []byte {
	digest := sha256.New()
	for _, file := range files {
		fmt.Fprintf(digest, "%q %d %d\n", file.Path, file.Size, file.Modified.UnixNano())
	}
	return digest.Sum(nil)
}

// TotalSize returns the bytes that some files take.
func TotalSize(files []storage.Info) (total int64) {
	for _, file := range files {
		total += file.Size
	}
	return total
}

func byPath(a, b storage.Info) int { return strings.Compare(a.Path, b.Path) }

// A listing collects the files of the input, and the problems with those that
// cannot be read, so that the user learns of them all at once. Its methods
// return an error only when it is useless to go on.
type listing struct {
	Options
	fsys storage.FS
	ctx  context.Context

	files        []storage.Info
	problems     []error
	moreProblems int // those past maxProblems

	// matched holds the current pattern's matches. Each is added once, also if
	// another of them is a directory above it, as with **.
	matched     map[string]bool
	root        string          // the directory below which that pattern finds files
	checkedDirs map[string]bool // by checkOutputAbove
	flatGlob    string          // one for which --recursive does nothing
	hiddenPaths []string
	// A job's output in a subdirectory may be there by accident, unless that is
	// all that the input has.
	earlierOutputs []string
	outputFiles    int
}

func (l *listing) warnings() []string {
	var warnings []string
	if l.flatGlob != "" {
		warnings = append(warnings, printable.Line(l.flatGlob)+" "+noDirectoryAdvice)
	}
	slices.Sort(l.hiddenPaths)
	leftOut := slices.DeleteFunc(slices.Compact(l.hiddenPaths), func(path string) bool {
		_, namedAfterAll := slices.BinarySearchFunc(l.files, storage.Info{Path: path}, byPath)
		below, _ := slices.BinarySearchFunc(l.files, storage.Info{Path: path + "/"}, byPath)
		return namedAfterAll || below < len(l.files) && strings.HasPrefix(l.files[below].Path, path+"/")
	})
	if len(leftOut) > 0 {
		warnings = append(warnings, fmt.Sprintf("%s is left out of the input, "+
			"since its name is hidden (%s in all); to read it, give it to --input by name",
			printable.Line(leftOut[0]), printable.Count(len(leftOut), "such name")))
	}
	if len(l.earlierOutputs) > 0 && l.outputFiles < len(l.files) {
		warnings = append(warnings, fmt.Sprintf("%s is the output of an earlier job, "+
			"and %s reads it with the other input; if that is not meant, move it away or name the input with a glob",
			printable.Line(l.earlierOutputs[0]), l.RecursiveFlag))
	}
	for i := 1; i < len(l.files); i++ {
		if path := l.files[i].Path; path == l.files[i-1].Path {
			return append(warnings, printable.Line(path)+" is in the input more than once, and is read each time; "+
				"if that is not meant, give --input or --inputs-from either a directory or its files")
		}
	}
	return warnings
}

func (l *listing) addPattern(pattern string) error {
	matches, err := l.match(pattern)
	if err != nil {
		return l.addProblem(pattern, err)
	}
	l.matched = map[string]bool{}
	for _, info := range matches {
		l.matched[slashed(info)] = true
	}
	for _, info := range matches {
		if err := l.checkOutputAbove(info.Path); err != nil {
			return err
		}
		if err := l.add(info, nil); err != nil {
			return err
		}
	}
	return nil
}

// add takes a file, or the files of a directory. The ancestors are the
// directories through which it was reached.
func (l *listing) add(info storage.Info, ancestors []storage.Identity) error {
	hasIdentity := info.Identity != storage.Identity{}
	switch {
	case info.Unreadable != nil:
		return l.addBadFile(info, info.Unreadable)
	case !info.Dir:
		return l.addFile(info)
	case len(ancestors) > 0 && !l.Recursive && l.IgnoresSubdirectories:
		return nil
	case len(ancestors) > 0 && !l.Recursive:
		return l.addProblem(info.Path,
			fmt.Errorf("it is a directory inside an input directory; add %s to read it too", l.RecursiveFlag))
	case hasIdentity && slices.Contains(ancestors, info.Identity):
		return l.addProblem(info.Path, errLoop)
	}
	return l.addDir(info.Path, append(ancestors, info.Identity))
}

func (l *listing) addFile(file storage.Info) error {
	if l.Refuse != nil {
		if refusal := l.Refuse(l.ctx, file); refusal != nil {
			return l.addBadFile(file, refusal)
		}
	}
	// Files like those of /proc would pass for empty.
	if file.Size == 0 && storage.IsLocal(file.Path) && l.hasData(file.Path) {
		return l.addProblem(file.Path, errNoSize)
	}
	return l.take(file)
}

func (l *listing) take(file storage.Info) error {
	if l.MostFiles > 0 && len(l.files) == l.MostFiles {
		return fmt.Errorf("the input has more than %s files, the limit of mrmini each; give a part of it to each of several runs",
			printable.Number(l.MostFiles))
	}
	file.Relative = strings.TrimPrefix(file.Path, storage.Join(l.root, ""))
	l.files = append(l.files, file)
	return nil
}

// addBadFile takes a file that cannot be read. A job that may skip such files gets
// it all the same, so that its output lists it.
func (l *listing) addBadFile(file storage.Info, cause error) error {
	if !l.SkipsFiles || file.Dir {
		return l.addProblem(file.Path, cause)
	}
	return l.take(storage.Info{Path: file.Path, Unreadable: cause})
}

func (l *listing) hasData(path string) bool {
	file, err := l.fsys.Open(l.ctx, path)
	if err != nil {
		return false
	}
	defer file.Close()
	n, _ := file.Read(make([]byte, 1))
	return n > 0
}

func (l *listing) addDir(dir string, ancestors []storage.Identity) error {
	if err := l.ctx.Err(); err != nil {
		return err
	}
	entries, err := l.fsys.ReadDir(l.ctx, dir)
	if err != nil {
		return l.addProblem(dir, err)
	}
	switch {
	case isIncomplete(entries):
		return l.addProblem(dir, errIncomplete)
	case hasEntry(entries, "_delta_log"):
		return l.addProblem(dir, errDeltaTable)
	}
	filesBefore, outputFilesBefore, isOutput := len(l.files), l.outputFiles, hasEntry(entries, successMarker)
	for _, entry := range entries {
		if l.matched[slashed(entry)] || l.leavesOut(entry) {
			continue
		}
		if err := l.add(entry, ancestors); err != nil {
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
func (l *listing) addProblem(path string, cause error) error {
	pathErr, ok := cause.(*fs.PathError) //nolint:errorlint // a wrapper's words must stay
	if ok && pathErr.Path == path {
		cause = pathErr.Err // so that the path is named once
	}
	problem := fmt.Errorf("cannot read input %s: %w", printable.Line(path), cause)
	switch {
	case l.ctx.Err() != nil, errors.Is(cause, storage.ErrUnavailable), errors.Is(cause, storage.ErrRefused):
		return problem
	case len(l.problems) < maxProblems:
		l.problems = append(l.problems, problem)
	default:
		l.moreProblems++
	}
	return nil
}
