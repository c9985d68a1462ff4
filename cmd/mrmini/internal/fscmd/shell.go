// Package fscmd is the logic of the "mrmini fs" and "hadoop fs" commands. The
// files named command*.go hold the latter, with Hadoop's rules and messages.
//
// As in Hadoop's shell, a command goes on after an argument that fails, and
// returns all the errors.
package fscmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/mrmini/mrmini/hdfsmini"
	"github.com/mrmini/mrmini/internal/base/glob"
	"github.com/mrmini/mrmini/internal/mapred/storage"
)

const scheme = "hdfs://"

// A Shell runs commands on one store.
type Shell struct {
	Client         *hdfsmini.Client
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// HadoopGlobs makes ** match one level, like *.
	HadoopGlobs bool
	// NameNode is the store's address. NoStore says why Client is nil.
	NameNode string
	NoStore  error
	// Home is set in Hadoop's place. Relative paths of the store start there, a slash
	// at the end of a path means nothing, and a missing path is told in Hadoop's words.
	Home string
	// LocalByDefault puts bare paths on this machine.
	LocalByDefault bool
}

// An item is a file or directory.
type item struct {
	fs.FileInfo
	location
	above *item // the directory through which a walk came to it
}

// storePath turns an argument into a path of the store. A relative one starts at the root.
func storePath(arg string) (string, error) {
	if arg != "" && !strings.HasPrefix(arg, "hdfs:") && !strings.Contains(arg, "://") {
		return path.Clean("/" + arg), nil
	}
	resolved, err := storage.Resolve(arg)
	name, inStore := strings.CutPrefix(resolved, scheme)
	if err == nil && !inStore {
		err = fmt.Errorf("%s is not a path in the store; write /path or hdfs:///path", arg)
	}
	return name, err
}

// localPath turns an argument into a path of this machine.
func localPath(arg string) (string, error) {
	resolved, err := storage.Resolve(arg)
	switch {
	case strings.HasPrefix(resolved, scheme):
		err = fmt.Errorf("%s is in the store, and this argument is a local path", arg)
	case !storage.IsLocal(resolved):
		err = fmt.Errorf("%s is not supported here: only jobs read and write %s", arg, storage.SchemeOf(resolved).Name)
	}
	return resolved, err
}

// expand returns what an argument names: the item of that very name, or else
// the matches of it as a glob, in name order. With a slash at its end it names
// only directories.
func (s *Shell) expand(ctx context.Context, arg string) ([]item, error) {
	items, err := s.match(ctx, arg)
	if s.Home != "" && errors.Is(err, fs.ErrNotExist) {
		return nil, pathFault{arg, noSuchFile}
	}
	if err != nil || s.Home != "" || !strings.HasSuffix(arg, "/") {
		return items, err
	}
	if items = slices.DeleteFunc(items, func(i item) bool { return !i.IsDir() }); len(items) == 0 {
		return nil, fmt.Errorf("%s is not a directory: %w", arg, fs.ErrNotExist)
	}
	return items, nil
}

func (s *Shell) match(ctx context.Context, arg string) ([]item, error) {
	l, err := s.locate(arg)
	if err != nil {
		return nil, err
	}
	info, err := l.stat(ctx)
	if err == nil {
		return []item{{FileInfo: info, location: l}}, nil
	}
	name := l.path
	if !errors.Is(err, fs.ErrNotExist) || !glob.HasSyntax(name) || !glob.Valid(name) {
		return nil, err
	}
	pattern := name[1:]
	if s.HadoopGlobs {
		pattern = glob.SingleLevel(pattern)
	}
	var items []item
	fsys := globFS{ctx, l.on}
	failure := glob.Walk(fsys, pattern, func(match string, entry fs.DirEntry) error {
		info, err := entry.Info()
		items = append(items, item{FileInfo: info, location: l.at(path.Clean("/" + match))})
		return err
	})
	if failure != nil {
		return nil, failure
	}
	if len(items) == 0 {
		return nil, err
	}
	slices.SortFunc(items, func(a, b item) int { return strings.Compare(a.path, b.path) })
	return slices.CompactFunc(items, func(a, b item) bool { return a.path == b.path }), nil
}

// globFS also reaches the names that are not UTF-8, which an fs.FS must refuse.
type globFS struct {
	ctx context.Context
	on  volume
}

// Open is never needed by a glob, which has Stat and ReadDir.
func (globFS) Open(string) (fs.File, error) { return nil, errors.ErrUnsupported }

func (g globFS) Stat(name string) (fs.FileInfo, error) { return g.on.Stat(g.ctx, "/"+name) }

func (g globFS) ReadDir(name string) (entries []fs.DirEntry, err error) {
	infos, err := g.on.ReadDir(g.ctx, "/"+name)
	if errors.Is(err, fs.ErrInvalid) || errors.Is(err, syscall.ENOTDIR) { // It is a file, under which nothing matches.
		return nil, nil
	}
	for _, info := range infos {
		entries = append(entries, fs.FileInfoToDirEntry(info))
	}
	return entries, err
}

// each calls do with every value. It stops early only if the rest would fail too.
func each[T any](ctx context.Context, values []T, do func(T) error) error {
	var errs []error
	for _, value := range values {
		err := do(value)
		if errs = append(errs, err); ctx.Err() != nil || errors.Is(err, hdfsmini.ErrUnavailable) {
			break
		}
	}
	return errors.Join(errs...)
}

// eachItem calls do with every item that the arguments name.
func (s *Shell) eachItem(ctx context.Context, args []string, do func(item) error) error {
	return each(ctx, args, func(arg string) error {
		items, err := s.expand(ctx, arg)
		return errors.Join(err, each(ctx, items, do))
	})
}

// expandAll is for commands that do nothing unless every argument is good.
func (s *Shell) expandAll(ctx context.Context, args []string) (items []item, err error) {
	err = s.eachItem(ctx, args, func(i item) error {
		items = append(items, i)
		return nil
	})
	return items, err
}

func (s *Shell) children(ctx context.Context, dir item) (items []item, err error) {
	for above := dir.above; above != nil; above = above.above {
		if os.SameFile(above.FileInfo, dir.FileInfo) {
			return nil, fmt.Errorf("%s leads back to a directory above it", dir.shown())
		}
	}
	infos, err := dir.on.ReadDir(ctx, dir.path)
	for _, info := range infos {
		items = append(items, item{info, dir.join(info.Name()), &dir})
	}
	return items, err
}

// walk visits an item and all under it, in name order.
func (s *Shell) walk(ctx context.Context, top item, visit func(item)) error {
	if visit(top); !top.IsDir() {
		return nil
	}
	children, err := s.children(ctx, top)
	return errors.Join(err, each(ctx, children, func(child item) error { return s.walk(ctx, child, visit) }))
}

// intoDirectory reports whether sources go inside the target, given what Stat
// says of it, or else take its name.
func intoDirectory(arg string, target fs.FileInfo, statErr error, sources int) (bool, error) {
	switch {
	case statErr != nil && !errors.Is(statErr, fs.ErrNotExist):
		return false, statErr
	case statErr == nil && target.IsDir(), statErr != nil && strings.HasSuffix(arg, "/"):
		return true, nil
	case sources > 1 || strings.HasSuffix(arg, "/"):
		return false, fmt.Errorf("%s is not a directory, so it cannot take the files", arg)
	}
	return false, nil
}
