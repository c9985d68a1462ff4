// Package fsshell is the logic of the "mrmini fs" commands.
//
// As in Hadoop's shell, a command goes on after an argument that fails, and
// returns all the errors.
package fsshell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/mrmini/mrmini/hdfsmini"
	"github.com/mrmini/mrmini/internal/storage"
)

const scheme = "hdfs://"

// A Shell runs commands on one store.
type Shell struct {
	Client         *hdfsmini.Client
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// An item is a file or directory of the store.
type item struct {
	fs.FileInfo
	path   string
	prefix string // the scheme, if the user wrote one
}

func (i item) child(info fs.FileInfo) item {
	return item{info, path.Join(i.path, info.Name()), i.prefix}
}

// storePath turns an argument into a path of the store. A relative one starts at the root.
func storePath(arg string) (string, error) {
	if arg != "" && !strings.HasPrefix(arg, "hdfs:") && !strings.Contains(arg, "://") {
		return path.Clean("/" + arg), nil
	}
	resolved, err := storage.Resolve(arg)
	if err == nil && !storage.IsHDFS(resolved) {
		err = fmt.Errorf("%s is not a path in the store; write /path or hdfs:///path", arg)
	}
	return strings.TrimPrefix(resolved, scheme), err
}

// localPath turns an argument into a path of this machine.
func localPath(arg string) (string, error) {
	resolved, err := storage.Resolve(arg)
	if storage.IsHDFS(resolved) {
		err = fmt.Errorf("%s is in the store, and this argument is a local path", arg)
	}
	return resolved, err
}

// expand returns what an argument names: the item of that very name, or else
// the matches of it as a glob, in name order. With a slash at its end it names
// only directories.
func (s *Shell) expand(ctx context.Context, arg string) ([]item, error) {
	items, err := s.match(ctx, arg)
	if err != nil || !strings.HasSuffix(arg, "/") {
		return items, err
	}
	if items = slices.DeleteFunc(items, func(i item) bool { return !i.IsDir() }); len(items) == 0 {
		return nil, fmt.Errorf("%s is not a directory: %w", arg, fs.ErrNotExist)
	}
	return items, nil
}

func (s *Shell) match(ctx context.Context, arg string) ([]item, error) {
	name, err := storePath(arg)
	if err != nil {
		return nil, err
	}
	prefix := ""
	if strings.HasPrefix(arg, "hdfs:") {
		prefix = scheme
	}
	info, err := s.Client.Stat(ctx, name)
	if err == nil {
		return []item{{info, name, prefix}}, nil
	}
	if !errors.Is(err, fs.ErrNotExist) || !strings.ContainsAny(name, `*?[{\`) || !doublestar.ValidatePattern(name) {
		return nil, err
	}
	var items []item
	failure := doublestar.GlobWalk(globFS{s.Client.FS(ctx), ctx, s.Client}, name[1:], func(match string, entry fs.DirEntry) error {
		info, err := entry.Info()
		items = append(items, item{info, path.Clean("/" + match), prefix})
		return err
	}, doublestar.WithFailOnIOErrors())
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
	fs.FS
	ctx    context.Context
	client *hdfsmini.Client
}

func (g globFS) Stat(name string) (fs.FileInfo, error) { return g.client.Stat(g.ctx, "/"+name) }

func (g globFS) ReadDir(name string) (entries []fs.DirEntry, err error) {
	infos, err := g.client.ReadDir(g.ctx, "/"+name)
	if errors.Is(err, fs.ErrInvalid) { // It is a file, under which nothing matches.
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
	infos, err := s.Client.ReadDir(ctx, dir.path)
	for _, info := range infos {
		items = append(items, dir.child(info))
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
