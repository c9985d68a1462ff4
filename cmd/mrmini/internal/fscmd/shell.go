// Package fscmd is the file system shell. "mrmini fs" and "hadoop fs" are two
// dialects of it: see commands.go for what they share, and dialect.go for the rest.
//
// As in Hadoop's shell, a command goes on after an argument that fails, and
// returns all the errors.
package fscmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/vbauerster/mpb/v8"

	"github.com/mrmini/mrmini/hdfsmini"
	"github.com/mrmini/mrmini/internal/base/glob"
)

// A Shell runs commands on one store, and on local files.
type Shell struct {
	Client *hdfsmini.Client
	// NameNode is the store's address. NoStore says why Client is nil.
	NameNode string
	NoStore  error

	Stdin          io.Reader
	Stdout, Stderr io.Writer
	PrintJSON      func(value any) error
	PrintTable     func(rows [][]string) error

	// Home is where relative paths of the store start, if not at the root.
	Home string
	// LocalByDefault puts bare paths on this machine.
	LocalByDefault bool
	// HadoopGlobs makes ** match one level, like *.
	HadoopGlobs bool

	bar atomic.Pointer[mpb.Progress] // set while one is on Stderr
}

// A call is one use of a Command.
type call struct {
	*Shell
	dialect
	name  string
	flags map[string]string // by their long names
	args  []string
	order func(a, b item) int // of a directory's entries; nil is by name
}

func (c *call) has(flag string) bool {
	_, given := c.flags[flag]
	return given
}

// note tells of something that the store cannot do, and that does not stop the command.
func (c *call) note(text string) { fmt.Fprintf(c.Stderr, "%s: note: %s\n", c.name, text) }

// An item is a file or directory.
type item struct {
	fs.FileInfo
	location
	above *item // the directory through which a walk came to it
}

// leadsBack reports whether the item is a symbolic link to a directory above it.
func (i item) leadsBack() bool {
	for above := i.above; above != nil; above = above.above {
		if os.SameFile(above.FileInfo, i.FileInfo) {
			return true
		}
	}
	return false
}

// match returns the item of that very name, or else the matches of it as a glob,
// in name order. There may be none.
func (c *call) match(ctx context.Context, arg string) (items []item, err error) {
	l, err := c.locate(arg)
	if err != nil {
		return nil, err
	}
	switch info, err := l.find(ctx); {
	case info != nil:
		return []item{{FileInfo: info, location: l}}, nil
	case err != nil || !glob.HasSyntax(l.path) || !glob.Valid(l.path):
		return nil, err
	}
	root := item{location: l.at("/")}
	if root.FileInfo, err = l.on.Stat(ctx, root.path); err == nil {
		items, err = glob.Find(globTree{ctx, c}, root, l.path, !c.HadoopGlobs)
	}
	if err != nil {
		return nil, err
	}
	for i := range items {
		items[i].above = nil // Each is the top of any later walk.
	}
	slices.SortFunc(items, byPath)
	return slices.CompactFunc(items, func(a, b item) bool { return a.path == b.path }), nil
}

// A globTree is the glob.Tree of a call's items.
type globTree struct {
	ctx context.Context
	*call
}

func (t globTree) Entries(dir item, element glob.Element) (items []item, err error) {
	switch {
	case !dir.IsDir():
	case glob.HasSyntax(element.Text):
		items, err = t.entries(t.ctx, dir)
	default: // The directory may be huge, or closed to listing.
		entry := item{location: dir.join(element.Text), above: &dir}
		entry.FileInfo, err = dir.on.Stat(t.ctx, entry.path)
		items = []item{entry}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return items, nil
}

func (globTree) Takes(entry item, element glob.Element) bool {
	if element.AnyDepth {
		return !entry.leadsBack()
	}
	return element.Matches(entry.Name())
}

func byPath(a, b item) int { return strings.Compare(a.path, b.path) }

// A noMatch is the error for an argument that names nothing.
type noMatch struct{ error }

// expand is match for an argument that must name something.
func (c *call) expand(ctx context.Context, arg string) ([]item, error) {
	items, err := c.match(ctx, arg)
	why := missing
	if len(items) > 0 && c.wantsDirectory(arg) {
		items, why = slices.DeleteFunc(items, func(i item) bool { return !i.IsDir() }), notDirectory
	}
	if err == nil && len(items) == 0 {
		err = noMatch{c.errorf(why, arg)}
	}
	return items, err
}

func (c *call) wantsDirectory(arg string) bool { return !c.hadoop && strings.HasSuffix(arg, "/") }

// each calls do with every value. It stops early only if the rest would fail too,
// and then always with an error.
func each[T any](ctx context.Context, values []T, do func(T) error) error {
	var errs []error
	for _, value := range values {
		if ctx.Err() != nil {
			return cmp.Or(errors.Join(errs...), context.Cause(ctx))
		}
		err := do(value)
		if errs = append(errs, err); errors.Is(err, hdfsmini.ErrUnavailable) {
			break
		}
	}
	return errors.Join(errs...)
}

// eachItem calls do with every item that the arguments name. None stands for the
// directory in which relative paths start.
func (c *call) eachItem(ctx context.Context, args []string, do func(item) error) error {
	if len(args) == 0 {
		args = []string{"."}
	}
	return each(ctx, args, func(arg string) error {
		items, err := c.expand(ctx, arg)
		return errors.Join(err, each(ctx, items, do))
	})
}

// contents returns the entries of a directory, or a file itself.
func (c *call) contents(ctx context.Context, top item) ([]item, error) {
	switch {
	case !top.IsDir():
		return []item{top}, nil
	case top.leadsBack():
		return nil, fmt.Errorf("%s leads back to a directory above it", top)
	}
	return c.entries(ctx, top)
}

func (c *call) entries(ctx context.Context, dir item) (items []item, err error) {
	infos, err := dir.on.ReadDir(ctx, dir.path)
	for _, info := range infos {
		items = append(items, item{info, dir.join(info.Name()), &dir})
	}
	if c.order != nil {
		slices.SortStableFunc(items, c.order)
	}
	return items, err
}

// walk visits an item and all under it.
func (c *call) walk(ctx context.Context, top item, visit func(item)) error {
	if visit(top); !top.IsDir() {
		return nil
	}
	children, err := c.contents(ctx, top)
	return errors.Join(err, each(ctx, children, func(child item) error { return c.walk(ctx, child, visit) }))
}
